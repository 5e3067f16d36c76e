package rma

import (
	"context"
	"fmt"
	"math"
	"math/bits"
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

// IntegerWord returns the smallest word that is this long, or else the longest.
func IntegerWord(size int) Word { return Word(min(bits.Len(uint(max(1, size)-1)), int(Int64))) }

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
	state *atomic.Uint64
	// writes counts this process's writes under way, if the memory outlasts its Close. See expose.go.
	writes *atomic.Int64
	// device is set if all atomics on words of 8 bytes must go through it.
	device uct.Registration
	// unaligned says that no instruction is atomic on its words. The Service does every access, one at a time.
	unaligned bool
	// segment is set if the memory is shared. Once retired, it stays mapped only while it is
	// reachable, so an access that may race with a Close keeps its region alive to the end.
	segment uct.Segment
	// retireControl is set if a second segment was attached, for state and writes.
	retireControl func()
}

// The states of a region. Zero pages read as closed.
const (
	closed = iota
	open
	reserved // see reservation.go
)

func (r *region) isAligned(size int) bool {
	return len(r.bytes) == 0 || uintptr(unsafe.Pointer(&r.bytes[0]))%uintptr(size) == 0
}

func privateRegion(bytes []byte) *region {
	r := &region{bytes: bytes, state: new(atomic.Uint64)}
	r.state.Store(open)
	return r
}

// A shared region has its state in front, alone in a pair of cache lines.
const regionHeader = 128

func sharedRegionSize(size int) int { return regionHeader + (size+7)&^7 }

func sharedRegion(segment uct.Segment, size int) *region {
	return &region{bytes: segment.Bytes()[regionHeader:][:size:size], state: stateIn(segment), segment: segment}
}

func stateIn(segment uct.Segment) *atomic.Uint64 {
	return (*atomic.Uint64)(unsafe.Pointer(&segment.Bytes()[0]))
}

// The control segment of an exposed buffer has the state in front too, and then a cache line for each user's writes.
func controlSize(users int) int { return regionHeader + users*cpu.LineSize }

func writesOf(control uct.Segment, user int) *atomic.Int64 {
	return (*atomic.Int64)(unsafe.Pointer(&control.Bytes()[controlSize(user)]))
}

func controlledRegion(control uct.Segment, bytes []byte, user int) *region {
	return &region{bytes: bytes, state: stateIn(control), writes: writesOf(control, user)}
}

func (r *region) check() error {
	if r.state.Load() == closed {
		return ErrStaleKey
	}
	return nil
}

func (r *region) put(_ context.Context, src []byte, offset int) error {
	err := r.beginWrite()
	if err == nil {
		copy(r.bytes[offset:], src)
		r.endWrite()
	}
	return err
}

func (r *region) flush(context.Context) error {
	cpu.FullFence()
	return r.check()
}

func (r *region) add(_ context.Context, word Word, operands []byte, offset int) error {
	err := r.beginWrite()
	if err != nil {
		return err
	}
	race.Sending()
	for i, size := 0, word.Size(); i < len(operands) && err == nil; i += size {
		_, err = r.modify(atomicOp{verb: fetchAdd, word: word, operand: cpu.WordOf(operands[i:][:size])}, offset+i)
	}
	race.Received()
	if r.endWrite(); err != nil {
		return err
	}
	return r.check()
}

func (r *region) fetch(_ context.Context, op atomicOp, offset int) (uint64, error) {
	if err := r.beginWrite(); err != nil {
		return 0, err
	}
	race.Sending()
	old, err := r.modify(op, offset)
	race.Received()
	r.endWrite()
	return old, err
}

func (r *region) modify(op atomicOp, offset int) (uint64, error) {
	p, size := unsafe.Pointer(&r.bytes[offset]), op.word.Size()
	mask := uint64(math.MaxUint64) >> (64 - 8*size)
	switch {
	case r.unaligned:
		word := r.bytes[offset:][:size]
		old := cpu.WordOf(word)
		cpu.PutWord(word, op.result(old, mask))
		return old, nil
	case uintptr(p)&uintptr(size-1) != 0:
		return 0, op.word.misaligned(offset, size)
	case r.device != nil && size == 8:
		old, err := op.byDevice(offset, r.device.Modify)
		return old, staleIfRefused(err)
	case op.verb == fetchAdd && op.word == Int64:
		return (*atomic.Uint64)(p).Add(op.operand) - op.operand, nil
	case op.verb == swap && size == 8:
		return (*atomic.Uint64)(p).Swap(op.operand), nil
	}
	for {
		if old := cpu.LoadWord(p, size); cpu.CompareAndSwapWord(p, size, old, op.result(old, mask)) {
			return old, nil
		}
	}
}

// longWord returns the 8 bytes at offset if one instruction is all that an atomic operation on them takes now.
// The region may be nil, and must not count its writes. It is inlined.
func (r *region) longWord(offset int) *atomic.Uint64 {
	if race.Enabled || r == nil || offset < 0 || offset > len(r.bytes)-8 || r.device != nil || r.state.Load() != open {
		return nil
	}
	if p := unsafe.Pointer(&r.bytes[offset]); uintptr(p)%8 == 0 {
		return (*atomic.Uint64)(p)
	}
	return nil
}

// load reads a word of aligned memory.
func (r *region) load(offset, size int) uint64 {
	word := cpu.LoadWord(unsafe.Pointer(&r.bytes[offset]), size)
	cpu.AcquireFence()
	return word
}

func (r *region) loadAll(dst []byte, offset int) {
	cpu.LoadWords(dst, r.bytes[offset:][:len(dst)])
	race.Received()
}

// compareAndSwap is fetch for that one operation, in fewer steps where the processor does it.
func (r *region) compareAndSwap(offset, size int, old, value uint64) (swapped bool, err error) {
	if p := unsafe.Pointer(&r.bytes[offset]); r.writes == nil && r.device == nil && uintptr(p)&uintptr(size-1) == 0 {
		race.Sending()
		return cpu.CompareAndSwapWord(p, size, old, value), nil
	}
	found, err := r.fetch(context.Background(), atomicOp{verb: compareAndSwap, word: IntegerWord(size), expected: old, operand: value}, offset)
	return found == old, err
}

// swapRun swaps words from old to values for as long as it can do several at once, and returns how many bytes that was.
func (r *region) swapRun(offset, size int, old, values []byte) (done int, err error) {
	if r.device != nil && size == 8 || !r.isAligned(size) {
		return 0, nil
	}
	if err := r.beginWrite(); err != nil {
		return 0, err
	}
	race.Sending()
	done = cpu.CompareAndSwapWords(r.bytes[offset:][:len(old)], old, values)
	r.endWrite()
	return done, nil
}
