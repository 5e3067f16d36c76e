package rma

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A Word is the type of the numbers in an atomic operation. Integers wrap, so signed and unsigned are alike.
type Word uint8

// The words.
const (
	Int8 Word = iota
	Int16
	Int32
	Int64
	Float32
	Float64
)

// Size returns the word's size in bytes, to which it must be aligned.
func (w Word) Size() int {
	if w >= Float32 {
		w -= Float32 - Int32
	}
	return 1 << (w & 3)
}

func (w Word) aligns(offset int) bool { return w <= Float64 && offset&(w.Size()-1) == 0 }

func (w Word) misaligned(offset, size int) error {
	return fmt.Errorf("%d bytes at offset %d are %w: they are not whole, aligned words of type %d", size, offset, ErrOutOfBounds, w)
}

type atomicOp struct {
	verb              verb
	word              Word
	operand, expected uint64
}

// result returns the word that op leaves in place of old. Bits above the word's are junk.
func (op atomicOp) result(old, mask uint64) uint64 {
	switch {
	case op.verb == compareAndSwap && old != op.expected&mask:
		return old
	case op.verb != fetchAdd:
		return op.operand
	case op.word == Float32:
		return uint64(math.Float32bits(math.Float32frombits(uint32(old)) + math.Float32frombits(uint32(op.operand))))
	case op.word == Float64:
		return math.Float64bits(math.Float64frombits(old) + math.Float64frombits(op.operand))
	default:
		return old + op.operand
	}
}

// A region is exposed memory as seen by a process that has it mapped. It does the
// accesses of such a process, and the owner's part of the emulation. Callers check the bounds.
type region struct {
	bytes []byte
	// live is 1 until the owner closes the memory.
	live *atomic.Uint64
	// device is set if all atomics on words of 8 bytes must go through it.
	device uct.Registration
	// segment is set if the memory is shared. Once retired, it stays mapped only while it is
	// reachable, so an access that may race with a Close keeps its region alive to the end.
	segment uct.Segment
}

func (r *region) aligned() bool { return uintptr(unsafe.Pointer(&r.bytes[0]))%8 == 0 }

func privateRegion(bytes []byte) *region {
	r := &region{bytes: bytes, live: new(atomic.Uint64)}
	r.live.Store(1)
	return r
}

// A shared region has its live word in front, alone in a pair of cache lines.
const regionHeader = 128

func sharedRegionSize(size int) int { return regionHeader + (size+7)&^7 }

func sharedRegion(segment uct.Segment, size int) *region {
	memory := segment.Bytes()
	return &region{bytes: memory[regionHeader:][:size:size], live: (*atomic.Uint64)(unsafe.Pointer(&memory[0])), segment: segment}
}

func (r *region) check() error {
	if r.live.Load() == 0 {
		return ErrStaleKey
	}
	return nil
}

func (r *region) put(_ context.Context, src []byte, offset int) error {
	err := r.check()
	if err == nil {
		copy(r.bytes[offset:], src)
	}
	return err
}

// get ends before any later access begins, as it does when the owner serves it: what it read may be a flag.
func (r *region) get(_ context.Context, dst []byte, offset int) error {
	copy(dst, r.bytes[offset:])
	cpu.AcquireFence()
	return r.check()
}

func (r *region) flush(context.Context) error {
	cpu.FullFence()
	return r.check()
}

func (r *region) add(ctx context.Context, word Word, operands []byte, offset int) error {
	size := word.Size()
	for i := 0; i < len(operands); i += size {
		op := atomicOp{verb: fetchAdd, word: word}
		copy((*[8]byte)(unsafe.Pointer(&op.operand))[:], operands[i:i+size])
		if _, err := r.fetch(ctx, op, offset+i); err != nil {
			return err
		}
	}
	return r.check()
}

func (r *region) fetch(_ context.Context, op atomicOp, offset int) (uint64, error) {
	race.Sending()
	old, err := r.modify(op, offset)
	race.Received()
	return old, err
}

// modify works on a word shorter than 4 bytes through the aligned 4 around it. It takes the machine to be little-endian.
func (r *region) modify(op atomicOp, offset int) (uint64, error) {
	p, size := unsafe.Pointer(&r.bytes[offset]), op.word.Size()
	switch err := r.check(); {
	case err != nil:
		return 0, err
	case uintptr(p)&uintptr(size-1) != 0:
		return 0, op.word.misaligned(offset, size)
	case r.device != nil && size == 8:
		old, err := op.byDevice(offset, r.device.Modify)
		return old, staleIfRefused(err)
	case op.verb == fetchAdd && op.word == Int64:
		return (*atomic.Uint64)(p).Add(op.operand) - op.operand, nil
	case size == 8:
		for word := (*atomic.Uint64)(p); ; {
			if old := word.Load(); word.CompareAndSwap(old, op.result(old, math.MaxUint64)) {
				return old, nil
			}
		}
	}
	within := uintptr(p) & 3
	shift, mask := 8*within, uint64(1)<<(8*size)-1
	for word := (*atomic.Uint32)(unsafe.Add(p, -int(within))); ; {
		all := uint64(word.Load())
		old := all >> shift & mask
		if word.CompareAndSwap(uint32(all), uint32(all&^(mask<<shift)|op.result(old, mask)&mask<<shift)) {
			return old, nil
		}
	}
}
