package ucp

import "github.com/gorun-mpi/gorun/transport/uct"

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

// Deliver implements [uct.Receiver].
func (l *lane) Deliver(id uct.MessageID, h uct.Header, payload []byte) {
	ep := l.endpoint
	var err error
	switch id &^ unmetered {
	case msgTagged, msgActive:
		if err = ep.admitEager(id, h, len(payload)); err == nil {
			ep.arriveWhole(id, h, payload)
		}
	case msgData:
		if l.arriving, err = ep.onData(h, len(payload)); err == nil {
			copy(l.Buffer(0), payload)
			l.Complete()
		}
	default:
		err = l.onControl(id, h, payload)
	}
	if err != nil {
		ep.end(err)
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
		if err = ep.admitEager(id, h, size); err == nil {
			l.arriving = arrival{message: ep.arriveInPieces(id, h, size), size: size}
		}
	case kind == msgData:
		l.arriving, err = ep.onData(h, size)
	case size <= maxControl:
		l.arriving.control = &controlMessage{id, h, make([]byte, size)}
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
	case a.message != nil:
		a.message.landed(a.size)
	}
}

func (ep *Endpoint) admitEager(id uct.MessageID, h uct.Header, size int) error {
	switch {
	case size > maxEager || !ep.known || key(h.B).shape() != exact:
		return violation("an eager message of %d bytes with the header %x", size, h)
	case id&unmetered != 0:
		return nil
	default:
		return ep.spend(size)
	}
}

func (l *lane) onControl(id uct.MessageID, h uct.Header, payload []byte) error {
	ep := l.endpoint
	if id == msgHello {
		return ep.onHello(payload)
	}
	if !ep.known {
		return violation("message %d before its hello", id)
	}
	switch id {
	case msgOffer:
		return ep.onOffer(h, payload)
	case msgAccept:
		return ep.onAccept(h.A, h.B)
	case msgRefuse:
		ep.onRefuse(h.A, h.B != 0)
	case msgWithdraw:
		ep.onWithdraw(h.A, h.B != 0)
	case msgCredit:
		ep.credit += int(min(h.A, maxMessage))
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
	default:
		return violation("unknown message %d", id)
	}
	return nil
}
