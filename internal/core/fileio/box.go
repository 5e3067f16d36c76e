package fileio

import "slices"

// A Box is a rectangular part of an array: a range of indices in each dimension.
type Box []Range

// A Range is Count indices from Start on.
type Range struct{ Start, Count int }

func (r Range) end() int { return r.Start + r.Count }

// Whole returns the box that is all of an array.
func Whole(shape []int) Box {
	b := make(Box, len(shape))
	for dim, size := range shape {
		b[dim].Count = size
	}
	return b
}

// Len counts b's elements.
func (b Box) Len() int {
	n := 1
	for _, r := range b {
		n *= r.Count
	}
	return n
}

// intersect returns what two boxes share, or nil if that is nothing.
func (b Box) intersect(other Box) Box {
	for dim, r := range b {
		if max(r.Start, other[dim].Start) >= min(r.end(), other[dim].end()) {
			return nil
		}
	}
	shared := make(Box, len(b))
	for dim, r := range b {
		start := max(r.Start, other[dim].Start)
		shared[dim] = Range{start, min(r.end(), other[dim].end()) - start}
	}
	return shared
}

// hull returns the smallest box that holds all of these, or nil if they are empty.
func hull(boxes []Box) (h Box) {
	for _, b := range boxes {
		if b.Len() == 0 {
			continue
		}
		if h == nil {
			h = slices.Clone(b)
		}
		for dim, r := range b {
			start := min(r.Start, h[dim].Start)
			h[dim] = Range{start, max(r.end(), h[dim].end()) - start}
		}
	}
	return h
}

// A View says how an array lies in a file.
type View struct {
	// Offset is where it begins, and Unit the size of an element, in bytes.
	Offset int64
	Unit   int
	Shape  []int
	// ColumnMajor says that the first index varies fastest, as in Fortran.
	ColumnMajor bool
}

// fastestFirst lists the dimensions, from the one that varies fastest in the file.
func (v *View) fastestFirst() []int {
	dims := make([]int, len(v.Shape))
	for i := range dims {
		dims[i] = i
	}
	if !v.ColumnMajor {
		slices.Reverse(dims)
	}
	return dims
}

// strides says how many elements apart the neighbours in each dimension lie in the file.
func (v *View) strides() []int {
	strides, stride := make([]int, len(v.Shape)), 1
	for _, dim := range v.fastestFirst() {
		strides[dim], stride = stride, stride*v.Shape[dim]
	}
	return strides
}

// offsetOf returns where a box's first element lies in the file.
func (v *View) offsetOf(b Box) int64 {
	index := 0
	for dim, stride := range v.strides() {
		index += b[dim].Start * stride
	}
	return v.Offset + int64(index*v.Unit)
}

// runs counts the contiguous stretches of the file that a box takes.
func (v *View) runs(b Box) int {
	runs := b.Len()
	for _, dim := range v.fastestFirst() {
		if runs /= max(1, b[dim].Count); b[dim].Count < v.Shape[dim] {
			break
		}
	}
	return runs
}

// widen returns b, made whole in as many of the fastest dimensions as fit a tile of most elements.
func (v *View) widen(b Box, most int) Box {
	b, dims := slices.Clone(b), v.fastestFirst()
	for _, dim := range dims[:len(dims)-1] {
		if most /= v.Shape[dim]; most == 0 {
			break
		}
		b[dim] = Range{0, v.Shape[dim]}
	}
	return b
}

// A tiling cuts a box into tiles, each of which is contiguous in the file. A tile spans the box in the dimensions
// that vary faster than dims[0], has up to step indices of that one, and has one index of each of the others.
type tiling struct {
	box   Box
	dims  []int
	step  int
	count int // of the tiles
	most  int // elements in a tile
}

// tile cuts a box that is not empty into as few tiles as can have at most so many elements, and makes them even.
func (v *View) tile(b Box, most int) tiling {
	dims, slab := v.fastestFirst(), 1
	for len(dims) > 1 && b[dims[0]].Count == v.Shape[dims[0]] && slab*v.Shape[dims[0]] <= most {
		slab, dims = slab*v.Shape[dims[0]], dims[1:]
	}
	length := b[dims[0]].Count
	step := ceilDiv(length, ceilDiv(length, most/slab))
	return tiling{box: b, dims: dims, step: step, count: b.Len() / slab / length * ceilDiv(length, step), most: step * slab}
}

// at returns a tile by its number, in the file's order.
func (t *tiling) at(n int) Box {
	tile, step := slices.Clone(t.box), t.step
	for _, dim := range t.dims {
		steps := ceilDiv(t.box[dim].Count, step)
		skip := n % steps * step
		tile[dim] = Range{t.box[dim].Start + skip, min(step, t.box[dim].Count-skip)}
		n, step = n/steps, 1
	}
	return tile
}

func ceilDiv(a, b int) int { return (a-1)/b + 1 }
