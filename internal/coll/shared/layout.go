package shared

import (
	"sync/atomic"
	"unsafe"

	"github.com/gorun-mpi/gorun/internal/cpu"
)

// A layout is a view of a segment's memory. All but the first part have one element for each rank.
//
//	| sleepers, firstVote | asleepFor | slots, for each step of a lap | medium data, likewise | long data, even and odd | broadcast buffers |
//
// Each flag has a word of its own, in which no data ever lies.
type layout struct {
	// sleepers counts the ranks that may be asleep. Each adds and removes itself.
	sleepers *atomic.Int64
	// firstVote is set once, by any rank. See [Segment.AskForVotes].
	firstVote *atomic.Uint64
	// asleepFor is the step, or the key of the broadcast, that a sleeping rank waits for, or 0.
	// The rank sets it, and whoever wakes it clears it.
	asleepFor []atomic.Uint64
	ranks     int
	// Calls can overlap if their data is no longer than mediumCapacity.
	mediumCapacity int

	slots   []slot
	medium  []byte // places of mediumCapacity, and their padding
	long    []longData
	buffers []buffer
}

// A flag announces some data. Its rank writes the data and the hash first, and the number last.
type flag struct {
	// number counts the steps, or the buffered broadcasts, from 1, so no old flag passes for a new one.
	number atomic.Uint64
	hash   uint64 // of the call
}

func (f *flag) raise(number, hash uint64) {
	f.hash = hash
	cpu.Publish(&f.number, number)
}

func (f *flag) is(number, hash uint64) bool { return f.number.Load() == number && f.hash == hash }

const (
	// SlotCapacity keeps a step's data in the second-level cache.
	SlotCapacity  = 128 << 10
	shortCapacity = 2*cpu.LineSize - 24
	// MaxAhead is how many steps a rank may have posted and not yet read.
	MaxAhead = 16
	// lap is the steps after which a slot is used again. Its rank has then collected the
	// step that is MaxAhead back, and all who posted that had read the one MaxAhead before it.
	lap = 2 * MaxAhead
)

// A slot is written by its rank. Processors fetch lines in pairs, so it has a pair to itself.
type slot struct {
	flag
	// core is where the rank last ran, if ranks share cores. It is only a hint, and is read at any time.
	core  atomic.Int64
	short [shortCapacity]byte // beside the flag, so that one miss fetches all
}

// Medium and long data are what is too long for a slot. The padding spreads them over the cache's sets.
const padding = 2 * cpu.LineSize

// mediumCapacity falls as the ranks grow, since each then touches a lap of every other's pages.
func mediumCapacity(ranks int) int { return min(max(2, 512/ranks), 32) << 10 }

func mediumSize(ranks int) int { return lap * ranks * (mediumCapacity(ranks) + padding) }

// A rank may write another's longData only between the step that posted it and the next, and only if no third reads it.
type longData [SlotCapacity + padding]byte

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

// next moves the cursor past a broadcast that it has room for, and returns the place of its data.
func (l *buffer) next(c *bufferCursor, size int) []byte {
	e := &l.entries[c.entries]
	c.entries++
	if size <= shortBuffered {
		return e.short[:size]
	}
	data := l.long[c.bytes:][:size]
	c.bytes += (size + cpu.LineSize - 1) &^ (cpu.LineSize - 1)
	return data
}

func headerSize(ranks int) int { return (128 + 8*ranks + 127) &^ 127 }

// Size returns how many bytes a segment takes.
func Size(ranks int) int {
	const each = lap*unsafe.Sizeof(slot{}) + 2*unsafe.Sizeof(longData{}) + unsafe.Sizeof(buffer{})
	return headerSize(ranks) + mediumSize(ranks) + ranks*int(each)
}

func newLayout(memory []byte, ranks int) layout {
	l := layout{
		sleepers:  (*atomic.Int64)(unsafe.Pointer(&memory[0])),
		firstVote: (*atomic.Uint64)(unsafe.Pointer(&memory[cpu.LineSize])),
		asleepFor: unsafe.Slice((*atomic.Uint64)(unsafe.Pointer(&memory[128])), ranks),
		ranks:     ranks,

		mediumCapacity: mediumCapacity(ranks),
	}
	rest := memory[headerSize(ranks):]
	l.slots, rest = carve[slot](rest, lap*ranks)
	l.medium, rest = carve[byte](rest, mediumSize(ranks))
	l.long, rest = carve[longData](rest, 2*ranks)
	l.buffers, _ = carve[buffer](rest, ranks)
	return l
}

func carve[T slot | byte | longData | buffer](memory []byte, count int) (_ []T, rest []byte) {
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), count), memory[count*int(unsafe.Sizeof(*new(T))):]
}

func (l *layout) slot(step uint64, rank int) *slot { return &l.slots[int(step%lap)*l.ranks+rank] }

func (l *layout) entry(f Flags) *entry { return &l.buffers[f.root].entries[f.entry-1] }

// longer returns the place of data that is too long for its slot.
func (l *layout) longer(step uint64, rank, size int) []byte {
	if size <= l.mediumCapacity {
		return l.medium[(int(step%lap)*l.ranks+rank)*(l.mediumCapacity+padding):][:size:l.mediumCapacity]
	}
	return l.long[int(step%2)*l.ranks+rank][:size]
}
