package typemap

import "slices"

// A Range is some of an array's indices along one dimension: blocks of Length that begin Period apart, from Start on.
// The last is cut short where the dimension ends. There is at most one block if Period is 0.
type Range struct {
	Size                  int // of the whole dimension
	Start, Length, Period int
}

// Cyclic returns the range that one of some processes gets, if blocks of a length are dealt to them in turn.
func Cyclic(size, length, processes, process int) Range {
	r := Range{Size: size, Start: size, Length: length}
	if length > 0 && process <= size/length {
		r.Start = process * length
	}
	if length > 0 && processes <= size/length {
		r.Period = processes * length
	}
	return r
}

// Subarray returns the items of an array whose indices are in the ranges, with the extent of the whole array.
// The last dimension varies fastest. It serves for distributed arrays too.
func Subarray(ranges []Range, old *Type) (t *Type, err error) {
	t = old
	for _, r := range slices.Backward(ranges) {
		if t, err = r.of(t); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (r Range) of(old *Type) (*Type, error) {
	var a arithmetic
	extent := a.times(r.Size, old.extent) // no displacement below is larger
	if a.overflowed {
		return nil, ErrTooLarge
	}
	start := min(r.Start, r.Size)
	blocks := make([]Block, 0, 2)
	if spare := r.Size - start - r.Length; r.Period > 0 && spare >= r.Period {
		whole, err := Vector(spare/r.Period+1, r.Length, r.Period*old.extent, old)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, Block{start * old.extent, 1, whole})
		start += spare / r.Period * r.Period // that of the last whole block
	} else {
		blocks = append(blocks, Block{start * old.extent, min(r.Length, r.Size-start), old})
	}
	if r.Period > 0 && r.Size-start > r.Period {
		start += r.Period
		blocks = append(blocks, Block{start * old.extent, r.Size - start, old})
	}
	t, err := Struct(blocks)
	if err != nil {
		return nil, err
	}
	return Resized(t, 0, extent)
}
