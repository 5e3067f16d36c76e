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
	// A contiguous buffer is all payload. Any other is packed into the transport if that offers it,
	// and otherwise goes through packed, a piece at a time.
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
	direct       *transfer        // while the payload may be copied to or from a heap
	scratch      wire.Scratch
	// bringsPayload lets a short payload travel with its ready-to-send.
	bringsPayload bool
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

// write gives the lane a packet with the next segment of the payload, or the rest of one. An eager message fits in one.
func (out *outbound) write(l *lane.Lane, id uct.MessageID, header uct.Header) error {
	it := &out.queued
	if len(out.payload) == 0 && out.toPack.Len() > 0 {
		if size := it.Sent() + out.restOfSegment(); it.Begun() || l.Packs(size) {
			err := l.WriteFrom(it, id, header, &out.toPack, size)
			if err == nil {
				out.offset += size
			}
			return err
		}
		out.pack()
	}
	segment := out.payload[:min(len(out.payload), segmentSize)]
	err := l.Write(it, wire.Packet{ID: id, Header: header, Payload: segment})
	if err == nil {
		out.payload, out.offset = out.payload[len(segment):], out.offset+len(segment)
	}
	return err
}

// restOfSegment is how much of [outbound.size] belongs to the next packet, or to the one that has begun.
func (out *outbound) restOfSegment() int {
	if len(out.payload) > 0 {
		return min(len(out.payload), segmentSize)
	}
	return min(out.toPack.Len(), segmentSize-out.queued.Sent())
}

// pack refills the payload, which is empty.
func (out *outbound) pack() {
	if out.packed == nil {
		out.packed = out.endpoint.worker.BufferLocked(min(out.toPack.Len(), wire.MaxEager))
	}
	out.payload = out.packed[:out.toPack.Pack(out.packed)]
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
	endTransfer(&out.direct)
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
