package coll

import (
	"sync/atomic"
	"unsafe"
)

// A boardLayout is a view of a board's memory:
//
//	| sleepers | asleepIn, by rank | even slots, by rank | odd slots, by rank |
type boardLayout struct {
	// sleepers counts the ranks that may be asleep. Each adds and removes itself.
	sleepers *atomic.Int64
	// asleepIn is the step in which a rank sleeps, or 0. The rank sets it, and whoever nudges it clears it.
	asleepIn []atomic.Uint64
	slots    [2][]slot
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

func boardHeaderSize(ranks int) int { return (128 + 8*ranks + 127) &^ 127 }

func boardSize(ranks int) int { return boardHeaderSize(ranks) + 2*ranks*int(unsafe.Sizeof(slot{})) }

func newBoardLayout(memory []byte, ranks int) boardLayout {
	slots := unsafe.Slice((*slot)(unsafe.Pointer(&memory[boardHeaderSize(ranks)])), 2*ranks)
	return boardLayout{
		sleepers: (*atomic.Int64)(unsafe.Pointer(&memory[0])),
		asleepIn: unsafe.Slice((*atomic.Uint64)(unsafe.Pointer(&memory[128])), ranks),
		slots:    [2][]slot{slots[:ranks], slots[ranks:]},
	}
}

func (l *boardLayout) slot(step uint64, rank int) *slot { return &l.slots[step%2][rank] }
