package engine

import (
	"cmp"

	"github.com/gorun-mpi/gorun/internal/arena"
	"github.com/gorun-mpi/gorun/internal/engine/flow"
	"github.com/gorun-mpi/gorun/internal/engine/match"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/list"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// An inbound is a message on its way in, and not yet through to a receive or a handler.
// An eager message that comes whole and finds its receive needs none.
type inbound struct {
	channel  *Channel // nil if none is open
	endpoint *Endpoint
	id       uct.MessageID
	stage    inboundStage
	holder   holder
	awaits   wire.Condition
	probed   bool // a probe has promised it to the user
	stale    bool // it was there at the last sweep of a draining worker
	envelope Envelope
	size     int
	serial   uint64 // of its rendezvous, or 0

	// One of these leads to the holder.
	unexpected match.Message[inbound]
	queued     list.Node[inbound]
	receive    *operation
	deferred   list.Node[inbound] // among those that wait for the budget

	// own is the worker's copy of the payload, and charge what it counts against the budget.
	own    []byte
	charge int
	// target is where bytes land: own, a user's buffer, or nothing. That is also so if they are unpacked: see isDropped.
	target       []byte
	missing      int
	registration uct.Registration // while the device may write target
	source       arena.Location   // where its rendezvous lets the payload be read, if it does
	direct       *transfer        // while the payload may be copied to or from a heap
	brought      []byte           // the payload, if it came with the ready-to-send and was kept
	flushes      []*activeFlush
}

// An inboundStage says where the payload is.
type inboundStage uint8

const (
	withSender inboundStage = iota
	arriving
	whole
	lost // with its sender, or its sender's channel; the message only keeps its place among the unexpected
)

// A holder says what the message waits for. That changes apart from its stage.
type holder uint8

const (
	heldByNobody holder = iota // it is new, in a handler's hands, or to be dropped once it has arrived
	heldAsUnexpected
	heldForHandler
	heldByReceive
)

func (ep *Endpoint) newInbound(ch *Channel, id uct.MessageID, header wire.Message, size int, stage inboundStage) *inbound {
	m := ep.worker.pools.inbounds.Get()
	if m == nil {
		m = &inbound{}
		m.unexpected.Init(m)
		m.queued.Owner, m.deferred.Owner = m, m
	}
	m.channel, m.endpoint, m.id, m.envelope, m.size, m.stage = ch, ep, id, header.Envelope(), size, stage
	return m
}

func (m *inbound) recycle() {
	w := m.endpoint.worker
	own, charge := m.own, m.charge
	m.channel, m.endpoint, m.own, m.target, m.receive = nil, nil, nil, nil, nil
	m.charge, m.serial, m.holder, m.awaits, m.probed, m.stale = 0, 0, heldByNobody, wire.Match, false, false
	w.pools.inbounds.Put(m)
	if own != nil {
		if own = w.pools.swapRecent(own); own != nil {
			w.pools.putBuffer(own, w.budget.Held()-charge)
		}
		w.budget.release(charge)
	}
}

func (m *inbound) isActive() bool { return wire.Kind(m.id) == wire.ActiveID }

// keep gives the message a buffer of the worker's.
func (m *inbound) keep() {
	w := m.endpoint.worker
	own := w.pools.takeRecent(m.size)
	if own == nil {
		own = w.BufferLocked(m.size)
	}
	m.own, m.target = own, own
	if m.id&wire.Unmetered == 0 {
		m.charge = cap(m.own) + flow.Bookkeeping
		w.budget.Hold(m.charge)
	}
}

// place gives a new message to the receive that it has matched, if any, and otherwise to whatever will hold it.
func (m *inbound) place(op *operation) {
	switch ch := m.channel; {
	case op != nil:
		m.matchTo(op)
	case ch == nil || ch.err != nil || m.isUnwanted():
		m.discard()
	case m.isActive():
		ch.enqueueActive(m)
	default:
		m.holdAsUnexpected()
		m.fetchWithinBudget()
	}
}

func (m *inbound) holdAsUnexpected() {
	ch, key := m.channel, m.envelope.Key()
	m.holder = heldAsUnexpected
	ch.unexpected.Add(&m.unexpected, key)
	for ch.posted.HasProbes() {
		probe := ch.posted.TakeProbe(key)
		if probe == nil {
			return
		}
		probe.status = m.show()
		probe.finish()
	}
}

// show returns what a probe sees.
func (m *inbound) show() Status {
	if m.channel.config.Lenient {
		return Status{m.envelope.Source, m.envelope.Tag, m.size}
	}
	m.probed = true
	return Status{m.envelope.Source, m.envelope.Tag, m.envelope.Count}
}

func (m *inbound) matchTo(op *operation) {
	if m.stage == lost {
		op.status = Status{Source: m.envelope.Source, Tag: m.envelope.Tag}
		op.fail(cmp.Or(m.endpoint.err, ErrRevoked))
		m.recycle()
		return
	}
	m.undefer()
	m.holder, m.receive = heldByReceive, op
	if op.kind == claiming {
		op.state, op.message = claimed, m
		op.worker.driver.Wake(&op.waiters)
		return
	}
	m.moveToReceive()
}

// moveToReceive moves the payload to the receive, as soon as there is one.
func (m *inbound) moveToReceive() {
	op, wanted := m.receive, m.size
	if op.state = moving; op.kind == ofBlock {
		wanted = m.aimAtBlock()
	} else {
		if !op.fits(m.envelope, m.size) {
			wanted = op.misfit(m.envelope, m.size)
		}
		op.buffer = op.buffer[:wanted]
	}
	switch {
	case m.stage == whole:
		m.passOn()
	case m.own != nil: // it goes on arriving there, and is copied at the end
	case m.stage == arriving:
		m.target = op.buffer
	case m.brought != nil:
		m.takeBrought()
	default:
		if m.target = op.buffer; !m.mayBeDirect() || !m.beginDirect() {
			m.clearToSend(wanted)
		}
	}
}

// landed counts bytes that the transport has put in place.
func (m *inbound) landed(bytes int) {
	if m.missing -= bytes; m.missing > 0 {
		return
	}
	m.stage = whole
	m.endRendezvous()
	m.passOn()
}

// passOn passes a whole message on to its holder.
func (m *inbound) passOn() {
	switch op := m.receive; m.holder {
	case heldByReceive:
		if op.state == claimed { // its buffer is still being made
			return
		}
		switch {
		case op.kind != ofBlock:
			copy(op.buffer, m.own)
		case m.own != nil:
			op.unpackWhole(m.own)
		default:
			op.takeBlock()
		}
		m.recycle()
		op.finish()
	case heldForHandler:
		m.queue().dispatch()
	case heldByNobody:
		m.recycle()
	case heldAsUnexpected:
	}
}

// detach takes the message from its holder. A receive fails.
func (m *inbound) detach(cause error) {
	m.undefer()
	deregister(&m.registration)
	op, holder := m.receive, m.holder
	m.target, m.receive, m.holder = nil, nil, heldByNobody
	switch holder {
	case heldByReceive:
		op.message, op.status.Count = nil, 0
		op.fail(cause)
	case heldAsUnexpected:
		m.channel.unexpected.Remove(&m.unexpected)
	case heldForHandler:
		m.queue().drop(m)
	case heldByNobody:
	}
}

// discard drops a message that nothing will take, and lets its sender go on.
func (m *inbound) discard() { m.abandon(nil) }

func (m *inbound) abandon(cause error) {
	if m.direct != nil {
		m.abandonDirect(cause)
		return
	}
	m.detach(cause)
	switch {
	case m.stage == whole, m.stage == lost:
		m.recycle()
	case m.stage == arriving: // the rest lands nowhere
	case m.awaits != wire.Match:
		// Its sender was not waiting for a receive, and is not told that there was none.
		m.clearToSend(0)
	default:
		m.refuse()
	}
}

// lose drops a message whose rest will never come.
func (m *inbound) lose(cause error) {
	if m.direct != nil && m.awaitLastWrite(cause) {
		return
	}
	m.detach(cause)
	m.endRendezvous()
	m.recycle()
}

// keepPlace is lose for an unexpected message. It stays to fail its receive, which would otherwise get a later one.
func (m *inbound) keepPlace() {
	m.undefer()
	m.stage = lost
	m.endRendezvous()
}
