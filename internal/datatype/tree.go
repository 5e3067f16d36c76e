package datatype

import (
	"slices"
	"sort"
)

// A Tree is bytes in any order: nested loops, with strides of either sign, around a run or a list of other trees.
// Its offsets count from its lowest byte. It is never empty and never changes, so layouts and trees may share it.
type Tree struct {
	size  int
	loops []loop // fewer than MaxDims, so that a layout has room for one more
	// What the loops repeat is a run, unless one of these is set.
	branches []branch
	indices  *Indices // of runs of unit bytes, with no ends
	unit     int
}

// A branch lies at an offset, and its packed bytes end at end. It is a run if it has no tree.
type branch struct {
	offset, end int
	tree        *Tree
}

// A Part is Count copies of a tree that lie Stride bytes apart. The lowest byte of them all is at Offset.
type Part struct {
	Offset, Count, Stride int
	Tree                  *Tree
}

// NewRun returns a tree of contiguous bytes.
func NewRun(size int) *Tree { return &Tree{size: size} }

// IsRun reports whether t's bytes are contiguous and in order.
func (t *Tree) IsRun() bool { return len(t.loops) == 0 && t.repeatsRun() }

func (t *Tree) repeatsRun() bool { return t.branches == nil && t.indices == nil }

// Repeat returns count copies of t that lie stride bytes apart. count is positive.
func (t *Tree) Repeat(count, stride int) *Tree {
	if count == 1 {
		return t
	}
	r := *t
	r.size, r.loops = t.size*count, t.appendLoops(make([]loop, 0, len(t.loops)+1), count, stride)
	if len(r.loops) == MaxDims {
		return &Tree{size: r.size, branches: []branch{{0, r.size, &r}}}
	}
	return &r
}

// appendLoops appends the loops of t.Repeat to an empty slice. A step that carries on from the last needs no new loop.
func (t *Tree) appendLoops(loops []loop, count, stride int) []loop {
	loops = append(loops, t.loops...)
	switch last := len(loops) - 1; {
	case count == 1, t.IsRun() && stride == t.size:
	case last >= 0 && stride == loops[last].count*loops[last].stride:
		loops[last].count *= count
	default:
		loops = append(loops, loop{count, stride, t.size})
	}
	return loops
}

func (p Part) isRun() bool { return p.Tree.IsRun() && (p.Count == 1 || p.Stride == p.Tree.size) }

// Concat returns parts that are packed one after the other. There is at least one, and the least Offset is 0.
func Concat(parts []Part) *Tree {
	first := parts[0]
	if stride, regular := strideOf(parts); regular {
		return first.Tree.Repeat(first.Count, first.Stride).Repeat(len(parts), stride)
	}
	t, runEnd := &Tree{}, -1
	var last Part
	var repeated *Tree // of last
	for _, p := range parts {
		size := p.Count * p.Tree.size
		switch t.size += size; {
		case !p.isRun():
			if p.Tree != last.Tree || p.Count != last.Count || p.Stride != last.Stride {
				last, repeated = p, p.Tree.Repeat(p.Count, p.Stride)
			}
			t.branches, runEnd = append(t.branches, branch{p.Offset, t.size, repeated}), -1
		case p.Offset == runEnd:
			t.branches[len(t.branches)-1].end, runEnd = t.size, runEnd+size
		default:
			t.branches, runEnd = append(t.branches, branch{p.Offset, t.size, nil}), p.Offset+size
		}
	}
	if len(t.branches) == 1 { // parts are several, so they have merged
		return NewRun(t.size)
	}
	if len(t.branches)*worthACopy > len(parts) {
		t.index(parts)
	}
	return t
}

// strideOf returns the distance between parts that are alike and evenly spaced.
func strideOf(parts []Part) (stride int, regular bool) {
	next := parts[0]
	if len(parts) > 1 {
		stride = parts[1].Offset - next.Offset
	}
	for _, p := range parts {
		if p != next {
			return 0, false
		}
		next.Offset += stride
	}
	return stride, true
}

// index replaces t's branches by indices, if its parts are elements of one array.
func (t *Tree) index(parts []Part) {
	unit := parts[0].Count * parts[0].Tree.size
	if slices.ContainsFunc(parts, func(p Part) bool { return !p.isRun() || p.Count*p.Tree.size != unit || p.Offset%unit != 0 }) {
		return
	}
	t.branches, t.unit, t.indices = nil, unit, &Indices{starts: make([]int, len(parts))}
	for i, p := range parts {
		t.indices.starts[i] = p.Offset / unit
	}
}

// SetTree makes l the bytes of t.Repeat(count, stride), which reach over span bytes. It allocates nothing.
func (l *Layout) SetTree(t *Tree, count, stride, span int) {
	loops := t.appendLoops(l.loops[:0], count, stride)
	l.first, l.last, l.size, l.depth, l.list = 0, span-1, count*t.size, len(loops), list{}
	if t.repeatsRun() && origin(loops) == 0 {
		return
	}
	if l.list.tree = t; l.depth == 0 {
		l.depth, l.loops[0] = 1, loop{count: 1, size: l.size}
	}
}

// origin returns the offset of the first step of loops, which is not their lowest if any goes backwards.
func origin(loops []loop) (offset int) {
	for _, l := range loops {
		offset -= min(l.stride, 0) * (l.count - 1)
	}
	return offset
}

// copyRange is [Direction.copyRange] for loops that repeat what t's own do, and whose first step is at an offset.
func (t *Tree) copyRange(way Direction, packed, memory []byte, offset int, loops []loop, skip int) {
	if len(loops) == 0 {
		t.copyBody(way, packed, memory[offset:], skip)
		return
	}
	outer, inner := loops[len(loops)-1], loops[:len(loops)-1]
	for offset, skip = offset+skip/outer.size*outer.stride, skip%outer.size; len(packed) > 0; skip = 0 {
		steps, n := 1, min(len(packed), outer.size-skip)
		switch {
		case n == outer.size && t.repeatsRun():
			steps = len(packed) / outer.size
			n = steps * outer.size
			way.copySteps(&packed[0], &memory[offset], loops, steps)
		case len(inner) == 0:
			t.copyBody(way, packed[:n], memory[offset:], skip)
		default:
			t.copyRange(way, packed[:n], memory, offset, inner, skip)
		}
		packed, offset = packed[n:], offset+steps*outer.stride
	}
}

// copyBody is copyRange for what t's loops repeat.
func (t *Tree) copyBody(way Direction, packed, memory []byte, skip int) {
	switch {
	case t.indices != nil:
		t.indices.copyRange(way, packed, memory, t.unit, skip)
	case t.branches == nil:
		CopyRun(way, packed, memory[skip:])
	default:
		for i, begin := t.branchAt(skip); len(packed) > 0; i++ {
			b := &t.branches[i]
			n := min(len(packed), b.end-skip)
			if b.tree == nil {
				CopyRun(way, packed[:n], memory[b.offset+skip-begin:])
			} else {
				b.tree.copyRange(way, packed[:n], memory, b.offset+origin(b.tree.loops), b.tree.loops, skip-begin)
			}
			packed, skip, begin = packed[n:], b.end, b.end
		}
	}
}

// branchAt returns the branch that has a packed byte, and where its packed bytes begin.
func (t *Tree) branchAt(position int) (i, begin int) {
	if position < t.branches[0].end {
		return 0, 0
	}
	i = sort.Search(len(t.branches), func(i int) bool { return t.branches[i].end > position })
	return i, t.branches[i-1].end
}

// Walk yields the runs of n packed bytes, after the first skip, with offset added to theirs. Two that follow each
// other may be adjacent. It reports whether yield took them all.
func (t *Tree) Walk(offset, skip, n int, yield func(offset, length int) bool) bool {
	return t.walk(offset+origin(t.loops), t.loops, skip, n, yield)
}

func (t *Tree) walk(offset int, loops []loop, skip, n int, yield func(offset, length int) bool) bool {
	if len(loops) == 0 {
		return t.walkBody(offset, skip, n, yield)
	}
	outer, inner := loops[len(loops)-1], loops[:len(loops)-1]
	for offset, skip = offset+skip/outer.size*outer.stride, skip%outer.size; n > 0; offset, skip = offset+outer.stride, 0 {
		length := min(n, outer.size-skip)
		if n -= length; !t.walk(offset, inner, skip, length, yield) {
			return false
		}
	}
	return true
}

func (t *Tree) walkBody(offset, skip, n int, yield func(offset, length int) bool) bool {
	more := true
	switch {
	case t.indices != nil:
		for i, skip := skip/t.unit, skip%t.unit; n > 0 && more; i, skip = i+1, 0 {
			length := min(n, t.unit-skip)
			n, more = n-length, yield(offset+t.indices.starts[i]*t.unit+skip, length)
		}
	case t.branches == nil:
		more = yield(offset+skip, n)
	default:
		for i, begin := t.branchAt(skip); n > 0 && more; i++ {
			b := &t.branches[i]
			length := min(n, b.end-skip)
			if b.tree == nil {
				more = yield(offset+b.offset+skip-begin, length)
			} else {
				more = b.tree.Walk(offset+b.offset, skip-begin, length, yield)
			}
			n, skip, begin = n-length, b.end, b.end
		}
	}
	return more
}
