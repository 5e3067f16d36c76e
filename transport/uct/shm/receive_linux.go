//go:build !portable

package shm

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A reader is the receiving side's private view of a ring, or of a starter. It reads
// each length and offset from shared memory once, and checks it before use.
type reader struct {
	lines      *lines
	flags      *ringFlags
	next       *ring  // what follows a starter
	bulk       []byte // the peer's
	tail       uint64 // where the next record is
	returned   uint64 // ring.consumed, as of the last batch
	unreturned int    // bytes of the bulk area read since then
	// Of the announced message, offset bytes have come and missing have not.
	offset, missing int
}

// readFrom starts at the beginning of a ring.
func (r *reader) readFrom(ring *ring) {
	*r = reader{lines: &ring.lines, flags: &ring.ringFlags, bulk: r.bulk}
}

func (r *reader) ready() bool {
	return control(r.lines.at(r.tail).control.Load()).stamp() == stampFor(r.tail)
}

// drain delivers a batch of records, and counts them. The batch ends with a
// long message, so that its receiver can make ready for the next.
func (e *endpoint) drain() int {
	r := &e.in
	// What follows a send is likely its answer, and a look at the line behind that would be a miss in vain.
	answers := e.out.run > 0
	if answers {
		e.out.run, e.out.burst = 0, e.out.run
	}
	e.draining = true
	count, start := 0, r.tail
	for more := true; more && count < drainLimit && e.state != closed; count++ {
		first := r.lines.at(r.tail)
		c := control(first.control.Load())
		if c.stamp() != stampFor(r.tail) {
			break
		}
		race.Received()
		length := c.length()
		if length > maxInline {
			e.failAt(c)
			continue
		}
		payload := first.inline()[:length:length]
		r.tail += linesFor(length)
		if length > maxShort { // these misses then overlap the matching
			cpu.PrefetchLines(&payload[maxShort], int(linesFor(length))-1)
		}
		switch {
		case c.kind() == kindMessage && r.missing == 0:
			e.receiver.Deliver(c.id(), first.header, payload)
			more = !answers
		case c.kind() == kindBlock && r.missing == 0:
			e.receiveBlock(c, first, payload)
			more = !answers
		default:
			more = e.receivePart(c, first, payload)
		}
	}
	e.draining = false
	if e.state == closed {
		e.linger()
		return count
	}
	// A short answer is likely to get another. Taking its line now overlaps that miss with the way up to the user and back.
	if answers && r.tail == start+1 {
		cpu.PrefetchForWrite(&e.out.lines.at(e.out.head).payload[0])
	}
	if r.tail-r.returned >= returnLines {
		e.returnSpace()
	}
	if polls := e.iface.polls; e.pollIndex < uint(len(polls)) {
		polls[e.pollIndex] = e.nextPoll()
	}
	return count
}

func (e *endpoint) receiveBlock(c control, first *line, where []byte) {
	data, trial := e.in.block(where)
	if len(data) == 0 {
		e.failAt(c)
		return
	}
	if trial == 0 {
		e.receiver.Deliver(c.id(), first.header, data)
	} else {
		e.in.time(trial, len(data), func() { e.receiver.Deliver(c.id(), first.header, data) })
	}
	// A writer that sleeps is owed a batch, so between batches the block goes back without a fence.
	if e.in.unreturned += blockSize; e.in.unreturned >= returnBytes {
		e.returnSpace()
	} else {
		cpu.Publish(&e.in.flags.consumed.Uint64, e.in.tail)
	}
}

// block returns the bytes that a record names, or nil.
func (r *reader) block(where []byte) ([]byte, cpu.Trial) {
	if len(where) != 4 {
		return nil, 0
	}
	word := binary.LittleEndian.Uint32(where)
	named, length := block(uint8(word)), int(word>>16)
	if named >= bulkBlocks || length > blockSize {
		return nil, 0
	}
	return named.in(r.bulk)[:length:length], cpu.Trial(word >> 8)
}

// time tells the writer what a block costs to read.
func (r *reader) time(trial cpu.Trial, size int, read func()) {
	start := time.Now()
	read()
	r.flags.readCosts.Note(trial, time.Since(start), size)
}

func (e *endpoint) failAt(c control) {
	e.Fail(e.wrap(fmt.Errorf("%w: record %#x, with %d bytes of a message to come", errCorrupt, uint64(c), e.in.missing)))
}

// receivePart takes one record of a long message, or a move, and says whether more are to come.
func (e *endpoint) receivePart(c control, first *line, piece []byte) bool {
	r, trial := &e.in, cpu.Trial(0)
	switch {
	case c.kind() == kindBegin && r.missing == 0 && len(piece) == 8:
		if size := binary.LittleEndian.Uint64(piece); size > 0 && size <= math.MaxInt {
			r.offset, r.missing = 0, int(size)
			e.receiver.Announce(c.id(), first.header, int(size))
			return true
		}
		piece = nil
	case c.kind() == kindMove && r.missing == 0 && r.next != nil:
		r.readFrom(r.next)
		return true
	case c.kind() == kindBlockPiece:
		piece, trial = r.block(piece)
		r.unreturned += blockSize
	case c.kind() != kindInlinePiece:
		piece = nil
	}
	if len(piece) == 0 || len(piece) > r.missing {
		e.failAt(c)
		return false
	}

	if trial == 0 {
		e.place(piece)
	} else {
		r.time(trial, len(piece), func() { e.place(piece) })
	}
	if e.state == closed {
		return false
	}
	r.offset += len(piece)
	r.missing -= len(piece)
	if r.missing == 0 || r.unreturned >= returnBytes {
		e.returnSpace()
	}
	if r.missing > 0 {
		return true
	}
	e.receiver.Complete()
	return false
}

// place gives the receiver the next piece of the announced message.
func (e *endpoint) place(piece []byte) {
	if unpacker, ok := e.receiver.(uct.Unpacker); ok && unpacker.Unpack(e.in.offset, piece) {
		return
	}
	for done := 0; done < len(piece) && e.state != closed; {
		buffer := e.receiver.Buffer(e.in.offset + done)
		if e.state == closed || len(buffer) == 0 {
			return
		}
		done += cpu.Fetch(buffer, piece[done:])
	}
}

// returnSpace tells the writer how far this side has read.
func (e *endpoint) returnSpace() {
	r := &e.in
	r.returned, r.unreturned = r.tail, 0
	r.flags.consumed.Store(r.tail)
	if asleep := &r.flags.writerAsleep; asleep.Load() != 0 && asleep.Swap(0) != 0 {
		e.path.alertWriter()
	}
}
