package mpi

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// A Block is a part of an array that is held in a flat slice. It stands in for MPI's vector, subarray and
// indexed datatypes. For a rectangular part of a row-major array, start from [Array], and narrow it with
// [Block.Slice] or [Block.Face]. For any other part there is [Pick]. Give it to [SendBlock] and its kin, or to
// [Pack] and [Unpack]. A mistake in building a Block comes from those as [ErrArgument].
type Block struct {
	axes   [datatype.MaxDims]datatype.Axis
	dims   int
	offset int // of the block's first element
	count  int // elements in the block
	whole  int // elements in the array
	// picked is set in a Pick, which has nothing else but its count.
	picked *datatype.Indices
	err    error
}

// Array returns the whole of an array of up to 16 dimensions, whose last index varies fastest.
func Array(shape ...int) Block {
	if len(shape) > datatype.MaxDims {
		return Block{err: fmt.Errorf("the Array has %d dimensions, and the limit is %d", len(shape), datatype.MaxDims)}
	}
	b := Block{dims: len(shape), count: 1}
	for dim := len(shape) - 1; dim >= 0; dim-- {
		size := shape[dim]
		if size < 0 || size > 0 && b.count > math.MaxInt/size {
			// Formatting a copy keeps the caller's shape off the heap.
			return Block{err: fmt.Errorf("no Array can have the shape %v", append([]int(nil), shape...))}
		}
		b.axes[dim] = datatype.Axis{Count: size, Stride: b.count}
		b.count *= size
	}
	for dim := 0; b.count == 0 && dim < len(shape); dim++ {
		b.axes[dim].Stride = shape[dim] // an empty array needs no strides, and nothing else would tell a file its shape
	}
	b.whole = b.count
	return b
}

// Pick returns these elements of a flat array, in this order, such as the boundary of a mesh. It fits any array
// that has them all. It copies and checks the indices, so make it once and use it for many messages.
//
// An index may repeat in a block that is sent, but not in one that is written. A Pick has no dimensions to narrow,
// and is no place in a file.
func Pick(indices ...int) Block {
	if i := slices.IndexFunc(indices, func(index int) bool { return index < 0 }); i >= 0 {
		return Block{err: fmt.Errorf("the Pick has the negative index %d, at position %d", indices[i], i)}
	}
	return Block{count: len(indices), picked: datatype.NewIndices(indices)}
}

// Slice narrows one dimension as a slice expression would: from is included, to is not, and both count
// from the start of b.
func (b Block) Slice(dim, from, to int) Block {
	switch {
	case b.err != nil:
		return b
	case b.picked != nil:
		return Block{err: errors.New("a Pick has no dimensions for Slice or Face; pick fewer indices instead")}
	case dim < 0 || dim >= b.dims:
		return Block{err: fmt.Errorf("a block of shape %v has no dimension %d", b.shape(), dim)}
	case from < 0 || from > to || to > b.axes[dim].Count:
		return Block{err: fmt.Errorf("a block of shape %v has no [%d:%d] in dimension %d", b.shape(), from, to, dim)}
	}
	narrowed := &b.axes[dim]
	if b.count > 0 {
		b.count = b.count / narrowed.Count * (to - from)
	}
	b.offset += from * narrowed.Stride
	narrowed.Count = to - from
	return b
}

// Face is the layer at one index of a dimension: Slice(dim, index, index+1).
func (b Block) Face(dim, index int) Block { return b.Slice(dim, index, index+1) }

// Len returns the number of elements in b, or 0 if there was a mistake in building it.
func (b Block) Len() int { return b.count }

func (b *Block) shape() []int {
	if b.picked != nil {
		return []int{b.count}
	}
	shape := make([]int, b.dims)
	for dim := range shape {
		shape[dim] = b.axes[dim].Count
	}
	return shape
}

// fits checks that b is a sound part of an array of this length.
func (b *Block) fits(length int) error {
	switch {
	case b.picked != nil:
		if largest := b.picked.Largest(); largest >= length {
			return fmt.Errorf("the array has %d elements, but the Pick has the index %d", length, largest)
		}
	case b.err == nil && length != b.whole:
		return fmt.Errorf("the array has %d elements, but the block was cut from an Array of %d", length, b.whole)
	}
	return b.err
}

// fitsForWriting is fits for a block that is to be written.
func (b *Block) fitsForWriting(length int) error {
	if b.picked != nil {
		if index, found := b.picked.Repeated(); found {
			return fmt.Errorf("the Pick has the index %d more than once, so it cannot be written", index)
		}
	}
	return b.fits(length)
}

// locate says where b lies in the memory of an array that it fits, whose elements have unit bytes.
func (b *Block) locate(into *core.Block, memory []byte, kind elem.Type, unit int) {
	into.Memory, into.Type, into.Count, into.Unit = memory, kind, b.count, unit
	b.layOut(&into.Layout, unit)
}

func (b *Block) layOut(into *datatype.Layout, unit int) {
	switch {
	case b.count == 0: // the zero Block has no axes, which would mean one element
		*into = datatype.Layout{}
	case b.picked != nil:
		into.SetIndexed(unit, b.picked)
	default:
		into.SetStrided(unit, b.offset, b.axes[:b.dims])
	}
}

// span counts the elements from b's first to its last.
func (b *Block) span() int {
	span := 1
	for _, axis := range b.axes[:b.dims] {
		span += (axis.Count - 1) * axis.Stride
	}
	return span
}

// transfer copies between a block of array and buf, which holds b.Len() elements.
func transfer[T any](way datatype.Direction, buf, array []T, b *Block) {
	const worthALayout = 64
	switch {
	case b.count == 0:
	case b.picked != nil && !elem.Of[T]().Valid():
		for start, count := range b.picked.Runs {
			datatype.CopyRun(way, buf[:count], array[start:])
			buf = buf[count:]
		}
	case b.picked != nil:
		transferBytes(way, elem.Bytes(buf), elem.Bytes(array), b, elem.Size[T]())
	case b.count == b.span():
		datatype.CopyRun(way, buf, array[b.offset:])
	case b.count < worthALayout || !elem.Of[T]().Valid(): // the collector must see pointers move
		assign(way, buf, array[b.offset:], b.axes[:b.dims])
	default:
		transferBytes(way, elem.Bytes(buf), elem.Bytes(array), b, elem.Size[T]())
	}
}

func transferBytes(way datatype.Direction, buf, array []byte, b *Block, unit int) {
	var layout datatype.Layout
	b.layOut(&layout, unit)
	cursor := layout.Over(array)
	cursor.Transfer(way, buf)
}

// assign is transfer, one element at a time.
func assign[T any](way datatype.Direction, buf, array []T, axes []datatype.Axis) {
	switch count, stride := axes[0].Count, axes[0].Stride; {
	case count < len(buf):
		for i, part := 0, len(buf)/count; i < count; i++ {
			assign(way, buf[i*part:][:part], array[i*stride:], axes[1:])
		}
	case way == datatype.Packing:
		for i := range buf {
			buf[i] = array[i*stride]
		}
	default:
		for i, x := range buf {
			array[i*stride] = x
		}
	}
}
