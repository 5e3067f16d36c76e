package engine

import "github.com/gorun-mpi/gorun/transport/uct"

// An outbound is a message on its way out that could not leave at once.
type outbound struct {
	endpoint *Endpoint
	id       uct.MessageID
	header   uct.Header
	payload  []byte
	stage    outboundStage

	lane   *lane // where it is queued, if anywhere
	queued node[outbound]
	// sent is how much the transport has taken of the message, or of the current segment.
	sent int

	// The rest is for users' messages alone, which have a serial above 0.
	serial      uint64
	inOrder     node[outbound] // among the endpoint's sends
	channel     *Channel
	send        *operation // nil once the user has been let go
	charge      int
	reserved    int // of the worker's cancelledCopies
	synchronous bool
	fromHandler bool
	reason      offerReason
	// offset is where payload begins in the message, once segments have left.
	offset int
	loan   uct.Registration // while the peer may read payload
}

type outboundStage uint8

const (
	unsent outboundStage = iota // or an eager message that is partly sent
	awaitingAnswer
	transferring
)

func (ep *Endpoint) newOutbound(id uct.MessageID, h uct.Header, payload []byte) *outbound {
	out := ep.worker.pools.outbounds.get()
	if out == nil {
		out = &outbound{}
		out.queued.owner, out.inOrder.owner = out, out
	}
	out.endpoint, out.id, out.header, out.payload = ep, id, h, payload
	return out
}

// post sends one of the protocol's own messages. It takes the payload over.
func (ep *Endpoint) post(id uct.MessageID, h uct.Header, payload []byte) {
	if ep.state != ended {
		ep.enqueue(ep.newOutbound(id, h, payload))
	}
}

func (out *outbound) role() role {
	switch {
	case out.stage == transferring:
		return bulkRole
	case out.id == msgWireUp:
		return auxiliaryRole
	default:
		return matchedRole
	}
}

// transmit gives the transport as much of the message as it will take. It returns
// nil once the message has left the lane's queue, or is between two segments.
func (out *outbound) transmit(l *lane) error {
	if out.stage == transferring {
		return out.transmitSegment(l)
	}
	ep := out.endpoint
	if out.serial != 0 && out.sent == 0 {
		// Deciding this late lets a message use the credit that came while it was queued.
		long := len(out.payload) > l.maxEager
		switch {
		case out.synchronous || long && out.id&^unmetered == msgTagged:
			return out.transmitOffer(l, needsReceive)
		case !long && (out.charge <= ep.credit || out.fromHandler && ep.moveHandlerCredit(out.charge)):
		case out.fromHandler:
			return out.transmitOffer(l, handlerNeedsRoom)
		default:
			return out.transmitOffer(l, needsRoom)
		}
	}
	began := out.sent > 0
	err := l.write(out, out.id, out.header, out.payload)
	if !began && (err == nil || out.sent > 0) {
		ep.credit -= out.charge
	}
	if err == nil {
		out.end(nil)
	}
	return err
}

// end is the last of an outbound. A nil cause is success.
func (out *outbound) end(cause error) {
	ep := out.endpoint
	out.dequeue()
	out.release(cause)
	wasSend := out.inOrder.listed()
	if wasSend {
		out.answered()
		out.reserve(0)
		ep.sends.remove(&out.inOrder)
	}
	*out = outbound{queued: node[outbound]{owner: out}, inOrder: node[outbound]{owner: out}}
	ep.worker.pools.outbounds.put(out)
	if wasSend {
		ep.worker.announce()
		ep.advanceClose()
	}
}

func (out *outbound) dequeue() {
	if out.lane != nil {
		out.lane.remove(out)
	}
}

// release finishes the user's operation, which the outbound may outlive.
func (out *outbound) release(cause error) {
	endLoan(&out.loan)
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
