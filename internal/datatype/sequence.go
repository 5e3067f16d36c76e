package datatype

import (
	"slices"
	"sort"
)

// A Box is a strided block, as [Layout.SetStrided] takes it.
type Box struct {
	First int
	Axes  []Axis
}

// A Sequence is some boxes of one buffer, which are packed one after the other. It never changes, so layouts may share it.
type Sequence struct {
	parts      []part // none is empty
	last, size int    // as in a Layout
}

// A part is the layout of a box, whose packed bytes begin at begin.
type part struct {
	first, begin, size int
	loops              []loop
}

// NewSequence lays out boxes whose elements have unit bytes.
func NewSequence(unit int, boxes []Box) *Sequence {
	s := &Sequence{}
	for _, box := range boxes {
		var l Layout
		if l.SetStrided(unit, box.First, box.Axes); l.size > 0 {
			s.parts = append(s.parts, part{l.first, s.size, l.size, slices.Clone(l.loops[:l.depth])})
			s.last, s.size = max(s.last, l.last), s.size+l.size
		}
	}
	return s
}

// Size returns the number of s's bytes.
func (s *Sequence) Size() int { return s.size }

// SetSequence makes l the bytes of s.
func (l *Layout) SetSequence(s *Sequence) {
	l.first, l.last, l.size, l.depth, l.list = 0, s.last, s.size, 0, list{}
	switch {
	case len(s.parts) == 1:
		l.first, l.depth = s.parts[0].first, copy(l.loops[:], s.parts[0].loops)
	case len(s.parts) > 1:
		l.depth, l.list.sequence = 1, s
	}
}

// copyRange copies between all of packed and s's bytes of memory, less the first skip.
func (s *Sequence) copyRange(way Direction, packed, memory []byte, skip int) {
	i := 0
	if skip > 0 {
		i = sort.Search(len(s.parts), func(i int) bool { return s.parts[i].begin > skip }) - 1
		skip -= s.parts[i].begin
	}
	for ; len(packed) > 0; i, skip = i+1, 0 {
		p := &s.parts[i]
		n := min(len(packed), p.size-skip)
		if depth := len(p.loops); depth > 0 && n == p.size {
			way.copySteps(&packed[0], &memory[p.first], p.loops, p.loops[depth-1].count)
		} else {
			way.copyRange(packed[:n], memory[p.first:], p.loops, skip)
		}
		packed = packed[n:]
	}
}

// Runs returns the contiguous parts of s in memory, in the order in which they are packed.
func (s *Sequence) Runs(memory []byte) (runs [][]byte) {
	for _, p := range s.parts {
		if len(p.loops) == 0 {
			runs = append(runs, memory[p.first:][:p.size])
		} else {
			runs = appendRuns(runs, memory[p.first:], p.loops)
		}
	}
	return runs
}

// CopyTo copies each of s's boxes to its counterpart in the same memory, which has the same axes and does not overlap it.
func (s *Sequence) CopyTo(to *Sequence, memory []byte) {
	if s.size == 0 {
		return
	}
	_ = &memory[max(s.last, to.last)] // the only bounds check that copyAlike has
	for i := range s.parts {
		if from, first := &s.parts[i], to.parts[i].first; len(from.loops) == 0 {
			copy(memory[first:], memory[from.first:][:from.size])
		} else {
			copyAlike(&memory[first], &memory[from.first], from.loops)
		}
	}
}
