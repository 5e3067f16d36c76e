package coll

import (
	"cmp"
	"iter"

	"github.com/gorun-mpi/gorun/internal/cpu"
)

const (
	// chunkSize is the most of a long vector that an algorithm works on at once. It bounds scratch memory.
	chunkSize = 4 << 20
	// pipelineSize is the piece in which a long vector flows through a tree.
	pipelineSize = 256 << 10
	// keptScratch is the largest arena that is kept for the next call.
	keptScratch = 4 * chunkSize
)

// A scratchArena hands out one call's scratch memory.
type scratchArena struct {
	memory []byte
	used   int
}

// scratch returns memory that is aligned for any element, and valid until the call ends.
func (t *Team) scratch(size int) []byte {
	if t.arena == nil {
		t.arena = t.hub.takeArena()
	}
	a := t.arena
	start := a.used
	a.used += (size + 63) &^ 63
	if a.used > len(a.memory) {
		a.memory = make([]byte, max(a.used, 4096))
	}
	return a.memory[start : start+size : start+size]
}

// scratchMark and releaseScratch let a loop use the same memory in each turn.
func (t *Team) scratchMark() int {
	t.scratch(0)
	return t.arena.used
}

func (t *Team) releaseScratch(mark int) { t.arena.used = mark }

func (h *Hub) takeArena() *scratchArena {
	if a := h.scratch.Swap(nil); a != nil {
		return a
	}
	if a, ok := h.moreScratch.Get().(*scratchArena); ok {
		return a
	}
	return &scratchArena{}
}

func (h *Hub) keepArena(a *scratchArena) {
	if a.used = 0; len(a.memory) <= keptScratch && !h.scratch.CompareAndSwap(nil, a) {
		h.moreScratch.Put(a)
	}
}

// A span is a range of bytes.
type span struct{ start, end int }

func (s span) size() int { return s.end - s.start }

func (s span) meets(other span) bool { return s.start < other.end && other.start < s.end }

// of returns that part of b, or as much of it as b has.
func (s span) of(b []byte) []byte { return b[min(s.start, len(b)):min(s.end, len(b))] }

// window returns piece number i of s, which is empty if there is none.
func (s span) window(i, size int) span {
	if i < 0 {
		return span{}
	}
	return span{min(s.start+i*size, s.end), min(s.start+(i+1)*size, s.end)}
}

// wholeUnits rounds size down to a number of elements, one at least.
func wholeUnits(size, unit int) int { return max(size-size%unit, unit) }

// wholeLines rounds size down to cache lines, if it is as long as one.
func wholeLines(size int) int { return cmp.Or(size&^(cpu.LineSize-1), size) }

// spans cuts total bytes into pieces. Even nothing makes one piece, so that ranks that disagree still meet.
func spans(total, piece int) iter.Seq[span] {
	return func(yield func(span) bool) {
		for start := 0; yield(span{start, min(start+piece, total)}) && start+piece < total; start += piece { //nolint:revive // the condition is the work
		}
	}
}

// blockOf returns one of the blocks of this size that make up buffer.
func blockOf(buffer []byte, index, size int) []byte { return buffer[index*size:][:size] }
