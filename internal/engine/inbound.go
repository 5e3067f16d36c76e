package engine

import "github.com/gorun-mpi/gorun/transport/uct"

// An inbound is a message on its way in: announced or offered, and not yet
// through to a receive or a handler. A short message that finds its receive needs none.
type inbound struct {
	channel  *Channel // nil if none is open
	endpoint *Endpoint
	id       uct.MessageID
	stage    inboundStage
	reason   offerReason
	probed   bool // a probe has promised it to the user
	stale    bool // it was there at the last sweep of a draining worker
	key      key
	typeWord uint64 // the handler's id in an active message
	count    int
	size     int
	serial   uint64 // of the offer, or 0

	// filed holds an unexpected message under each shape of pattern. An active one uses the first, for its queue.
	filed    [shapes]node[inbound]
	deferred node[inbound] // among the offers that wait for room

	// own is the worker's copy of the payload, and charge what it counts against the bound.
	own    []byte
	charge int
	// target is where bytes land: own, a user's buffer, or nothing.
	target  []byte
	missing int
	loan    uct.Registration // while the device may write target
	receive *operation
	flushes []*activeFlush
}

type inboundStage uint8

const (
	offered inboundStage = iota // the payload is with the sender
	arriving
	whole
)

func (ep *Endpoint) newInbound(ch *Channel, id uct.MessageID, h uct.Header, size int) *inbound {
	m := ep.worker.pools.inbounds.get()
	if m == nil {
		m = &inbound{}
		m.deferred.owner = m
		for s := range m.filed {
			m.filed[s].owner = m
		}
	}
	m.channel, m.endpoint, m.id, m.size = ch, ep, id, size
	m.key, m.typeWord, m.count = key(h.B), h.C, int(h.D)
	return m
}

func (m *inbound) recycle() {
	w := m.endpoint.worker
	own, charge := m.own, m.charge
	m.channel, m.endpoint, m.own, m.target, m.receive = nil, nil, nil, nil, nil
	m.charge, m.serial, m.reason, m.probed, m.stale = 0, 0, needsReceive, false, false
	w.pools.inbounds.put(m)
	if own != nil {
		w.pools.putBuffer(own, w.room.held-charge)
		w.release(charge)
	}
}

func (m *inbound) envelope() Envelope {
	return Envelope{Source: m.key.source(), Tag: m.key.tag(), Type: m.typeWord, Count: m.count}
}

func (m *inbound) isActive() bool { return m.id&^unmetered == msgActive }

// keep gives the message a buffer of the worker's.
func (m *inbound) keep() {
	w := m.endpoint.worker
	m.own = w.pools.buffer(m.size)
	m.target = m.own
	if m.id&unmetered == 0 {
		m.charge = cap(m.own) + bookkeeping
		w.room.held += m.charge
	}
}

// hold keeps a whole message that no receive can copy at once.
func (ep *Endpoint) hold(ch *Channel, id uct.MessageID, h uct.Header, payload []byte, claim *operation) {
	m := ep.newInbound(ch, id, h, len(payload))
	m.stage = whole
	m.keep()
	copy(m.own, payload)
	m.place(claim)
}

// arriveInPieces begins an eager message.
func (ep *Endpoint) arriveInPieces(id uct.MessageID, h uct.Header, size int) *inbound {
	m := ep.newInbound(ep.worker.channels.find(h.A), id, h, size)
	m.stage, m.missing = arriving, size
	op := m.takeReceive()
	if m.channel != nil && (op == nil || op.kind == claiming) {
		m.keep()
	}
	m.place(op)
	return m
}

func (m *inbound) takeReceive() *operation {
	if m.channel == nil || m.isActive() {
		return nil
	}
	defer m.channel.retire()
	return m.channel.posted.take(m.key)
}

// place gives a new message to its receive if it has one, and otherwise to whatever will hold it.
func (m *inbound) place(op *operation) {
	ch := m.channel
	switch {
	case op != nil:
		m.matchTo(op)
	case ch == nil || ch.err != nil || m.endpoint.turnsAway(m):
		m.discard()
	case m.isActive():
		ch.enqueueActive(m)
	default:
		ch.unexpected.add(m)
		for _, probe := range ch.probes.snapshot(nil) {
			if m.key.matches(probe.pattern) {
				ch.probes.remove(&probe.posted)
				m.showTo(probe)
			}
		}
		m.seekRoom()
	}
}

func (m *inbound) showTo(probe *operation) {
	m.probed = true
	probe.status = Status{Source: m.key.source(), Tag: m.key.tag(), Count: m.count}
	probe.finish()
}

func (m *inbound) matchTo(op *operation) {
	m.undefer()
	if op.kind == claiming {
		m.receive, op.message = op, m
		op.finish()
		return
	}
	m.deliverTo(op)
}

// deliverTo moves the payload to a matched receive, as soon as there is one.
func (m *inbound) deliverTo(op *operation) {
	m.receive = op
	wanted := m.size
	if !op.fits(m.envelope(), m.size) {
		wanted = op.misfit(m.envelope(), m.size)
	}
	op.buffer = op.buffer[:wanted]
	switch {
	case m.stage == whole:
		m.complete()
	case m.own != nil: // it goes on arriving there, and is copied at the end
	case m.stage == arriving:
		m.target = op.buffer
	default:
		m.target = op.buffer
		m.accept(wanted)
	}
}

// landed counts bytes that the transport has put in place.
func (m *inbound) landed(bytes int) {
	if m.missing -= bytes; m.missing > 0 {
		return
	}
	m.stage = whole
	m.closeOffer()
	m.complete()
}

func (m *inbound) closeOffer() {
	if m.serial != 0 {
		endLoan(&m.loan)
		delete(m.endpoint.offersIn, m.serial)
		m.endpoint.advanceClose()
	}
}

// complete passes a whole message on to whatever waits for it.
func (m *inbound) complete() {
	switch op := m.receive; {
	case op != nil && op.kind == claiming: // its buffer is still being made
	case op != nil:
		if m.own != nil {
			copy(op.buffer, m.own)
		}
		m.recycle()
		op.finish()
	case m.filed[anything].listed(): // it stays unexpected
	case m.filed[0].listed():
		m.queue().dispatch()
	default:
		m.recycle()
	}
}

// detach takes the message from whatever holds it. A receive that it matched fails.
func (m *inbound) detach(cause error) {
	m.undefer()
	endLoan(&m.loan)
	m.target = nil
	switch op := m.receive; {
	case op != nil:
		m.receive, op.message = nil, nil
		op.status.Count = 0
		op.fail(cause)
	case m.filed[anything].listed():
		m.channel.unexpected.remove(m)
	case m.filed[0].listed():
		m.queue().drop(m)
	}
}

// discard drops a message that nothing will take, and lets its sender go on.
func (m *inbound) discard() { m.abandon(nil) }

func (m *inbound) abandon(cause error) {
	m.detach(cause)
	switch {
	case m.stage == whole:
		m.recycle()
	case m.stage == arriving: // the rest lands nowhere
	case m.reason != needsReceive:
		// Its sender was not waiting for a receive, and is not told that there was none.
		m.accept(0)
	default:
		m.refuse()
	}
}

// lose drops a message whose rest will never come.
func (m *inbound) lose(cause error) {
	m.detach(cause)
	m.closeOffer()
	m.recycle()
}
