package fileio

import (
	"slices"

	"github.com/gorun-mpi/gorun/internal/datatype"
)

// A Part is one rank's share of an array. Its elements in memory and its box pair up in row-major order.
type Part struct {
	Box    Box
	Memory datatype.Region
	// If Memory is strided, First and Axes are what it was made from. They save a copy.
	First int
	Axes  []datatype.Axis
}

// A strided is memory that holds a box, with one stride for each dimension. So any piece of the box is a region of it.
type strided struct {
	memory      []byte
	box         Box
	unit, first int
	strides     []int
}

// strided views p's memory in the dimensions of its box. It returns nil if no strides can do that.
func (p *Part) strided(unit int) *strided {
	s := &strided{memory: p.Memory.Memory, box: p.Box, unit: unit, first: p.First, strides: make([]int, len(p.Box))}
	axes, left := p.Axes, datatype.Axis{Count: 1}
	if bytes, ok := p.Memory.Bytes(); ok {
		s.memory, s.first, left = bytes, 0, datatype.Axis{Count: p.Box.Len(), Stride: 1}
	} else if len(axes) == 0 {
		return nil
	}
	for dim, r := range slices.Backward(p.Box) {
		// What is left of the axes so far must divide by this dimension. A further axis helps if it continues them.
		for ; left.Count%r.Count != 0; axes = axes[:len(axes)-1] {
			if len(axes) == 0 {
				return nil
			}
			switch next := axes[len(axes)-1]; {
			case left.Count == 1:
				left = next
			case next.Count == 1 || next.Stride == left.Count*left.Stride:
				left.Count *= next.Count
			default:
				return nil
			}
		}
		s.strides[dim] = left.Stride
		left = datatype.Axis{Count: left.Count / r.Count, Stride: left.Stride * r.Count}
	}
	return s
}

// region returns where a piece of the box lies. It packs in row-major order, whatever the strides.
func (s *strided) region(piece Box) *datatype.Region {
	first, axes := s.first, make([]datatype.Axis, len(piece))
	for dim, r := range piece {
		first += (r.Start - s.box[dim].Start) * s.strides[dim]
		axes[dim] = datatype.Axis{Count: r.Count, Stride: s.strides[dim]}
	}
	region := &datatype.Region{Memory: s.memory}
	region.Layout.SetStrided(s.unit, first, axes)
	return region
}

// stage copies between a piece of p, which need not be strided, and a buffer that holds the piece packed.
func (p *Part) stage(way datatype.Direction, packed []byte, piece Box, unit int) {
	// The piece's runs are found among p's packed bytes as they would be in a row-major file of p's shape.
	view, within := View{Unit: unit, Shape: make([]int, len(piece))}, slices.Clone(piece)
	for dim, r := range p.Box {
		view.Shape[dim], within[dim].Start = r.Count, piece[dim].Start-r.Start
	}
	all, strides, run := p.Memory.Cursor(), view.strides(), len(packed)/view.runs(within)
	var walk func(packed []byte, dim, skip int)
	walk = func(packed []byte, dim, skip int) {
		if len(packed) == run {
			cursor := all
			cursor.Advance(skip)
			cursor.Transfer(way, packed)
			return
		}
		for i, size := 0, len(packed)/piece[dim].Count; i < piece[dim].Count; i++ {
			walk(packed[i*size:][:size], dim+1, skip+i*strides[dim]*unit)
		}
	}
	walk(packed, 0, int(view.offsetOf(within)))
}

func contiguous(b []byte) *datatype.Region {
	region := &datatype.Region{Memory: b}
	region.Layout.SetStrided(len(b), 0, nil)
	return region
}

// copyRegion copies between regions of the same size.
func copyRegion(dst, src *datatype.Region) {
	to, from := dst.Cursor(), src.Cursor()
	if b, ok := to.Bytes(); ok {
		from.Pack(b)
	} else if b, ok := from.Bytes(); ok {
		to.Unpack(b)
	} else {
		var bounce [16 << 10]byte // it stays in the first-level cache
		for from.Len() > 0 {
			to.Unpack(bounce[:from.Pack(bounce[:])])
		}
	}
}
