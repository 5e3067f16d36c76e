package engine

import (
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
	// payload is what has yet to leave, and offset where that begins in the message.
	payload []byte
	offset  int

	stage       outboundStage
	protocol    protocol
	awaits      wire.Condition
	synchronous bool
	fromHandler bool
	cost        int // in credit
	reserved    int // of the worker's cancelledCopies

	registration uct.Registration // while the peer may read payload
	scratch      wire.Scratch
}

type outboundStage uint8

const (
	unsent outboundStage = iota // or an eager message that is partly sent
	awaitingClearToSend
	beingRead
	transferring
)

// end is the last of an outbound. A nil cause is success.
func (out *outbound) end(cause error) {
	ep := out.endpoint
	out.queued.Dequeue()
	out.release(cause)
	out.enter(unsent)
	out.reserve(0)
	ep.sends.Remove(&out.inOrder)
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
