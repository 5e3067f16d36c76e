package typemap

import (
	"iter"

	"github.com/gorun-mpi/gorun/internal/datatype"
)

// Span returns the displacement of the lowest byte of count items, and the distance from there to the end of the
// highest. It is not ok if those, or the packed size, are too large for an address. count is not negative.
func (t *Type) Span(count int) (displacement, length int, ok bool) {
	if count == 0 || t.size == 0 {
		return 0, 0, true
	}
	var a arithmetic
	a.times(count, t.size)
	reach := a.times(count-1, t.extent)
	low := a.add(t.low, min(reach, 0))
	length = a.sub(a.add(t.high, max(reach, 0)), low)
	return low, length, !a.overflowed && length < longestSpan
}

// SetRegion makes r count items, given just the memory of their [Type.Span]. It allocates nothing.
func (t *Type) SetRegion(r *datatype.Region, memory []byte, count int) {
	if r.Memory = memory; len(memory) == 0 {
		r.Layout.SetStrided(0, 0, nil)
		return
	}
	r.Layout.SetTree(t.tree, count, t.extent, len(memory))
}

// Runs yields the displacement and length of each run of n packed bytes of a buffer, after the first skip. The buffer has as
// many items as that takes, as a file's view does. Each run is as long as it can be, and the first is found by a search.
func (t *Type) Runs(skip, n int) iter.Seq2[int, int] {
	return func(yield func(displacement, length int) bool) {
		if n == 0 || t.size == 0 {
			return
		}
		if t.dense {
			yield(t.low+skip, n)
			return
		}
		start, length := 0, 0
		merge := func(offset, more int) bool {
			if offset != start+length {
				if length > 0 && !yield(start, length) {
					return false
				}
				start, length = offset, 0
			}
			length += more
			return true
		}
		for item, skip, left := skip/t.size, skip%t.size, n; left > 0; item, skip = item+1, 0 {
			part := min(left, t.size-skip)
			if left -= part; !t.tree.Walk(t.low+item*t.extent, skip, part, merge) {
				return
			}
		}
		yield(start, length)
	}
}

// Displacement returns where a buffer's packed byte lies. t has bytes.
func (t *Type) Displacement(position int) (displacement int) {
	t.tree.Walk(t.low+position/t.size*t.extent, position%t.size, 1, func(offset, _ int) bool {
		displacement = offset
		return false
	})
	return displacement
}
