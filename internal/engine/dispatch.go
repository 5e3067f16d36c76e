package engine

import (
	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A receiver takes what arrives on one lane, and gives it to its protocol. It is a [uct.Receiver].
type receiver struct {
	endpoint *Endpoint
	*lane.Lane
	arriving arrival
}

// An arrival is a packet that is coming in pieces.
type arrival struct {
	message      *inbound // nil if the bytes go nowhere
	offset, size int
	// control collects one of the protocol's own messages instead.
	control *wire.Packet
	// bounce takes the pieces of a message that unpacks. While bouncing, it holds those from bouncedFrom on.
	bounce      []byte
	bouncedFrom int
	bouncing    bool
}

// Deliver takes a whole packet. An eager message that finds its receive goes no further than this.
func (r *receiver) Deliver(id uct.MessageID, h uct.Header, payload []byte) {
	ep, header := r.endpoint, wire.DecodeMessage(h)
	ch, cost := ep.worker.channels.findRecent(header.Context), costOf(id, len(payload))
	if wire.Kind(id) != wire.TaggedID || ch == nil || ch.err != nil || len(payload) > wire.MaxEager || !header.Key.Valid() || ep.window.DueAfter(cost) {
		r.deliverSlow(id, h, payload)
		return
	}
	ep.window.Spend(cost)
	op := ch.posted.Next(header.Key)
	if op != nil {
		ch.posted.TakeNext()
	} else if ch.posted.HasReceives() {
		op = ch.posted.Take(header.Key)
	}
	if op == nil || op.kind != copying || !op.fits(header.Envelope(), len(payload)) {
		ep.keepEager(ch, id, header, payload, op)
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

func (r *receiver) deliverSlow(id uct.MessageID, h uct.Header, payload []byte) {
	var err error
	switch ep := r.endpoint; {
	case wire.Kind(id) <= wire.ActiveID:
		ep.onEager(id, wire.DecodeMessage(h), payload)
	case id != wire.SegmentID:
		err = r.onControl(wire.Packet{ID: id, Header: h, Payload: payload})
	default:
		if r.arriving, err = ep.onSegment(wire.DecodeSegment(h), len(payload)); err == nil {
			if !r.Unpack(0, payload) {
				copy(r.Buffer(0), payload)
			}
			r.Complete()
		}
	}
	if err != nil {
		r.endpoint.EndLocked(err)
	}
}

// Announce begins a packet that comes in pieces.
func (r *receiver) Announce(id uct.MessageID, h uct.Header, size int) {
	var err error
	switch ep := r.endpoint; {
	case size <= 0:
		err = wire.Violation("a message of %d bytes in pieces", size)
	case wire.Kind(id) <= wire.ActiveID:
		r.arriving = arrival{message: ep.beginEager(id, wire.DecodeMessage(h), size), size: size}
	case id == wire.SegmentID:
		r.arriving, err = ep.onSegment(wire.DecodeSegment(h), size)
	case size <= wire.MaxControl:
		r.arriving.control = &wire.Packet{ID: id, Header: h, Payload: ep.worker.BufferLocked(size)}
	default:
		err = wire.Violation("a control message of %d bytes", size)
	}
	if err != nil {
		r.endpoint.EndLocked(err)
	}
}

// Buffer says where the next piece goes.
func (r *receiver) Buffer(offset int) []byte {
	switch a := &r.arriving; {
	case a.control != nil:
		return a.control.Payload[offset:]
	case a.message.unpacks():
		return r.bounce(offset)
	case a.message == nil || a.offset+offset >= len(a.message.target):
		return nil
	default:
		return a.message.target[a.offset+offset:]
	}
}

// Complete follows the last piece.
func (r *receiver) Complete() {
	a := r.arriving
	r.arriving = arrival{}
	if a.bounce != nil {
		a.unpackBounced(a.size)
		r.endpoint.worker.RecycleLocked(a.bounce)
	}
	switch {
	case a.control != nil:
		r.deliverSlow(a.control.ID, a.control.Header, a.control.Payload)
		r.endpoint.worker.RecycleLocked(a.control.Payload)
	case a.message != nil:
		a.message.landed(a.size)
	}
}

func (r *receiver) onControl(p wire.Packet) error {
	ep := r.endpoint
	if p.ID != wire.HelloID && !ep.lanes.Known {
		return wire.Violation("message %d before its hello", p.ID)
	}
	switch p.ID {
	case wire.HelloID:
		return r.onHello(p.Payload)
	case wire.PairingID:
		return ep.lanes.OnPairing(p)
	case wire.ReadyToSendID, wire.ReadyWithPayloadID:
		return ep.onReadyToSend(p)
	case wire.ClearToSendID:
		return ep.onClearToSend(wire.DecodeClearToSend(p.Header))
	case wire.RefuseID:
		ep.onRefuse(wire.DecodeCancel(p.Header))
	case wire.WithdrawID:
		ep.onWithdraw(wire.DecodeCancel(p.Header))
	case wire.ReadKeyID:
		return ep.onReadKey(r.Lane, wire.DecodeReadKey(p))
	case wire.ReadDoneID:
		ep.onReadDone(wire.DecodeReadDone(p.Header))
	case wire.ClearToWriteID:
		return ep.onClearToWrite(wire.DecodeClearToWrite(p.Header))
	case wire.WrittenID:
		return ep.onWritten(wire.DecodeWritten(p.Header))
	case wire.ArenaKeyID:
		ep.onArenaKey(wire.DecodeArenaKey(p))
	case wire.CreditID:
		m := wire.DecodeCredit(p.Header)
		ep.credit.Add(m.Bytes, m.ForHandlers)
	case wire.FlushID:
		ep.onFlush(wire.DecodeFlush(p.Header))
	case wire.FlushedID:
		ep.onFlushed(wire.DecodeFlush(p.Header).Token)
	case wire.DrainingID:
		ep.onDraining(wire.DecodeDraining(p.Header))
	case wire.GoodbyeID:
		ep.onGoodbye()
	case wire.WakeUpID:
		ep.worker.driver.Broadcast()
	case wire.StreamDataID, wire.StreamReadID, wire.StreamEndID:
		if ep.extension != nil {
			return ep.extension.OnStream(p)
		}
		fallthrough
	default:
		return wire.Violation("unknown message %d", p.ID)
	}
	return nil
}
