package coll

import (
	"sync/atomic"
	"unsafe"

	"github.com/gorun-mpi/gorun/internal/cpu"
)

// A boardLayout is a view of a board's memory:
//
//	| sleepers | asleepIn, by rank | even slots, by rank | odd slots, by rank | logs, by rank |
//
// Each flag has a word of its own, in which no data ever lies.
type boardLayout struct {
	// sleepers counts the ranks that may be asleep. Each adds and removes itself.
	sleepers *atomic.Int64
	// asleepIn is the step or the entry that a sleeping rank waits for, or 0. The rank sets it, and whoever nudges it clears it.
	asleepIn []atomic.Uint64
	slots    [2][]slot
	logs     []log
}

// slotCapacity keeps a step's data in the second-level cache.
const slotCapacity = 128 << 10

// A slot is written by its rank: data and hash first, step last. Only [allreducePair] writes the
// data of another's, between the step that posted it and the next.
type slot struct {
	step atomic.Uint64
	hash uint64
	// core is where the rank last ran, if ranks share cores. It is only a hint, and is read at any time.
	core  atomic.Int64
	short [40]byte // in the same cache line, so that one miss fetches all
	long  [slotCapacity]byte
	_     [64]byte // processors fetch lines in pairs
}

func (s *slot) data(size int) []byte {
	if size <= len(s.short) {
		return s.short[:size]
	}
	return s.long[:size]
}

// A log is the short broadcasts whose root its rank has been since the last step. That rank alone writes it.
type log struct {
	entries [logEntries]entry
	long    [logCapacity]byte // the data that is too long for its entry
}

const (
	// logEntries is more than the broadcasts between two barriers, so a log seldom runs out of them.
	logEntries  = 2 * maxLoose
	logCapacity = 128 << 10
)

// An entry announces one broadcast. Its root writes the data and the hash first, and the number last.
type entry struct {
	// number counts the board's logged broadcasts from 1, so no old entry passes for a new one.
	number atomic.Uint64
	hash   uint64
	short  [shortLogged]byte // in the same cache line, so that one miss fetches all
}

const shortLogged = cpu.LineSize - 16

// A logCursor says how much of every log is in use.
type logCursor struct{ entries, bytes int }

func (c logCursor) hasRoom(size int) bool {
	return c.entries < logEntries && (size <= shortLogged || c.bytes+size <= logCapacity)
}

// next moves the cursor past a broadcast that it has room for, and returns the entry and the data.
func (l *log) next(c *logCursor, size int) (*entry, []byte) {
	e := &l.entries[c.entries]
	c.entries++
	if size <= shortLogged {
		return e, e.short[:size]
	}
	data := l.long[c.bytes:][:size]
	c.bytes += (size + cpu.LineSize - 1) &^ (cpu.LineSize - 1)
	return e, data
}

func boardHeaderSize(ranks int) int { return (128 + 8*ranks + 127) &^ 127 }

func boardSize(ranks int) int { return logsOffset(ranks) + ranks*int(unsafe.Sizeof(log{})) }

func logsOffset(ranks int) int { return boardHeaderSize(ranks) + 2*ranks*int(unsafe.Sizeof(slot{})) }

func newBoardLayout(memory []byte, ranks int) boardLayout {
	slots := unsafe.Slice((*slot)(unsafe.Pointer(&memory[boardHeaderSize(ranks)])), 2*ranks)
	return boardLayout{
		sleepers: (*atomic.Int64)(unsafe.Pointer(&memory[0])),
		asleepIn: unsafe.Slice((*atomic.Uint64)(unsafe.Pointer(&memory[128])), ranks),
		slots:    [2][]slot{slots[:ranks], slots[ranks:]},
		logs:     unsafe.Slice((*log)(unsafe.Pointer(&memory[logsOffset(ranks)])), ranks),
	}
}

func (l *boardLayout) slot(step uint64, rank int) *slot { return &l.slots[step%2][rank] }
