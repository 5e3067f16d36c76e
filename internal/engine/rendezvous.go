package engine

import (
	"errors"
	"slices"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A rendezvous matches a message before it moves, so that it can go straight to
// the receive's buffer:
//
//	sender                    receiver
//	  offer    ───────────►   matched like any message
//	           ◄───────────   accept (or refuse)
//	  data ... ───────────►   on the bulk lane

// segmentSize bounds how long other messages wait behind a long one, and what a revoked send must copy.
const segmentSize = 4 << 20

func (out *outbound) transmitOffer(l *lane, reason offerReason) error {
	ep := out.endpoint
	o := offer{serial: out.serial, size: len(out.payload), id: out.id, reason: reason}
	if err := l.link.Send(msgOffer, out.header, o.encode(&l.scratch)); err != nil {
		return err
	}
	out.dequeue()
	out.stage, out.reason = awaitingAnswer, reason
	if ep.offersOut == nil {
		ep.offersOut = map[uint64]*outbound{}
	}
	ep.offersOut[out.serial] = out
	ep.worker.noteOffer(reason)
	return nil
}

// answered takes the message off the offers that await an answer, if it is there.
func (out *outbound) answered() {
	if out.stage == awaitingAnswer {
		delete(out.endpoint.offersOut, out.serial)
		out.endpoint.worker.room.unanswered[out.reason]--
		out.stage = transferring
	}
}

func (ep *Endpoint) onOffer(h uct.Header, payload []byte) error {
	o, err := decodeOffer(payload)
	if err != nil {
		return err
	}
	if o.serial == 0 || ep.offersIn[o.serial] != nil || key(h.B).shape() != exact {
		return violation("the offer %+v", o)
	}
	if ep.session != nil && o.id&^unmetered == msgActive && o.size > maxActiveThroughListener {
		ep.post(msgRefuse, uct.Header{A: o.serial}, nil)
		return nil
	}
	m := ep.newInbound(ep.worker.channels.find(h.A), o.id, h, o.size)
	m.stage, m.serial, m.reason = offered, o.serial, o.reason
	if ep.offersIn == nil {
		ep.offersIn = map[uint64]*inbound{}
	}
	ep.offersIn[o.serial] = m
	m.place(m.takeReceive())
	if o.reason != needsReceive {
		ep.widenWindow()
	}
	return nil
}

// accept asks the sender for the first bytes of an offered message.
func (m *inbound) accept(bytes int) {
	m.stage, m.missing = arriving, bytes
	m.endpoint.post(msgAccept, uct.Header{A: m.serial, B: uint64(bytes)}, nil)
	if bytes == 0 {
		m.landed(0)
	}
}

// fetch accepts an offered message into the worker's own memory.
func (m *inbound) fetch() {
	m.undefer()
	m.keep()
	m.accept(m.size)
}

func (m *inbound) refuse() {
	ep := m.endpoint
	h := uct.Header{A: m.serial, B: flag(m.channel != nil && errors.Is(m.channel.err, ErrRevoked))}
	ep.post(msgRefuse, h, nil)
	m.lose(nil)
}

// An answer may cross a withdrawal, so one for an unknown serial is no fault.

func (ep *Endpoint) onAccept(serial, bytes uint64) error {
	out := ep.offersOut[serial]
	switch {
	case out == nil:
	case bytes > uint64(len(out.payload)):
		return violation("it accepted %d bytes of %d", bytes, len(out.payload))
	case bytes == 0:
		out.end(nil)
	default:
		out.answered()
		out.payload = out.payload[:bytes]
		if !out.lend() {
			ep.enqueue(out)
		}
	}
	return nil
}

func (ep *Endpoint) onRefuse(serial uint64, revoked bool) {
	switch out := ep.offersOut[serial]; {
	case out == nil:
	case revoked:
		out.end(ErrRevoked)
	default:
		out.end(ErrRefused)
	}
}

// onWithdraw drops a message if its sender may still take it back. On a revoked channel it always may.
func (ep *Endpoint) onWithdraw(serial uint64, revoked bool) {
	switch m := ep.offersIn[serial]; {
	case m == nil:
	case revoked:
		for _, l := range ep.lanes {
			if l != nil && l.arriving.message == m {
				l.arriving.message = nil
			}
		}
		m.lose(ErrRevoked)
	case m.stage == offered && m.receive == nil && !m.probed:
		m.refuse()
	}
}

func (out *outbound) segment() []byte { return out.payload[:min(len(out.payload), segmentSize)] }

func (out *outbound) transmitSegment(l *lane) error {
	segment := out.segment()
	if err := l.write(out, msgData, uct.Header{A: out.serial, B: uint64(out.offset)}, segment); err != nil {
		return err
	}
	out.payload, out.offset = out.payload[len(segment):], out.offset+len(segment)
	if len(out.payload) == 0 {
		out.end(nil)
	}
	return nil
}

// landing reports whether a lane or a device is putting bytes of the message in place.
func (m *inbound) landing() bool {
	return m.loan != nil || slices.ContainsFunc(m.endpoint.lanes, func(l *lane) bool { return l != nil && l.arriving.message == m })
}

// onData returns where a segment belongs. That is nowhere if the message was withdrawn.
func (ep *Endpoint) onData(h uct.Header, size int) (arrival, error) {
	m := ep.offersIn[h.A]
	if m == nil {
		return arrival{}, nil
	}
	if m.stage != arriving || m.landing() || size > m.missing || h.B > uint64(m.size-size) {
		return arrival{}, violation("%d bytes at offset %d of a message of %d", size, h.B, m.size)
	}
	return arrival{message: m, offset: int(h.B), size: size}, nil
}
