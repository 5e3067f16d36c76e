package engine

import (
	"errors"

	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
)

// A rendezvous matches a message before it moves, so that it can go straight to the receive's buffer:
//
//	sender                          receiver
//	ready to send   ───────────►    matched like any message
//	                ◄───────────    clear to send, or refuse
//	segments        ───────────►    on the bulk lane
//
// A short Issend brings its payload with the ready-to-send, which saves the third step. That takes no credit, so a
// receiver that has no receive for it yet keeps only a very short one, and asks for any other as usual.

const (
	longestBrought = 4 << 10
	longestKept    = 256 // no more than the inbound itself takes
)

// segmentSize bounds how long other messages wait behind a long one, and what a revoked send must copy.
const segmentSize = 4 << 20

// The sender's side.

func (out *outbound) transmitReadyToSend(l *lane.Lane) error {
	var err error
	if size := len(out.payload); out.bringsPayload && size <= min(longestBrought, l.MaxCopy-wire.ReadyOverhead) {
		w := out.endpoint.worker
		scratch := w.BufferLocked(wire.ReadyOverhead + size)
		err = l.Write(&out.queued, wire.ReadyWithPayload{Message: out.message, Serial: out.serial, Payload: out.payload}.Encode(scratch[:0]))
		w.RecycleLocked(scratch)
	} else {
		m := wire.ReadyToSend{Message: out.message, Serial: out.serial, Size: out.size(), ID: out.id, Awaits: out.awaits, Source: out.source()}
		err = l.Write(&out.queued, m.Encode(&out.scratch))
	}
	if err == nil {
		out.queued.Dequeue()
		out.enter(awaitingClearToSend)
	}
	return err
}

// enter changes the stage. In those that wait for the peer, its answer can find the message.
func (out *outbound) enter(stage outboundStage) {
	ep, left := out.endpoint, out.stage
	if out.stage = stage; stage == awaitingClearToSend || stage == beingRead {
		ep.rendezvousOut.put(out.serial, out)
	} else if left != unsent {
		delete(ep.rendezvousOut, out.serial)
	}
	if left == awaitingClearToSend {
		ep.worker.budget.unanswered[out.awaits]--
	} else if stage == awaitingClearToSend {
		ep.worker.budget.noteUnanswered(out.awaits)
	}
}

// outboundIn may return nil, which is no fault: an answer may cross a withdrawal.
func (ep *Endpoint) outboundIn(stage outboundStage, serial uint64) *outbound {
	if out := ep.rendezvousOut[serial]; out != nil && out.stage == stage {
		return out
	}
	return nil
}

func (ep *Endpoint) onClearToSend(m wire.ClearToSend) error {
	switch out := ep.outboundIn(awaitingClearToSend, m.Serial); {
	case out == nil:
	case m.Bytes > out.size():
		return wire.Violation("it asked for %d bytes of %d", m.Bytes, out.size())
	case m.Bytes == 0:
		out.end(nil)
	default:
		endTransfer(&out.direct)
		out.limit(m.Bytes)
		if out.protocol != rendezvousRead || !out.sendReadKey() {
			out.beginSegments()
		}
	}
	return nil
}

func (ep *Endpoint) onRefuse(m wire.Cancel) {
	switch out := ep.outboundIn(awaitingClearToSend, m.Serial); {
	case out == nil:
	case m.Revoked:
		out.end(ErrRevoked)
	default:
		out.end(ErrRefused)
	}
}

func (out *outbound) beginSegments() {
	out.enter(transferring)
	out.endpoint.lanes.Enqueue(wireup.Bulk, &out.queued)
}

func (out *outbound) transmitSegment(l *lane.Lane) error {
	if err := out.write(l, wire.SegmentID, wire.Segment{Serial: out.serial, Offset: out.offset}.Encode(nil).Header); err != nil {
		return err
	}
	if out.endpoint.worker.inspector.segments++; out.size() == 0 {
		out.end(nil)
	}
	return nil
}

// The receiver's side.

func (ep *Endpoint) onReadyToSend(p wire.Packet) (err error) {
	var rts wire.ReadyToSend
	var brought []byte
	if p.ID == wire.ReadyWithPayloadID {
		rts, brought, err = wire.DecodeReadyWithPayload(p)
	} else {
		rts, err = wire.DecodeReadyToSend(p)
	}
	switch {
	case err != nil:
		return err
	case ep.rendezvousIn[rts.Serial] != nil:
		return wire.Violation("a second ready-to-send %d", rts.Serial)
	case ep.session != nil && wire.Kind(rts.ID) == wire.ActiveID && rts.Size > maxActiveThroughListener:
		ep.post(wire.Cancel{Serial: rts.Serial}.Encode(wire.RefuseID))
		return nil
	}
	ch := ep.worker.channels.find(rts.Context)
	op := ch.takeReceive(rts.ID, rts.Key)
	if op != nil && brought != nil && op.kind == copying && op.fits(rts.Envelope(), rts.Size) { // it needs no inbound
		ep.post(wire.ClearToSend{Serial: rts.Serial}.Encode())
		op.buffer = op.buffer[:copy(op.buffer, brought)]
		op.finish()
		return nil
	}
	m := ep.newInbound(ch, rts.ID, rts.Message, rts.Size, withSender)
	m.serial, m.awaits, m.source = rts.Serial, rts.Awaits, rts.Source
	ep.rendezvousIn.put(rts.Serial, m)
	if len(brought) > 0 && (op != nil || len(brought) <= longestKept) {
		m.brought = ep.worker.BufferLocked(len(brought))
		copy(m.brought, brought)
	}
	m.place(op)
	if rts.Awaits != wire.Match && ep.state != ended { // it ran out of credit
		ep.window.Widen(&ep.worker.budget.Budget)
		ep.repay()
	}
	return nil
}

// clearToSend asks the sender for the first bytes of the payload.
func (m *inbound) clearToSend(bytes int) {
	m.stage, m.missing = arriving, bytes
	m.endpoint.post(wire.ClearToSend{Serial: m.serial, Bytes: bytes}.Encode())
	if bytes == 0 {
		m.landed(0)
	}
}

// takeBrought gives the receive what it wants of the payload, and lets the sender go.
func (m *inbound) takeBrought() {
	if m.unpacks() {
		m.receive.block.cursor.Unpack(m.brought)
	} else {
		copy(m.receive.buffer, m.brought)
	}
	m.clearToSend(0)
}

// fetch asks for the payload into the worker's own memory.
func (m *inbound) fetch() {
	m.undefer()
	m.keep()
	m.clearToSend(m.size)
}

func (m *inbound) refuse() {
	revoked := m.channel != nil && errors.Is(m.channel.err, ErrRevoked)
	m.endpoint.post(wire.Cancel{Serial: m.serial, Revoked: revoked}.Encode(wire.RefuseID))
	m.lose(nil)
}

// onWithdraw drops a message if its sender may still take it back. On a revoked channel it always may.
func (ep *Endpoint) onWithdraw(c wire.Cancel) {
	switch m := ep.rendezvousIn[c.Serial]; {
	case m == nil:
	case c.Revoked:
		if r := m.receiver(); r != nil {
			r.arriving.message = nil
		}
		if m.holder == heldAsUnexpected {
			m.keepPlace()
			return
		}
		m.dropFollowers(ErrRevoked)
		m.lose(ErrRevoked)
	case m.stage == withSender && m.holder != heldByReceive && !m.probed:
		m.refuse()
	}
}

// receiver returns the lane's receiver that is in the middle of a segment of m, or nil.
func (m *inbound) receiver() *receiver {
	for _, r := range m.endpoint.receivers {
		if r != nil && r.arriving.message == m {
			return r
		}
	}
	return nil
}

// expectsBytes reports that the payload was asked for, and that no lane or device is putting any in place now.
func (m *inbound) expectsBytes() bool {
	return m.stage == arriving && m.registration == nil && m.receiver() == nil
}

// onSegment returns where a segment belongs. That is nowhere if the message was withdrawn.
func (ep *Endpoint) onSegment(s wire.Segment, size int) (arrival, error) {
	m := ep.rendezvousIn[s.Serial]
	if m == nil {
		return arrival{}, nil
	}
	if !m.expectsBytes() || size > m.missing || s.Offset > m.size-size {
		return arrival{}, wire.Violation("%d bytes at offset %d of a message of %d", size, s.Offset, m.size)
	}
	if t := m.direct; t != nil && t.abandoned { // the segment has overtaken the word that the writing has ended
		m.lose(t.cause)
		return arrival{}, nil
	}
	endTransfer(&m.direct)
	return arrival{message: m, offset: s.Offset, size: size}, nil
}

func (m *inbound) endRendezvous() {
	if m.serial != 0 {
		deregister(&m.registration)
		endTransfer(&m.direct)
		if m.brought != nil {
			m.endpoint.worker.RecycleLocked(m.brought)
			m.brought = nil
		}
		delete(m.endpoint.rendezvousIn, m.serial)
		m.endpoint.advanceClose()
	}
}
