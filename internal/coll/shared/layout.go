package shared

import (
	"sync/atomic"
	"unsafe"

	"github.com/gorun-mpi/gorun/internal/cpu"
)

// A layout is a view of a segment's memory:
//
//	| sleepers | asleepFor, by rank | even slots, by rank | odd slots, by rank | broadcast buffers, by rank |
//
// Each flag has a word of its own, in which no data ever lies.
type layout struct {
	// sleepers counts the ranks that may be asleep. Each adds and removes itself.
	sleepers *atomic.Int64
	// asleepFor is the step, or the hash of the broadcast, that a sleeping rank waits for, or 0.
	// The rank sets it, and whoever wakes it clears it.
	asleepFor []atomic.Uint64
	slots     [2][]slot
	buffers   []buffer
}

// A flag announces some data. Its rank writes the data and the hash first, and the number last.
type flag struct {
	// number counts the steps, or the buffered broadcasts, from 1, so no old flag passes for a new one.
	number atomic.Uint64
	hash   uint64 // of the call
}

func (f *flag) is(number, hash uint64) bool { return f.number.Load() == number && f.hash == hash }

// SlotCapacity keeps a step's data in the second-level cache.
const SlotCapacity = 128 << 10

// A slot is written by its rank. Another may write its data only between the step that posted it and
// the next, and only if no third reads it.
type slot struct {
	flag
	// core is where the rank last ran, if ranks share cores. It is only a hint, and is read at any time.
	core  atomic.Int64
	short [40]byte // in the same cache line, so that one miss fetches all
	long  [SlotCapacity]byte
	_     [64]byte // processors fetch lines in pairs
}

func (s *slot) data(size int) []byte {
	if size <= len(s.short) {
		return s.short[:size]
	}
	return s.long[:size]
}

// A buffer is the short broadcasts whose root its rank has been since the last step. That rank alone writes it.
type buffer struct {
	entries [bufferEntries]entry
	long    [bufferCapacity]byte // the data that is too long for its entry
}

const (
	// bufferEntries is more than the broadcasts between two barriers, so a buffer seldom runs out of them.
	bufferEntries  = 128
	bufferCapacity = 128 << 10
	// MaxBuffered leaves room in a buffer for several broadcasts between two steps.
	MaxBuffered   = 32 << 10
	shortBuffered = cpu.LineSize - 16
)

// An entry is one broadcast in a buffer.
type entry struct {
	flag
	short [shortBuffered]byte // in the same cache line, so that one miss fetches all
}

// A bufferCursor says how much of every buffer is in use.
type bufferCursor struct{ entries, bytes int }

func (c bufferCursor) hasRoom(size int) bool {
	return c.entries < bufferEntries && (size <= shortBuffered || c.bytes+size <= bufferCapacity)
}

// next moves the cursor past a broadcast that it has room for, and returns the entry and the data.
func (l *buffer) next(c *bufferCursor, size int) (*entry, []byte) {
	e := &l.entries[c.entries]
	c.entries++
	if size <= shortBuffered {
		return e, e.short[:size]
	}
	data := l.long[c.bytes:][:size]
	c.bytes += (size + cpu.LineSize - 1) &^ (cpu.LineSize - 1)
	return e, data
}

func headerSize(ranks int) int { return (128 + 8*ranks + 127) &^ 127 }

// Size returns how many bytes a segment takes.
func Size(ranks int) int { return buffersOffset(ranks) + ranks*int(unsafe.Sizeof(buffer{})) }

func buffersOffset(ranks int) int { return headerSize(ranks) + 2*ranks*int(unsafe.Sizeof(slot{})) }

func newLayout(memory []byte, ranks int) layout {
	slots := unsafe.Slice((*slot)(unsafe.Pointer(&memory[headerSize(ranks)])), 2*ranks)
	return layout{
		sleepers:  (*atomic.Int64)(unsafe.Pointer(&memory[0])),
		asleepFor: unsafe.Slice((*atomic.Uint64)(unsafe.Pointer(&memory[128])), ranks),
		slots:     [2][]slot{slots[:ranks], slots[ranks:]},
		buffers:   unsafe.Slice((*buffer)(unsafe.Pointer(&memory[buffersOffset(ranks)])), ranks),
	}
}

func (l *layout) slot(step uint64, rank int) *slot { return &l.slots[step%2][rank] }
