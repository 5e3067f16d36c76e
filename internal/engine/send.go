package engine

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// Send sends a message and returns once the payload may be reused. A short one
// needs no receive while the peer has room for it.
//
// If ctx ends first, the message arrives whole and in order, or never.
func (ch *Channel) Send(ctx context.Context, to *Endpoint, envelope Envelope, payload []byte) error {
	if err := ctx.Err(); err != nil {
		return neverSent(to, envelope, payload, err)
	}
	w := ch.worker
	w.mu.Lock()
	if l := ch.sendAtOnce(to, msgTagged, envelope, payload); l != nil {
		l.flushBatch()
		w.mu.Unlock()
		return nil
	}
	op := ch.newOperation(Sending, to, envelope, payload)
	err := op.awaitSend(ctx, op.startBlockingSend(ctx, msgTagged, false))
	w.mu.Unlock()
	return err
}

// Ssend is Send that returns only once a receive has matched the message.
func (ch *Channel) Ssend(ctx context.Context, to *Endpoint, envelope Envelope, payload []byte) error {
	if err := ctx.Err(); err != nil {
		return neverSent(to, envelope, payload, err)
	}
	ch.worker.mu.Lock()
	defer ch.worker.mu.Unlock()
	op := ch.newOperation(Sending, to, envelope, payload)
	return op.awaitSend(ctx, op.startBlockingSend(ctx, msgTagged, true))
}

func neverSent(to *Endpoint, envelope Envelope, payload []byte, cause error) error {
	return &OpError{Direction: Sending, Endpoint: to, Asked: envelope, Capacity: len(payload), Err: cause}
}

func (op *operation) awaitSend(ctx context.Context, out *outbound) error {
	if !op.finished {
		if err := op.wait(ctx); err != nil {
			out.cancel(err)
		}
	}
	_, err := op.result()
	return err
}

// Sendrecv is a Send and a Recv at once. If the send fails at once, nothing is received.
func (ch *Channel) Sendrecv(ctx context.Context, to *Endpoint, envelope Envelope, payload []byte,
	from *Endpoint, want Envelope, buffer []byte,
) (status Status, sendErr, recvErr error) {
	if err := ctx.Err(); err != nil {
		return Status{}, neverSent(to, envelope, payload, err), nil
	}
	w := ch.worker
	w.mu.Lock()
	defer w.mu.Unlock()
	var send *operation
	var out *outbound
	if l := ch.sendAtOnce(to, msgTagged, envelope, payload); l != nil {
		l.flushBatch()
	} else {
		send = ch.newOperation(Sending, to, envelope, payload)
		if out = send.startBlockingSend(ctx, msgTagged, false); out == nil {
			return Status{}, send.awaitSend(ctx, nil), nil
		}
	}
	receive := ch.newOperation(Receiving, from, want, buffer)
	receive.run(ctx)
	status, recvErr = receive.result()
	if send != nil {
		sendErr = send.awaitSend(ctx, out)
	}
	return status, sendErr, recvErr
}

// Isend is Send that does not block. On a transport that batches, the second and
// later of a burst leave together, at the next wait or test or within a millisecond or two.
func (ch *Channel) Isend(to *Endpoint, envelope Envelope, payload []byte) *Request {
	return ch.isend(to, msgTagged, envelope, payload)
}

func (ch *Channel) isend(to *Endpoint, id uct.MessageID, envelope Envelope, payload []byte) *Request {
	w := ch.worker
	var claim race.Claim
	if race.Enabled && ch.config.Class == Metered {
		claim.Read(payload)
		claim.Begin(&w.pools.claims)
	}
	w.mu.Lock()
	if id == msgActive {
		ch.noteActiveSend(to)
	}
	r := sentAtOnce
	if l := ch.sendAtOnce(to, id, envelope, payload); l == nil {
		op := ch.newOperation(Sending, to, envelope, payload)
		r = w.newRequest(op, claim)
		if op.startSend(id, false); !r.finished() || len(w.backlog) > 0 {
			w.hurryBackground()
		}
	} else {
		if l.batches && l.holdBack() {
			r = &w.pools.heldBack
		}
		if race.Enabled {
			r = r.withClaim(claim)
		}
	}
	w.mu.Unlock()
	return r
}

// sendAtOnce is the whole life of a short message that has nothing ahead of it.
// It returns the lane that took the message, or nil.
func (ch *Channel) sendAtOnce(to *Endpoint, id uct.MessageID, envelope Envelope, payload []byte) *lane {
	l := to.routes[matchedRole].lane
	if l == nil || !l.clear || len(payload) > l.maxCopy || ch.err != nil || to.err != nil {
		return nil
	}
	id, charge := ch.meter(id, len(payload))
	if charge > to.credit && !to.drawHandlerCredit(id, charge) || l.link.Send(id, envelope.header(ch.context), payload) != nil {
		return nil
	}
	to.credit -= charge
	to.unflushed = true
	return l
}

// meter marks the id of an unmetered message, or returns the credit that a metered one takes.
func (ch *Channel) meter(id uct.MessageID, size int) (uct.MessageID, int) {
	if ch.config.Class != Metered {
		return id | unmetered, 0
	}
	return id, cost(size)
}

// startBlockingSend is startSend for one that ctx may cancel. It may let go of the lock.
func (op *operation) startBlockingSend(ctx context.Context, id uct.MessageID, synchronous bool) *outbound {
	reserved, err := op.reserveCopy(ctx, synchronous)
	if err != nil {
		op.fail(err)
		return nil
	}
	if id == msgActive {
		op.channel.noteActiveSend(op.endpoint)
	}
	out := op.startSend(id, synchronous)
	if !op.finished {
		out.reserve(reserved)
	}
	return out
}

// startSend queues a send. The result is valid for as long as op is not finished.
func (op *operation) startSend(id uct.MessageID, synchronous bool) *outbound {
	ch, ep := op.channel, op.endpoint
	switch {
	case ch.err != nil:
		op.fail(ch.err)
		return nil
	case ep.err != nil:
		op.fail(ep.err)
		return nil
	case id == msgActive && len(op.buffer) > MaxActive:
		op.fail(errActiveTooLong)
		return nil
	}
	op.isActive = id == msgActive
	out := ep.newOutbound(id, op.asked.header(ch.context), op.buffer)
	out.id, out.charge = ch.meter(id, len(op.buffer))
	out.send, out.channel, out.synchronous = op, ch, synchronous
	mayNeedRoom := out.charge > min(ep.credit, minEager) || !ep.sends.empty()
	if ch.worker.handlers.running > 0 && mayNeedRoom {
		out.fromHandler = calledFromHandler()
	}
	ep.lastSerial++
	out.serial = ep.lastSerial
	ep.sends.push(&out.inOrder)
	ep.unflushed = true
	ep.enqueue(out)
	return out
}
