package engine

import (
	"errors"

	"github.com/gorun-mpi/gorun/internal/arena"
	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A rendezvous is direct if a buffer lies in its worker's heap, and the other side has that mapped. The payload
// is then copied once. The receiver reads the sender's buffer, or the sender writes the receiver's, or both do:
//
//	sender                                  receiver
//	ready to send, with a grant ───────►
//	                            ◄───────    clear to write, with a grant
//	write pieces                            read pieces
//	written                     ──►  ◄──    clear to send 0 bytes
//
// They claim the pieces from the two ends, at the gate of the receiver's grant, so a side that is busy just does
// less. The sender awaits a clear-to-send throughout, so it is cancelled like any other. That closes its grant, and a
// receiver that finds it closed asks for the whole payload in segments. A sender that cannot write sends those unasked.

// The sender's side.

// grantPayload opens the payload to the peer, and reports whether it could.
func (out *outbound) grantPayload() bool {
	if out.direct == nil {
		if grant := out.endpoint.grant(out.payload); !grant.Location.IsZero() {
			t := out.newTransfer()
			t.grant, t.offered = grant, grant.Location
		}
	}
	return out.direct != nil
}

func (out *outbound) newTransfer() *transfer {
	out.direct = out.endpoint.worker.transfers.get()
	out.direct.out = out
	out.direct.queue.sends++
	return out.direct
}

// source returns where the peer may read the payload, if it may.
func (out *outbound) source() arena.Location {
	if out.direct == nil {
		return arena.Location{}
	}
	return out.direct.offered
}

// closeGrant must come before the user has the payload back.
func (out *outbound) closeGrant() {
	if out.direct != nil {
		out.direct.grant.Release()
	}
}

func (ep *Endpoint) onClearToWrite(m wire.ClearToWrite) error {
	out := ep.outboundIn(awaitingClearToSend, m.Serial)
	switch {
	case out == nil:
		return nil
	case m.Bytes == 0 || m.Bytes > out.size() || out.direct != nil && !out.direct.peer.IsZero():
		return wire.Violation("a clear-to-write of %d bytes of %d", m.Bytes, out.size())
	}
	var target arena.View
	if m.Bytes <= len(out.payload) {
		target = ep.view(m.Target, m.Bytes)
	}
	switch {
	case !target.IsZero():
		if out.direct == nil {
			out.newTransfer()
		}
		out.direct.peer = target
		out.direct.divide(m.Bytes)
		ep.startCopying(out.direct, m.Reading && !arena.IsBetterWritten(m.Bytes))
	case !m.Reading:
		return ep.onClearToSend(m.ClearToSend)
	}
	return nil
}

// writePieces is one turn of a sender's copying.
func (out *outbound) writePieces() {
	t, before := out.direct, out.direct.copied
	for t.copied-before < piecesPerTurn && t.peer.Claim(t.pieces) {
		start, end := t.nextPiece()
		t.queue.written += cpu.Fetch(t.peer.Bytes(start, end), out.payload[start:end])
	}
	if t.copied > before {
		t.peer.EndWrite()
	}
	if t.peer.Offers(t.pieces) {
		return
	}
	t.dequeue()
	wroteAll := t.copied == t.pieces
	if t.copied > before {
		out.endpoint.post(wire.Written{Serial: out.serial}.Encode())
	}
	if wroteAll {
		out.end(nil)
	}
}

// The receiver's side.

// mayBeDirect is inlined, and all that a message between other buffers pays.
func (m *inbound) mayBeDirect() bool { return !m.source.IsZero() || m.endpoint.worker.heap.IsShared() }

// beginDirect has the payload copied straight to the target, and reports whether it could.
func (m *inbound) beginDirect() bool {
	ep, size := m.endpoint, len(m.target)
	var source arena.View
	if size > 0 && !m.source.IsZero() {
		if source = ep.view(m.source, size); !source.IsZero() && !source.IsOpen() {
			source.Release()
		}
	}
	var grant arena.Grant
	if size > lane.MinEager {
		grant = ep.grant(m.target)
	}
	reading, granted := !source.IsZero(), !grant.Location.IsZero()
	if !reading && !granted {
		return false
	}
	t := ep.worker.transfers.get()
	t.in, t.peer, t.grant = m, source, grant
	m.direct, m.stage, m.missing = t, arriving, size
	if t.divide(size); reading {
		// A worker that has nothing to write shares the copy from the start.
		leftToSender := granted && arena.IsBetterWritten(size) && t.queue.sends > 0
		if leftToSender {
			t.readsFrom = progress.Now() + headStart
		}
		ep.startCopying(t, leftToSender)
	}
	if granted {
		ep.post(wire.ClearToWrite{ClearToSend: wire.ClearToSend{Serial: m.serial, Bytes: size}, Target: grant.Location, Reading: reading}.Encode())
	}
	return true
}

// readPieces is one turn of a receiver's copying.
func (m *inbound) readPieces() {
	t, before := m.direct, m.direct.copied
	alone := t.grant.Location.IsZero()
	for t.copied-before < piecesPerTurn && (alone && t.copied < t.pieces || !alone && t.grant.Claim(t.pieces)) {
		start, end := t.nextPiece()
		t.queue.read += cpu.Fetch(m.target[start:end], t.peer.Bytes(start, end))
	}
	switch {
	case t.copied > before && !t.peer.IsOpen(): // the sender has its buffer back, and may have changed it
		t.dequeue()
		t.grant.Close()
		t.spoilt = true
		m.clearToSend(t.size)
	case alone && t.copied == t.pieces || !alone && !t.grant.Offers(t.pieces):
		m.reviewDirect()
	}
}

// reviewDirect follows the claim of the last piece. The message has landed unless the sender is still writing.
func (m *inbound) reviewDirect() {
	m.stopReading()
	if !m.direct.grant.IsWritten() {
		m.landed(m.missing)
	}
}

// stopReading lets the sender go, if it is waiting for that.
func (m *inbound) stopReading() {
	if m.direct.dequeue() {
		m.endpoint.post(wire.ClearToSend{Serial: m.serial}.Encode())
	}
}

func (ep *Endpoint) onWritten(w wire.Written) error {
	m := ep.rendezvousIn[w.Serial]
	if m == nil || m.direct == nil { // it has landed or was dropped, or its segments came first
		return nil
	}
	switch t := m.direct; {
	case t.grant.Location.IsZero() || t.grant.Offers(t.pieces) || t.grant.IsWritten():
		return wire.Violation("it has not written message %d", w.Serial)
	case t.abandoned:
		m.lose(t.cause)
	case !t.spoilt:
		m.reviewDirect()
	}
	return nil
}

// abandonDirect is [inbound.abandon]. If the sender is writing a piece, the receive fails only after that.
func (m *inbound) abandonDirect(cause error) {
	t := m.direct
	if t.abandoned {
		return
	}
	t.abandoned, t.cause = true, cause
	t.dequeue()
	t.grant.Close()
	m.endpoint.post(wire.ClearToSend{Serial: m.serial}.Encode())
	if !t.grant.IsWritten() {
		m.lose(cause)
	}
}

// MayWrite reports whether the peer could still be writing a buffer that it was granted.
func (ep *Endpoint) MayWrite() bool {
	ep.worker.driver.Lock()
	defer ep.worker.driver.Unlock()
	return ep.mayWrite()
}

// mayWrite holds until the endpoint ends. If that was for a violation, the peer lives on and knows nothing of it, so it holds until its death.
func (ep *Endpoint) mayWrite() bool {
	w := ep.worker
	return ep.state != ended || errors.Is(ep.err, wire.ErrViolation) && !w.driver.Closed() && !w.fencedOff[uct.Peer{Worker: ep.lanes.Peer.Worker}]
}

// awaitLastWrite keeps the message of an endpoint that has ended while its peer is writing a piece, and reports whether it does.
func (m *inbound) awaitLastWrite(cause error) bool {
	t := m.direct
	if t.grant.Close(); !m.endpoint.Ended() || !t.grant.IsWritten() || !m.endpoint.mayWrite() {
		return false
	}
	if !t.abandoned {
		t.abandoned, t.cause = true, cause
	}
	t.dequeue()
	t.queue.addOrphan(m)
	return true
}
