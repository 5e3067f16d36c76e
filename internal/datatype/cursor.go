package datatype

import "github.com/gorun-mpi/gorun/internal/elem"

// A Cursor is a range of a buffer's packed bytes, which it consumes from the front. The range may begin and end
// within an element. A copy of a Cursor moves by itself. The zero Cursor is empty.
type Cursor struct {
	memory  []byte  // from the layout's first byte on
	layout  *Layout // nil if the bytes are contiguous
	at, end int     // in packed bytes
}

// Contiguous returns a cursor over all of b.
func Contiguous(b []byte) Cursor { return Cursor{memory: b, end: len(b)} }

// Over returns a cursor over l's bytes in memory, which must hold them all. l must not change while it is in use.
func (l *Layout) Over(memory []byte) Cursor {
	if l.depth == 0 {
		return Contiguous(memory[l.first : l.first+l.size])
	}
	_ = &memory[l.last] // the only bounds check that copySteps and copyIndexed have
	return Cursor{memory: memory[l.first:], layout: l, end: l.size}
}

// Len returns the number of bytes that are left.
func (c *Cursor) Len() int { return c.end - c.at }

// Bytes returns what is left as a bare slice, if the layout is contiguous. It is inlined.
func (c *Cursor) Bytes() ([]byte, bool) {
	if c.layout != nil {
		return nil, false
	}
	return c.memory[c.at:c.end], true
}

// Memory returns a slice in which all of the cursor's bytes lie.
func (c *Cursor) Memory() []byte { return c.memory }

// Uses reports whether any of the layout's bytes lie in an allocation. A layout
// that is made from a [Tree] may have bytes in several, and others may lie between those.
func (c *Cursor) Uses(allocation []byte) bool {
	start, overlap := elem.Offset(c.memory, allocation)
	l := c.layout
	if !overlap || start <= 0 || l == nil || l.list.indices != nil || l.list.sequence != nil {
		return overlap
	}
	tree, loops := l.list.tree, l.loops[:l.depth]
	if tree == nil {
		tree = &Tree{}
	}
	return !tree.walk(origin(loops), loops, 0, l.size, func(offset, length int) bool {
		return offset+length <= start || offset >= start+len(allocation)
	})
}

// Advance skips n bytes, or all that are left. n is not negative.
func (c *Cursor) Advance(n int) { c.at += min(n, c.Len()) }

// Limit keeps only the next n bytes, if more are left. n is not negative.
func (c *Cursor) Limit(n int) { c.end = c.at + min(n, c.Len()) }

// Pack copies the next bytes to dst, and advances. Like copy, it stops at the shorter, and returns how many it copied.
func (c *Cursor) Pack(dst []byte) int { return c.Transfer(Packing, dst) }

// Unpack is [Cursor.Pack] in the other direction.
func (c *Cursor) Unpack(src []byte) int { return c.Transfer(Unpacking, src) }

// A Direction says which way to copy.
type Direction bool

// The directions.
const (
	Packing   Direction = true
	Unpacking Direction = false
)

// Transfer is [Cursor.Pack] or [Cursor.Unpack].
func (c *Cursor) Transfer(way Direction, packed []byte) int {
	from, n := c.at, min(len(packed), c.Len())
	c.at += n
	switch l := c.layout; {
	case l == nil:
		CopyRun(way, packed[:n], c.memory[from:])
	case l.list.indices != nil:
		l.list.indices.copyRange(way, packed[:n], c.memory, l.loops[0].size, from)
	case l.list.sequence != nil:
		l.list.sequence.copyRange(way, packed[:n], c.memory, from)
	case l.list.tree != nil:
		l.list.tree.copyRange(way, packed[:n], c.memory, origin(l.loops[:l.depth]), l.loops[:l.depth], from)
	case n == l.size:
		way.copySteps(&packed[0], &c.memory[0], l.loops[:l.depth], l.loops[l.depth-1].count)
	default:
		way.copyRange(packed[:n], c.memory, l.loops[:l.depth], from)
	}
	return n
}

// copyRange copies between all of packed and the bytes that loops cover in memory, less the first skip.
// That is at most the end of one step of the outermost loop, some whole steps, and the start of another.
func (way Direction) copyRange(packed, memory []byte, loops []loop, skip int) {
	if len(loops) == 0 {
		CopyRun(way, packed, memory[skip:])
		return
	}
	outer := loops[len(loops)-1]
	for step, skip := skip/outer.size, skip%outer.size; len(packed) > 0; skip = 0 {
		steps, n := 1, min(len(packed), outer.size-skip)
		if n < outer.size {
			way.copyRange(packed[:n], memory[step*outer.stride:], loops[:len(loops)-1], skip)
		} else {
			steps = len(packed) / outer.size
			n = steps * outer.size
			way.copySteps(&packed[0], &memory[step*outer.stride], loops, steps)
		}
		packed, step = packed[n:], step+steps
	}
}

// CopyRun copies between all of packed and the start of memory.
func CopyRun[T any](way Direction, packed, memory []T) {
	if memory = memory[:len(packed)]; way == Packing {
		copy(packed, memory)
	} else {
		copy(memory, packed)
	}
}
