package coll

import (
	"sync/atomic"
	"unsafe"
)

// A boardLayout is a view of a board's memory:
//
//	| sleepers | asleepIn, by rank | even slots, by rank | odd slots, by rank | logs, by rank |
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
type log [logLines]entry

// logLines is 128 KiB.
const logLines = 2048

// An entry is the first line of a broadcast, whose data runs on over the next ones.
type entry struct {
	// hash is that of the call, and is stored last. No other call has it, so no old line passes for this one.
	hash atomic.Uint64
	data [56]byte
}

func entryLines(size int) int { return (8 + size + 63) / 64 }

// at returns the entry that starts at a line, and its data.
func (l *log) at(line, size int) (*entry, []byte) {
	e := &l[line : line+entryLines(size)][0]
	return e, unsafe.Slice(&e.data[0], size)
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
