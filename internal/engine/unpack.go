package engine

import (
	"slices"
	"sync"

	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
)

// A receive into a block unpacks its message from wherever that lies: in the transport's memory, in the worker's copy,
// or in a bounce buffer, for a transport that must be given somewhere to write. If the block is contiguous, or
// may not be written yet, the receive instead becomes an ordinary one, into the block's bytes or a staging buffer.

// stagings holds *[]byte. They may be of any length, so they are not the worker's, whose pool is bounded.
var stagings = sync.Pool{New: func() any { return new([]byte) }}

// stage returns a buffer that takes the place of the block.
func (op *operation) stage(size int) []byte {
	b, cursor, p := op.block, op.takeBlock(), &op.worker.pools
	if b.staged = stagings.Get().(*[]byte); cap(*b.staged) < size {
		*b.staged = make([]byte, size)
	}
	*b.staged, b.stagedFor, p.staging = (*b.staged)[:size], cursor, append(p.staging, b)
	return *b.staged
}

// unpackStagedUnlocking keeps the lock for one piece at a time, during which the block cannot be freed.
func (op *operation) unpackStagedUnlocking(into datatype.Cursor) {
	d := &op.worker.driver
	for piece := range slices.Chunk(*op.block.staged, wire.MaxEager) {
		if d.Wanted() {
			d.ShareUnlocking()
		}
		if op.block.stagedFor.Len() == 0 {
			op.err, op.status.Count = op.failure(ErrFreed), 0
			return
		}
		into.Unpack(piece)
	}
}

func (op *operation) unstage() {
	b, p := op.block, &op.worker.pools
	stagings.Put(b.staged)
	b.staged, b.stagedFor = nil, datatype.Cursor{}
	i := slices.Index(p.staging, b)
	p.staging = slices.Delete(p.staging, i, i+1)
}

// isFilledBy is [operation.fits] for a block. On a lenient channel it cuts the block down to the message.
func (op *operation) isFilledBy(got Envelope, size int) bool {
	op.status = Status{got.Source, got.Tag, got.Count}
	if op.asked.Type == AnyType {
		op.status.Count = size
	} else if op.asked.Type != got.Type || op.asked.Count != got.Count {
		return false
	}
	if op.channel.config.Lenient {
		op.block.cursor.Limit(size)
	}
	return size == op.block.cursor.Len()
}

// refuseForBlock fails a receive, which wants none of the message.
func (op *operation) refuseForBlock(got Envelope, size int) {
	failure := op.failure(ErrShort)
	failure.Got, failure.Size = got, size
	switch {
	case !op.accepts(got):
		failure.Err, op.status.Count = ErrType, 0
	case size > failure.Capacity || op.asked.Type != AnyType && got.Count > op.asked.Count:
		failure.Err, op.status.Count = ErrTruncated, op.asked.Count
	}
	op.err = failure
	op.takeBlock()
}

// aimAtBlock decides where a matched message goes, and returns how many of its bytes are wanted.
func (m *inbound) aimAtBlock() int {
	op, wanted := m.receive, m.size
	switch {
	case op.isFilledBy(m.envelope, m.size):
	case op.channel.config.Lenient && op.asked.Type == AnyType:
		wanted = op.misfit(m.envelope, m.size)
	default:
		op.refuseForBlock(m.envelope, m.size)
		return 0
	}
	switch bytes, contiguous := op.block.cursor.Bytes(); {
	case m.own != nil: // it is unpacked from there, once it is whole
	case op.block.allOrNothing:
		op.buffer = op.stage(wanted)
	case contiguous:
		op.buffer = bytes
		op.takeBlock()
	}
	return wanted
}

// unpackWhole takes a payload that fills the block.
func (op *operation) unpackWhole(payload []byte) {
	if send := op.block.send; send != nil && (send.state != done || send.err != nil) {
		copy(op.stage(len(payload)), payload)
		return
	}
	cursor := op.takeBlock()
	op.buffer, _ = cursor.Bytes() // for its claim
	cursor.Unpack(payload)
}

// unpacks reports that the message goes into a block piece by piece. It then has no target.
func (m *inbound) unpacks() bool {
	return m != nil && m.receive != nil && m.receive.kind == ofBlock && m.own == nil
}

// isDropped reports that the payload goes nowhere.
func (m *inbound) isDropped() bool { return m == nil || m.target == nil && !m.unpacks() }

// Unpack implements [uct.Unpacker].
func (r *receiver) Unpack(offset int, piece []byte) bool {
	a := &r.arriving
	if !a.message.unpacks() {
		return false
	}
	a.unpackBounced(offset)
	a.unpack(offset, piece)
	return true
}

func (a *arrival) unpack(offset int, piece []byte) {
	cursor := a.message.receive.block.cursor
	cursor.Advance(a.offset + offset)
	cursor.Unpack(piece)
}

// bounce is [receiver.Buffer] for a message that unpacks.
func (r *receiver) bounce(offset int) []byte {
	a := &r.arriving
	if a.unpackBounced(offset); a.bounce == nil {
		a.bounce = r.endpoint.worker.BufferLocked(min(a.size, wire.MaxEager))
	}
	a.bouncing, a.bouncedFrom = true, offset
	return a.bounce
}

// unpackBounced unpacks what the transport has put in the bounce buffer, which is all before offset.
func (a *arrival) unpackBounced(offset int) {
	if a.bouncing && a.message.unpacks() {
		a.unpack(a.bouncedFrom, a.bounce[:offset-a.bouncedFrom])
	}
	a.bouncing = false
}
