// Package datatype says where a message's bytes lie in memory, and copies any range of them.
// It knows nothing of element types or of communication.
//
// A [Layout] describes the bytes, and a [Cursor] is a position among them. Packed, they follow each other with no gap.
package datatype

import "slices"

// MaxDims bounds the axes of a [Layout], so that it is a plain value that costs no allocation.
const MaxDims = 16

// An Axis is Count elements that lie Stride elements apart.
type Axis struct{ Count, Stride int }

// A Layout is some runs of bytes in a buffer, in the order in which they are packed. The zero Layout is empty.
type Layout struct {
	first, last int // the offsets of the first byte and of the furthest
	size        int // in bytes, when packed
	depth       int // how many of loops are in use: 0 if the bytes are contiguous
	list        list
	loops       [MaxDims]loop
}

// A list says where a layout's bytes lie if its loops cannot, and the depth is then not 0. At most one field is set.
// It is not an interface, through which every buffer would escape to the heap.
type list struct {
	indices  *Indices // the one loop has the size of an element
	sequence *Sequence
	tree     *Tree // the loops stand for its own
}

// A loop repeats the one before it, or a run if it is the first. Its count steps lie stride bytes apart, and each packs into size.
type loop struct{ count, stride, size int }

// SetStrided makes l a block of elements of unit bytes, from element first on. The last axis varies fastest, and no
// stride is negative. Axes are merged where they can be, so that each run is as long as it can be.
func (l *Layout) SetStrided(unit, first int, axes []Axis) {
	size, depth, last := unit, 0, (first+1)*unit-1
	next := unit // where the outermost loop so far would take one more step
	for _, axis := range slices.Backward(axes) {
		count, stride := axis.Count, axis.Stride*unit
		switch {
		case count == 1:
			continue
		case stride != next:
			l.loops[depth] = loop{count, stride, size}
			depth++
		case depth > 0:
			l.loops[depth-1].count *= count
		}
		size, next, last = size*count, stride*count, last+stride*(count-1)
	}
	if size == 0 {
		first, depth = 0, 0 // an empty block may begin beyond its buffer
	}
	l.first, l.last, l.size, l.depth, l.list = first*unit, last, size, depth, list{}
}
