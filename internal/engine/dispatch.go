package engine

import (
	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// An arrival is the part of a message that a lane is receiving in pieces.
type arrival struct {
	message      *inbound // nil if the bytes go nowhere
	offset, size int
	// control collects one of the protocol's own messages instead.
	control *controlMessage
}

type controlMessage struct {
	id      uct.MessageID
	header  uct.Header
	payload []byte
}

const maxControl = 64 << 10

// Deliver implements [uct.Receiver]. A short message that finds its receive goes no further than this.
func (l *lane) Deliver(id uct.MessageID, h uct.Header, payload []byte) {
	ep := l.endpoint
	ch, owed := ep.worker.channels.findRecent(h.A), ep.owedAfter(id, len(payload))
	if id&^unmetered != msgTagged || ch == nil || ch.err != nil || ep.needsReview(owed, h, len(payload)) {
		l.deliverWithCare(id, h, payload)
		return
	}
	ep.owed = owed
	op := ch.posted.next(key(h.B))
	if op != nil {
		ch.posted.fresh.remove(&op.posted)
	} else {
		op = ch.posted.take(key(h.B))
	}
	if op == nil || op.kind != copying || !op.fits(envelopeOf(h), len(payload)) {
		ep.hold(ch, id, h, payload, op)
		return
	}
	if len(payload) <= cpu.MaxShort {
		cpu.CopyShort(op.buffer, payload)
	} else {
		cpu.Fetch(op.buffer, payload)
	}
	if race.Enabled {
		op.buffer = op.buffer[:len(payload)] // for its claim
	}
	op.finish()
}

func (l *lane) deliverWithCare(id uct.MessageID, h uct.Header, payload []byte) {
	ep := l.endpoint
	if id&^unmetered > msgActive {
		l.deliverOther(id, h, payload)
		return
	}
	if !ep.spend(id, h, len(payload)) {
		return
	}
	ch := ep.worker.channels.find(h.A)
	if ch == nil {
		return
	}
	var op *operation
	if id&^unmetered == msgTagged {
		op = ch.posted.take(key(h.B))
		ch.retire()
	}
	ep.hold(ch, id, h, payload, op)
}

func (l *lane) deliverOther(id uct.MessageID, h uct.Header, payload []byte) {
	var err error
	if id != msgData {
		err = l.onControl(id, h, payload)
	} else if l.arriving, err = l.endpoint.onData(h, len(payload)); err == nil {
		copy(l.Buffer(0), payload)
		l.Complete()
	}
	if err != nil {
		l.endpoint.end(err)
	}
}

// Announce implements [uct.Receiver].
func (l *lane) Announce(id uct.MessageID, h uct.Header, size int) {
	ep := l.endpoint
	var err error
	switch kind := id &^ unmetered; {
	case size <= 0:
		err = violation("a message of %d bytes in pieces", size)
	case kind == msgTagged || kind == msgActive:
		if ep.spend(id, h, size) {
			l.arriving = arrival{message: ep.arriveInPieces(id, h, size), size: size}
		}
	case kind == msgData:
		l.arriving, err = ep.onData(h, size)
	case size <= maxControl:
		l.arriving.control = &controlMessage{id, h, ep.worker.pools.buffer(size)}
	default:
		err = violation("a control message of %d bytes", size)
	}
	if err != nil {
		ep.end(err)
	}
}

// Buffer implements [uct.Receiver].
func (l *lane) Buffer(offset int) []byte {
	switch a := &l.arriving; {
	case a.control != nil:
		return a.control.payload[offset:]
	case a.message == nil || a.offset+offset >= len(a.message.target):
		return nil
	default:
		return a.message.target[a.offset+offset:]
	}
}

// Complete implements [uct.Receiver].
func (l *lane) Complete() {
	a := l.arriving
	l.arriving = arrival{}
	switch {
	case a.control != nil:
		l.Deliver(a.control.id, a.control.header, a.control.payload)
		w := l.endpoint.worker
		w.pools.putBuffer(a.control.payload, w.room.held)
	case a.message != nil:
		a.message.landed(a.size)
	}
}

func (l *lane) onControl(id uct.MessageID, h uct.Header, payload []byte) error {
	ep := l.endpoint
	if id == msgHello {
		return l.onHello(payload)
	}
	if !ep.known {
		return violation("message %d before its hello", id)
	}
	switch id {
	case msgOffer:
		return ep.onOffer(h, payload)
	case msgAccept:
		return ep.onAccept(h.A, h.B)
	case msgLend:
		return l.onLend(h.A, payload)
	case msgReturn:
		ep.onReturn(h.A, h.B != 0)
	case msgRefuse:
		ep.onRefuse(h.A, h.B != 0)
	case msgWithdraw:
		ep.onWithdraw(h.A, h.B != 0)
	case msgCredit:
		ep.onCredit(int(min(h.A, maxMessage)), h.B != 0)
	case msgFlush:
		ep.onFlush(h.A, h.B != 0, h.C)
	case msgFlushed:
		ep.onFlushed(h.A)
	case msgWireUp:
		return ep.onWireUp(h, payload)
	case msgDraining:
		ep.onDraining(h.A != 0)
	case msgGoodbye:
		ep.onGoodbye()
	case msgNudge:
		ep.worker.announce()
	case msgBytes, msgBytesRead, msgBytesEnd:
		return ep.byteStream().onMessage(id, h, payload)
	default:
		return violation("unknown message %d", id)
	}
	return nil
}
