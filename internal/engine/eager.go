package engine

import (
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// An eager message leaves whole, without asking, and spends the receiver's credit. If its
// receive is posted it is copied straight into that, and otherwise the receiver keeps a copy.

// sendAtOnce is the whole life of a short message that has nothing ahead of it.
// It returns the lane that took the message, or nil.
func (ch *Channel) sendAtOnce(to *Endpoint, id uct.MessageID, envelope Envelope, payload []byte) *lane.Lane {
	l, idle := to.lanes.IdleFor(len(payload))
	if !idle || ch.err != nil || to.err != nil {
		return nil
	}
	id, cost := ch.meter(id, len(payload))
	if cost > to.credit.Available() && !to.drawCreditForHandler(id, cost) || l.Link.Send(id, envelope.On(ch.context).Encode(), payload) != nil {
		return nil
	}
	to.credit.Spend(cost)
	to.unflushed = true
	return l
}

func (out *outbound) transmitEager(l *lane.Lane) error {
	begun := out.queued.Begun()
	err := out.write(l, out.id, out.message.Encode())
	if !begun && (err == nil || out.queued.Begun()) {
		out.endpoint.credit.Spend(out.cost)
	}
	if err == nil {
		out.end(nil)
	}
	return err
}

// onEager takes a message that has come whole, and that the receiver's fast path could not.
func (ep *Endpoint) onEager(id uct.MessageID, header wire.Message, payload []byte) {
	if !ep.chargeWindow(id, header, len(payload)) {
		return
	}
	if ch := ep.worker.channels.find(header.Context); ch != nil {
		ep.keepEager(ch, id, header, payload, ch.takeReceive(id, header.Key))
	}
}

// keepEager copies a whole message that no receive can copy at once, and gives it to the one that it has matched, if any.
// A receive into a block needs no copy.
func (ep *Endpoint) keepEager(ch *Channel, id uct.MessageID, header wire.Message, payload []byte, op *operation) {
	if op != nil && op.kind == ofBlock && op.isFilledBy(header.Envelope(), len(payload)) {
		op.unpackWhole(payload)
		op.finish()
		return
	}
	m := ep.newInbound(ch, id, header, len(payload), whole)
	m.keep()
	copy(m.own, payload)
	if op == nil && ch.err == nil && !m.isActive() && ep.takesAll() {
		m.holdAsUnexpected() // all that place would do
	} else {
		m.place(op)
	}
}

// beginEager takes a message that will come in pieces. It returns nil if that has ended the endpoint.
func (ep *Endpoint) beginEager(id uct.MessageID, header wire.Message, size int) *inbound {
	if !ep.chargeWindow(id, header, size) {
		return nil
	}
	ch := ep.worker.channels.find(header.Context)
	m, op := ep.newInbound(ch, id, header, size, arriving), ch.takeReceive(id, header.Key)
	if m.missing = size; ch != nil && (op == nil || op.kind == claiming) {
		m.keep()
	}
	m.place(op)
	return m
}
