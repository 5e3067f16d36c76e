package rma

import (
	"bytes"
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/race"
)

// An update runs the caller's op on a copy of the words, and swaps the results in where the words still have those
// bits. So it takes no lock: it is atomic with any other atomic operation, and a caller that dies holds up nobody.

// Update sets each word from offset on to op(word, its operand), atomically. It has taken effect when it returns, and
// if it fails, it may have done so in part. op runs on the caller, under no lock, and perhaps more than once.
func (r *RemoteMemory) Update(ctx context.Context, word Word, op elem.Op, operands []byte, offset int) error {
	if region := r.mapped.region.Load(); word == Int64 && len(operands) == 8 && !r.endpoint.Ended() {
		if p := region.longWord(offset); p != nil {
			s, _ := updateScratches.Get().(*updateScratch)
			old := p.Load()
			value := s.apply(op, old, operands)
			updateScratches.Put(s)
			if runtime.KeepAlive(r); value == old || p.CompareAndSwap(old, value) {
				return r.checkFetched(region)
			}
		}
	}
	return r.updateSlow(ctx, word, op, operands, offset)
}

func (r *RemoteMemory) updateSlow(ctx context.Context, word Word, op elem.Op, operands []byte, offset int) (err error) {
	switch {
	case !r.admits(offset, len(operands)):
		return r.refusal("update", offset, len(operands))
	case !word.aligns(offset | len(operands)):
		return accessError("update", word.misaligned(offset, len(operands)))
	}
	err = r.atomics.update(ctx, word, op, operands, offset)
	if runtime.KeepAlive(r); err != nil {
		return accessError("update", err)
	}
	return nil
}

// mappedPiece is short, so that a piece is still in this core's cache, and unchanged, when it is swapped.
const mappedPiece = 2 << 10

// An updateScratch is what op works on. It cannot be on the stack, since op is not known.
type updateScratch struct {
	old, values      [mappedPiece / 8]uint64
	oneOld, oneValue [1]uint64
}

// apply runs op on one word.
func (s *updateScratch) apply(op elem.Op, old uint64, operand []byte) uint64 {
	s.oneOld[0], s.oneValue[0] = old, old
	op.Apply(elem.Bytes(s.oneValue[:]), elem.Bytes(s.oneOld[:]), operand, 1)
	return s.oneValue[0]
}

var updateScratches = sync.Pool{New: func() any { return new(updateScratch) }}

func (m *mapping) update(ctx context.Context, word Word, op elem.Op, operands []byte, offset int) (err error) {
	r := m.region.Load()
	if r == nil {
		return errRemoteClosed
	}
	s, _ := updateScratches.Get().(*updateScratch)
	if len(operands) == word.Size() {
		err = r.updateWord(ctx, s, op, operands, offset)
	} else {
		for len(operands) > 0 && err == nil {
			piece := operands[:min(len(operands), mappedPiece)]
			err = r.updatePiece(ctx, s, word.Size(), op, piece, offset)
			operands, offset = operands[len(piece):], offset+len(piece)
		}
	}
	updateScratches.Put(s)
	if err == nil {
		err = m.checkAfterRead(r)
	}
	runtime.KeepAlive(r)
	return err
}

func (r *region) updateWord(ctx context.Context, s *updateScratch, op elem.Op, operand []byte, offset int) error {
	for size := len(operand); ; {
		if err := r.awaitTurn(ctx); err != nil {
			return err
		}
		race.Received()
		old := r.load(offset, size)
		value := s.apply(op, old, operand)
		if value == old {
			return nil
		}
		if swapped, err := r.compareAndSwap(offset, size, old, value); swapped || err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

func (r *region) updatePiece(ctx context.Context, s *updateScratch, size int, op elem.Op, operands []byte, offset int) error {
	n := len(operands)
	old, values := elem.Bytes(s.old[:])[:n], elem.Bytes(s.values[:])[:n]
	if err := r.awaitTurn(ctx); err != nil {
		return err
	}
	r.loadAll(old, offset)
	op.Apply(values, old, operands, n/size)
	for at := 0; ; at += size {
		done, err := r.swapRun(offset+at, size, old[at:], values[at:])
		if at += done; err != nil || at == n {
			return err
		}
		if err := r.updateWord(ctx, s, op, operands[at:][:size], offset+at); err != nil {
			return err
		}
	}
}

// swapEach is the owner's part. It swaps the words that are as in old, and returns
// what it found if any was not. A word that would not change counts as found.
func (r *region) swapEach(offset, size int, old, values []byte) (found []byte, err error) {
	for at := 0; ; at += size {
		done, err := r.swapRun(offset+at, size, old[at:], values[at:])
		if at += done; err != nil || at == len(old) {
			return found, err
		}
		op := atomicOp{verb: compareAndSwap, word: IntegerWord(size), expected: cpu.WordOf(old[at:][:size]), operand: cpu.WordOf(values[at:][:size])}
		if op.operand == op.expected {
			continue
		}
		was, err := r.fetch(context.Background(), op, offset+at)
		if err != nil {
			return nil, err
		}
		if was != op.expected {
			if found == nil {
				found = slices.Clone(old)
			}
			cpu.PutWord(found[at:][:size], was)
		}
	}
}

const (
	// emulatedPiece is long, since each piece takes two round trips.
	emulatedPiece = 256 << 10
	// optimisticTries is how often an update may lose a race before it reserves the memory.
	optimisticTries = 2
)

func (e *emulation) update(ctx context.Context, word Word, op elem.Op, operands []byte, offset int) (err error) {
	scratch := elem.Bytes(make([]uint64, (3*min(len(operands), emulatedPiece)+7)/8))
	for len(operands) > 0 && err == nil {
		piece := operands[:min(len(operands), emulatedPiece)]
		err = e.updatePiece(ctx, word, op, piece, offset, scratch)
		operands, offset = operands[len(piece):], offset+len(piece)
	}
	return err
}

func (e *emulation) updatePiece(ctx context.Context, word Word, op elem.Op, operands []byte, offset int, scratch []byte) error {
	size, lease := word.Size(), minLease
	var settled []bool // for each word, once a try has failed
	for try := 0; ; try++ {
		n := len(operands)
		old, values, found := scratch[:n], scratch[n:2*n], scratch[2*n:3*n]
		var terms reservationTerms
		if try >= optimisticTries {
			terms = reservationTerms{id: e.service.lastReservation.Add(1), lease: lease}
			lease = min(2*lease, maxLease)
		}
		if try == 0 || terms.id != 0 { // or else the last answer has told the words
			if err := e.loadReserving(ctx, word, old, offset, terms); err != nil {
				return err
			}
		}
		op.Apply(values, old, operands, n/size)
		for i, done := range settled {
			if done {
				copy(values[i*size:][:size], old[i*size:])
			}
		}
		if terms.id == 0 && bytes.Equal(old, values) {
			return nil
		}
		request := accessRequest{atomicOp: atomicOp{verb: swapEach, word: word, expected: terms.id}, offset: offset, data: scratch[:2*n]}
		if answered, err := e.ask(ctx, request, found); err != nil || answered == 0 {
			return err
		}
		// The next try spans only the words that were not found as expected.
		settled = slices.Grow(settled[:0], n/size)
		first, end := -1, 0
		for at := 0; at < n; at += size {
			same := bytes.Equal(found[at:][:size], old[at:][:size])
			if settled = append(settled, same); !same {
				if end = at + size; first < 0 {
					first = at
				}
			}
		}
		if first < 0 {
			return nil
		}
		copy(scratch, found[first:end])
		operands, offset, settled = operands[first:end], offset+first, settled[first/size:end/size]
	}
}

// update leaves the words to the owner, which needs no round trip for each. It follows the device's additions.
func (d deviceAtomics) update(ctx context.Context, word Word, op elem.Op, operands []byte, offset int) error {
	if err := d.device.flush(ctx); err != nil {
		return err
	}
	return d.emulation.update(ctx, word, op, operands, offset)
}

// Load is Get that tears no word, and may race with atomic operations.
func (r *RemoteMemory) Load(ctx context.Context, word Word, dst []byte, offset int) error {
	switch {
	case !r.admits(offset, len(dst)):
		return r.refusal("load", offset, len(dst))
	case !word.aligns(offset | len(dst)):
		return accessError("load", word.misaligned(offset, len(dst)))
	}
	return accessError("load", r.atomics.load(ctx, word, dst, offset))
}

func (m *mapping) load(_ context.Context, _ Word, dst []byte, offset int) error {
	r := m.region.Load()
	if r == nil {
		return errRemoteClosed
	}
	r.loadAll(dst, offset)
	return m.checkAfterRead(r)
}

func (e *emulation) load(ctx context.Context, word Word, dst []byte, offset int) error {
	return e.loadReserving(ctx, word, dst, offset, reservationTerms{})
}

func (e *emulation) loadReserving(ctx context.Context, word Word, dst []byte, offset int, terms reservationTerms) error {
	op := atomicOp{verb: loadEach, word: word, operand: uint64(len(dst)), expected: terms.id}
	_, err := e.ask(ctx, accessRequest{atomicOp: op, offset: offset, leaseMillis: uint16(terms.lease / time.Millisecond)}, dst)
	return err
}
