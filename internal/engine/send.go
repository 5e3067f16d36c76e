package engine

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// Send sends a tagged message, and returns once the payload may be reused.
func (ch *Channel) Send(ctx context.Context, to *Endpoint, envelope Envelope, payload []byte) error {
	if err := ctx.Err(); err != nil {
		return neverSent(to, envelope, payload, err)
	}
	w := ch.worker
	w.driver.Lock()
	if l := ch.sendAtOnce(to, wire.TaggedID, envelope, payload); l != nil {
		l.FlushBatch()
		w.driver.Unlock()
		return nil
	}
	op := ch.newOperation(Sending, to, envelope, payload)
	err := op.awaitSendUnlocking(ctx, op.startBlockingSendUnlocking(ctx, sendMode{id: wire.TaggedID}))
	w.driver.Unlock()
	return err
}

// Ssend is Send that returns only once a receive has matched the message.
func (ch *Channel) Ssend(ctx context.Context, to *Endpoint, envelope Envelope, payload []byte) error {
	if err := ctx.Err(); err != nil {
		return neverSent(to, envelope, payload, err)
	}
	ch.worker.driver.Lock()
	defer ch.worker.driver.Unlock()
	op := ch.newOperation(Sending, to, envelope, payload)
	return op.awaitSendUnlocking(ctx, op.startBlockingSendUnlocking(ctx, sendMode{id: wire.TaggedID, synchronous: true}))
}

func neverSent(to *Endpoint, envelope Envelope, payload []byte, cause error) error {
	return &OpError{Direction: Sending, Endpoint: to, Asked: envelope, Capacity: len(payload), Err: cause}
}

func (op *operation) awaitSendUnlocking(ctx context.Context, out *outbound) error {
	if op.state != done {
		if err := op.waitUnlocking(ctx); err != nil {
			out.cancelUnlocking(err)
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
	w.driver.Lock()
	defer w.driver.Unlock()
	var send *operation
	var out *outbound
	if l := ch.sendAtOnce(to, wire.TaggedID, envelope, payload); l != nil {
		l.FlushBatch()
	} else {
		send = ch.newOperation(Sending, to, envelope, payload)
		if out = send.startBlockingSendUnlocking(ctx, sendMode{id: wire.TaggedID}); out == nil {
			return Status{}, send.awaitSendUnlocking(ctx, nil), nil
		}
	}
	receive := ch.newOperation(Receiving, from, want, buffer)
	receive.runUnlocking(ctx)
	status, recvErr = receive.result()
	if send != nil {
		sendErr = send.awaitSendUnlocking(ctx, out)
	}
	return status, sendErr, recvErr
}

// Isend is Send that does not block.
func (ch *Channel) Isend(to *Endpoint, envelope Envelope, payload []byte) *Request {
	return ch.isend(to, wire.TaggedID, envelope, payload)
}

// Issend is Ssend that does not block.
func (ch *Channel) Issend(to *Endpoint, envelope Envelope, payload []byte) *Request {
	w := ch.worker
	var claim race.Claim
	if race.Enabled && ch.config.Class == Metered {
		claim.Read(payload)
		claim.Begin(ch.claims, w.claims)
	}
	w.driver.Lock()
	defer w.driver.Unlock()
	op := ch.newOperation(Sending, to, envelope, payload)
	return op.startIsend(sendMode{id: wire.TaggedID, synchronous: true, bringsPayload: true}, op.nameRequest("Issend", claim))
}

func (ch *Channel) isend(to *Endpoint, id uct.MessageID, envelope Envelope, payload []byte) *Request {
	w := ch.worker
	var claim race.Claim
	if race.Enabled && ch.config.Class == Metered {
		claim.Read(payload)
		claim.Begin(ch.claims, w.claims)
	}
	w.driver.Lock()
	if id == wire.ActiveID {
		ch.noteActiveSend(to)
	}
	var r *Request
	if l := ch.sendAtOnce(to, id, envelope, payload); l != nil {
		r = w.requestSentAtOnce(l, claim)
	} else {
		op := ch.newOperation(Sending, to, envelope, payload)
		r = op.startIsend(sendMode{id: id}, w.newRequest(op, claim))
	}
	w.driver.Unlock()
	return r
}

// requestSentAtOnce returns the request of an Isend that the lane has taken.
func (w *Worker) requestSentAtOnce(l *lane.Lane, claim race.Claim) *Request {
	r := sentAtOnce
	if l.HoldBack() {
		r = &w.pools.heldBack
	}
	if race.Enabled {
		r = r.withClaim(claim)
	}
	return r
}

// startIsend takes op's request, and returns it.
func (op *operation) startIsend(mode sendMode, r *Request) *Request {
	w := op.worker
	if op.startSend(mode); !r.finished() || w.driver.HasBacklog() {
		w.driver.ExpectWork()
	}
	return r
}

// A sendMode is what a send needs beside its operation.
type sendMode struct {
	id          uct.MessageID // tagged or active
	synchronous bool
	// bringsPayload is not for Ssend, which package ucp offers: its peer may be of a release that lacks that packet.
	bringsPayload bool
}

// startBlockingSendUnlocking is startSend for one that ctx may cancel.
func (op *operation) startBlockingSendUnlocking(ctx context.Context, mode sendMode) *outbound {
	reserved, err := op.reserveCopyUnlocking(ctx, mode)
	if err != nil {
		op.fail(err)
		return nil
	}
	if mode.id == wire.ActiveID {
		op.channel.noteActiveSend(op.endpoint)
	}
	out := op.startSend(mode)
	if op.state != done {
		out.reserve(reserved)
	}
	return out
}

// startSend queues a send. The result is valid for as long as op is not finished.
func (op *operation) startSend(mode sendMode) *outbound {
	ch, ep, id := op.channel, op.endpoint, mode.id
	switch {
	case ch.err != nil:
		op.fail(ch.err)
		return nil
	case ep.err != nil:
		op.fail(ep.err)
		return nil
	case id == wire.ActiveID && len(op.buffer) > wire.MaxActive:
		op.fail(errActiveTooLong)
		return nil
	}
	op.state, op.isActive = moving, id == wire.ActiveID
	out := ch.worker.pools.outbounds.Get()
	if out == nil {
		out = &outbound{}
	}
	out.queued.Init(out)
	ep.lastSerial++
	out.inOrder.Owner, out.endpoint, out.channel, out.send, out.serial = out, ep, ch, op, ep.lastSerial
	out.message, out.payload = op.asked.On(ch.context), op.buffer
	out.synchronous, out.bringsPayload = mode.synchronous, mode.bringsPayload
	if op.kind == ofBlock {
		out.toPack = op.takeBlock()
	}
	out.id, out.cost = ch.meter(id, out.size())
	mayLackCredit := out.cost > min(ep.credit.Available(), lane.MinEager) || !ep.sends.Empty()
	out.fromHandler = ch.worker.handlers.running > 0 && mayLackCredit && CalledFromHandler()
	ep.sends.Push(&out.inOrder)
	ep.unflushed = true
	ep.lanes.Enqueue(wireup.Messages, &out.queued)
	return out
}
