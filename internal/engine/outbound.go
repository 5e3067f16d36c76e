package engine

import (
	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/list"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// An outbound is a user's message on its way out, which could not leave at once.
type outbound struct {
	queued  lane.Item
	inOrder list.Node[outbound] // among the endpoint's sends

	endpoint *Endpoint
	channel  *Channel
	send     *operation // nil once the user has been let go
	id       uct.MessageID
	message  wire.Message
	serial   uint64
	// What has yet to leave is payload, which begins at offset in the message, and then toPack.
	// A contiguous buffer is all payload. Any other goes through packed, a piece at a time.
	payload []byte
	offset  int
	toPack  datatype.Cursor
	packed  []byte

	stage       outboundStage
	protocol    protocol
	awaits      wire.Condition
	synchronous bool
	fromHandler bool
	cost        int   // in credit
	reserved    int   // of the worker's cancelledCopies
	copiedFrom  *byte // where payload was, before it was copied

	registration uct.Registration // while the peer may read payload
	scratch      wire.Scratch
}

type outboundStage uint8

const (
	unsent outboundStage = iota // or an eager message that is partly sent
	awaitingClearToSend
	beingRead
	transferring
	finished
)

func (out *outbound) size() int { return len(out.payload) + out.toPack.Len() }

// pack returns the payload, which it first refills if it is empty. An eager message fits in one piece.
func (out *outbound) pack() []byte {
	if len(out.payload) == 0 && out.toPack.Len() > 0 {
		if out.packed == nil {
			out.packed = out.endpoint.worker.BufferLocked(min(out.toPack.Len(), wire.MaxEager))
		}
		out.payload = out.packed[:out.toPack.Pack(out.packed)]
	}
	return out.payload
}

// limit keeps only the next bytes.
func (out *outbound) limit(bytes int) {
	out.payload = out.payload[:min(bytes, len(out.payload))]
	out.toPack.Limit(bytes - len(out.payload))
}

// end is the last of an outbound. A nil cause is success.
func (out *outbound) end(cause error) {
	ep := out.endpoint
	out.queued.Dequeue()
	out.release(cause)
	out.enter(finished)
	out.reserve(0)
	out.forgetCopy()
	ep.sends.Remove(&out.inOrder)
	if out.packed != nil {
		ep.worker.RecycleLocked(out.packed)
	}
	*out = outbound{}
	ep.worker.pools.outbounds.Put(out)
	ep.worker.driver.Broadcast()
	ep.advanceClose()
}

// release finishes the user's operation, which the outbound may outlive.
func (out *outbound) release(cause error) {
	deregister(&out.registration)
	op := out.send
	out.send = nil
	switch {
	case op == nil:
	case cause != nil:
		op.fail(cause)
	default:
		op.finish()
	}
}
