//go:build !portable

package shm

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A writer is the sending side's private view of a ring, or of a starter.
type writer struct {
	lines *lines
	flags *ringFlags
	head  uint64 // where the next record goes
	end   uint64 // of the room, as last read
	run   uint64 // records since the peer's last
	burst uint64 // the run before this one
	*writerState
	// next is the ring that follows a starter. An earlier connection may have used it.
	next       *ring
	nextIsUsed bool
	// full says that a send found no room, when the room ended at fullAt.
	full   bool
	fullAt uint64
}

// writerState is the large part of a writer, which a starter has no need of.
type writerState struct {
	// stale marks the lines that do not start with a recent control word. Old
	// payload there could pass for a new record.
	stale    [ringLines]bool
	inFlight blocksInFlight
	copier   cpu.AdaptiveCopier
	packer   cpu.AdaptivePacker
}

func (w *writer) room() uint64 { return w.end - w.head }

// writeTo starts on an empty ring.
func (e *endpoint) writeTo(r *ring) {
	e.out = writer{lines: &r.lines, flags: &r.ringFlags, end: ringLines, writerState: new(writerState)}
	e.bulk.users = append(e.bulk.users, e)
}

// leaveStarter uses the line that a starter keeps for this. The record that follows alerts the reader.
func (e *endpoint) leaveStarter() {
	w, r := &e.out, e.out.next
	if w.nextIsUsed {
		clear(r.lines[:])
		r.consumed.Store(0)
	}
	r.readerAway.Store(1)
	w.put(kindMove, 0, uct.Header{}, nil)
	e.writeTo(r)
}

func (e *endpoint) Send(id uct.MessageID, header uct.Header, payload []byte) error {
	w := &e.out
	if len(payload) > maxShort || w.room() <= prefetchLines || e.state != open {
		return e.sendLines(id, header, payload)
	}
	race.Sending()
	start, first := w.head, w.lines.at(w.head)
	w.advance(1)
	first.header = header
	cpu.CopyShort(first.payload[:], payload)
	cpu.Publish(&first.control, uint64(newControl(start, kindMessage, id, len(payload))))
	// In a stream this hides a later store's miss. In a ping-pong it would only
	// take away the line that the reader looks at next.
	if w.run++; w.run > prefetchAfter {
		cpu.PrefetchForWrite(&w.lines.at(start + prefetchLines).payload[0])
	} else if w.run == 1 && w.burst > prefetchAfter { // a step of a halo is likely as long as the last
		cpu.PrefetchLinesForWrite(&w.lines.at(start + 1).payload[0], prefetchLines+prefetchAfter-1)
	}
	if cpu.Fence(); w.flags.readerAway.Load() != 0 {
		e.path.alertReader(w.flags)
	}
	return nil
}

// sendLines is Send for a message of several lines, with room to spare.
func (e *endpoint) sendLines(id uct.MessageID, header uct.Header, payload []byte) error {
	w, lines := &e.out, linesFor(len(payload))
	if len(payload) <= maxShort || len(payload) > maxInline || w.room() <= 2*lines+prefetchLines || e.state != open {
		return e.sendSlow(id, header, payload)
	}
	race.Sending()
	start, first := w.head, w.lines.at(w.head)
	w.markStale(lines)
	w.advance(lines)
	copy(first.inline()[maxShort:], payload[maxShort:]) // the first line comes last, as in put
	first.header, first.payload = header, [maxShort]byte(payload)
	cpu.Publish(&first.control, uint64(newControl(start, kindMessage, id, len(payload))))
	// The next record is likely as long. Its fence would wait for its lines, all but the first of which can be taken now.
	w.run++
	cpu.PrefetchLinesForWrite(&w.lines.at(start + max(prefetchLines, lines+1)).payload[0], int(lines))
	if cpu.Fence(); w.flags.readerAway.Load() != 0 {
		e.path.alertReader(w.flags)
	}
	return nil
}

// sendSlow is Send for any message, and any state.
func (e *endpoint) sendSlow(id uct.MessageID, header uct.Header, payload []byte) error {
	switch {
	case e.state != open:
		return e.refusal()
	case len(payload) > maxCopy:
		return fmt.Errorf("shm: Send takes at most %d bytes, not %d; use Stream", maxCopy, len(payload))
	case len(payload) <= maxInline:
		if !e.hasRoom(linesFor(len(payload))) {
			return uct.ErrBusy
		}
		e.out.put(kindMessage, id, header, payload)
	case !e.mayPutPiece():
		return uct.ErrBusy
	case e.bulk.hasBlock():
		e.putBlock(kindBlock, id, header, payload)
		if len(payload) <= prefetchBlock {
			defer e.bulk.prefetch(len(payload))
		}
	default:
		if !e.hasRoom(inlineLines) {
			return uct.ErrBusy
		}
		e.out.putBegin(id, header, len(payload))
		for piece := range slices.Chunk(payload, maxInline) {
			e.out.put(kindInlinePiece, 0, uct.Header{}, piece)
		}
	}
	cpu.Fence()
	e.wakeReader()
	return nil
}

// put writes one record, which there is room for.
func (w *writer) put(k kind, id uct.MessageID, header uct.Header, payload []byte) {
	race.Sending()
	start, first := w.head, w.lines.at(w.head)
	lines := linesFor(len(payload))
	w.markStale(lines)
	w.advance(lines)
	w.run++
	// The reader is spinning on the first line, so that one is written last, all at once.
	if len(payload) > maxShort {
		copy(first.inline()[maxShort:], payload[maxShort:])
	}
	first.header = header
	cpu.CopyShort(first.payload[:], payload[:min(len(payload), maxShort)])
	cpu.Publish(&first.control, uint64(newControl(start, k, id, len(payload))))
}

// markStale notes that the next record's payload will cover these lines, but for the first.
func (w *writer) markStale(lines uint64) {
	stale := &w.stale
	for position, end := w.head+1, w.head+lines; position < end; position++ {
		stale[position%ringLines] = true
	}
}

// advance moves the head, and sees to it that the reader will find no record there.
func (w *writer) advance(lines uint64) {
	w.head += lines
	if next := w.head % ringLines; w.stale[next] {
		w.stale[next] = false
		w.lines[next].erase()
	}
}

// wakeReader is sure to see a sleeper only after a fence.
func (e *endpoint) wakeReader() {
	if flags := e.out.flags; flags.readerAway.Load() != 0 {
		e.path.alertReader(flags)
	}
}

// hasRoom reads the reader's counter only when the ring seems full.
func (e *endpoint) hasRoom(lines uint64) bool {
	return e.out.room() >= lines || e.findRoom(lines)
}

func (e *endpoint) findRoom(lines uint64) bool {
	if e.out.next != nil {
		e.leaveStarter()
	}
	if e.reclaim(); e.out.room() >= lines {
		return true
	}
	e.noteFull()
	return false
}

func (e *endpoint) noteFull() {
	if !e.out.full {
		e.iface.stalled = append(e.iface.stalled, e)
	}
	e.out.full, e.out.fullAt = true, e.out.end
}

// reclaim takes back the lines and blocks that the reader is done with.
func (e *endpoint) reclaim() {
	w := &e.out
	consumed, before := w.flags.consumed.Load(), w.end-ringLines
	if consumed < before || consumed > w.head {
		e.failLater(fmt.Errorf("%w: position %d is outside %d to %d", errCorrupt, consumed, before, w.head))
		return
	}
	w.end = consumed + ringLines
	w.inFlight.release(consumed, e.bulk)
}

func (e *endpoint) Stream(id uct.MessageID, header uct.Header, payload []byte, sent int) (int, error) {
	if len(payload) <= maxCopy {
		if err := e.Send(id, header, payload); err != nil {
			return 0, err
		}
		return len(payload), nil
	}
	if e.state != open {
		return sent, e.refusal()
	}
	// One fence serves all the pieces: after each, it would stop the copying until the reader had let go.
	sent, err := e.putPieces(id, header, payload, sent)
	cpu.Fence()
	e.wakeReader()
	return sent, err
}

func (e *endpoint) putPieces(id uct.MessageID, header uct.Header, payload []byte, sent int) (int, error) {
	for inline := false; sent < len(payload); e.wakeReader() {
		if !e.mayPutPiece() {
			return sent, uct.ErrBusy
		}
		if sent == 0 {
			e.out.putBegin(id, header, len(payload))
		}
		piece := payload[sent:]
		if inline = inline || !e.bulk.hasBlock(); inline {
			piece = piece[:min(len(piece), maxInline)]
			e.out.put(kindInlinePiece, 0, uct.Header{}, piece)
		} else {
			piece = piece[:min(len(piece), blockSize)]
			e.putBlock(kindBlockPiece, 0, uct.Header{}, piece)
		}
		sent += len(piece)
	}
	return sent, nil
}

func (w *writer) putBegin(id uct.MessageID, header uct.Header, size int) {
	var encoded [8]byte
	binary.LittleEndian.PutUint64(encoded[:], uint64(size))
	w.put(kindBegin, id, header, encoded[:])
}

// mayPutPiece says whether the ring has room for a piece and a beginning, which is
// never written without one, and the receiver holds less than its share of the bulk area.
// No starter has that much room, so blocks are named only in rings.
func (e *endpoint) mayPutPiece() bool {
	// Workers that share cores share their caches too, so they use as few blocks as they can.
	if held := e.out.inFlight.count(); held == maxHeldBlocks || held > 0 && e.iface.config.SharesCores {
		if e.reclaim(); e.out.inFlight.count() == maxHeldBlocks {
			e.noteFull()
			return false
		}
	}
	return e.hasRoom(1 + maxRecordLines)
}

// putBlock sends data in a block, of which there is one free.
func (e *endpoint) putBlock(k kind, id uct.MessageID, header uct.Header, data []byte) {
	block := e.bulk.take()
	room, trial := block.in(e.bulk.memory), cpu.Trial(0)
	if len(data) <= prefetchBlock { // its lines are likely here already
		copy(room, data)
	} else {
		trial = e.out.copier.Copy(room, data, &e.out.flags.readCosts)
	}
	e.publishBlock(k, id, header, block, len(data), trial)
}

// publishBlock writes the record that names a filled block.
func (e *endpoint) publishBlock(k kind, id uct.MessageID, header uct.Header, block block, length int, trial cpu.Trial) {
	var where [4]byte
	binary.LittleEndian.PutUint32(where[:], uint32(block)|uint32(trial)<<8|uint32(length)<<16)
	e.out.put(k, id, header, where[:])
	e.out.inFlight.add(blockInFlight{block, e.out.head})
}

// Flush has nothing to push: what was taken is in memory that the peer has mapped.
func (e *endpoint) Flush() error {
	if e.state == open || e.state == connecting {
		return nil
	}
	return e.refusal()
}
