package mpi

import (
	"fmt"
	"math"
)

// maxDims bounds an [Array], so that a Block is a plain value that costs no allocation.
const maxDims = 16

// A Block is a rectangular part of a row-major array that is held in a flat slice. It stands in for MPI's
// vector and subarray datatypes: start from [Array], narrow it with [Block.Slice] or [Block.Face], and give it
// to [Pack], [Unpack] or [SendrecvBlock]. A mistake in building a Block comes from those as [ErrArgument].
type Block struct {
	axes   [maxDims]axis
	dims   int
	offset int // of the block's first element
	count  int // elements in the block
	whole  int // elements in the array
	err    error
}

// An axis is size elements that lie stride apart.
type axis struct{ size, stride int }

// Array returns the whole of an array of up to 16 dimensions, whose last index varies fastest.
func Array(shape ...int) Block {
	if len(shape) > maxDims {
		return Block{err: fmt.Errorf("the Array has %d dimensions, and the limit is %d", len(shape), maxDims)}
	}
	b := Block{dims: len(shape), count: 1}
	for dim := len(shape) - 1; dim >= 0; dim-- {
		size := shape[dim]
		if size < 0 || size > 0 && b.count > math.MaxInt/size {
			// Formatting a copy keeps the caller's shape off the heap.
			return Block{err: fmt.Errorf("no Array can have the shape %v", append([]int(nil), shape...))}
		}
		b.axes[dim] = axis{size, b.count}
		b.count *= size
	}
	b.whole = b.count
	return b
}

// Slice narrows one dimension as a slice expression would: from is included, to is not, and both count
// from the start of b.
func (b Block) Slice(dim, from, to int) Block {
	switch {
	case b.err != nil:
		return b
	case dim < 0 || dim >= b.dims:
		return Block{err: fmt.Errorf("a block of shape %v has no dimension %d", b.shape(), dim)}
	case from < 0 || from > to || to > b.axes[dim].size:
		return Block{err: fmt.Errorf("a block of shape %v has no [%d:%d] in dimension %d", b.shape(), from, to, dim)}
	}
	narrowed := &b.axes[dim]
	if b.count > 0 {
		b.count = b.count / narrowed.size * (to - from)
	}
	b.offset += from * narrowed.stride
	narrowed.size = to - from
	return b
}

// Face is the layer at one index of a dimension: Slice(dim, index, index+1).
func (b Block) Face(dim, index int) Block { return b.Slice(dim, index, index+1) }

// Len returns the number of elements in b, or 0 if there was a mistake in building it.
func (b Block) Len() int { return b.count }

func (b *Block) shape() []int {
	shape := make([]int, b.dims)
	for dim := range shape {
		shape[dim] = b.axes[dim].size
	}
	return shape
}

// fits checks that b is a sound part of an array of this length.
func (b *Block) fits(length int) error {
	if b.err == nil && length != b.whole {
		return fmt.Errorf("the array has %d elements, but the block was cut from an Array of %d", length, b.whole)
	}
	return b.err
}

// merged appends the fewest axes that cover b, innermost first, so that each run is as long as it can be.
func (b *Block) merged(axes []axis) []axis {
	inner := axis{size: 1, stride: 1}
	for dim := b.dims - 1; dim >= 0; dim-- {
		switch next := b.axes[dim]; {
		case next.size == 1:
		case inner.size == 1:
			inner = next
		case next.stride == inner.size*inner.stride:
			inner.size *= next.size
		default:
			axes, inner = append(axes, inner), next
		}
	}
	return append(axes, inner)
}

// A direction says which way [transfer] copies.
type direction bool

const (
	packing   direction = true
	unpacking direction = false
)

// transfer copies between a block of array and buf, which holds b.Len() elements.
func transfer[T any](way direction, buf, array []T, b *Block) {
	if b.count > 0 {
		var room [maxDims]axis
		transferAxes(way, buf, array[b.offset:], b.merged(room[:0]))
	}
}

func transferAxes[T any](way direction, buf, array []T, axes []axis) {
	outer := axes[len(axes)-1]
	switch {
	case len(axes) > 1:
		part := len(buf) / outer.size
		for i := range outer.size {
			transferAxes(way, buf[i*part:(i+1)*part], array[i*outer.stride:], axes[:len(axes)-1])
		}
	case outer.stride == 1 && way == packing:
		copy(buf, array)
	case outer.stride == 1:
		copy(array, buf)
	case way == packing:
		for i := range buf {
			buf[i] = array[i*outer.stride]
		}
	default:
		for i, x := range buf {
			array[i*outer.stride] = x
		}
	}
}
