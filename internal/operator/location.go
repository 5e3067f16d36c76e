package operator

import (
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/kernel"
	"github.com/gorun-mpi/gorun/internal/typemap"
)

// A comparison takes the numbers at the front of two slices. Their order is −1, 0 or 1, and is 0 if either is a NaN.
type comparison func(a, b []byte) (order int, aIsNaN, bIsNaN bool)

func compare[T kernel.Real](a, b []byte) (order int, aIsNaN, bIsNaN bool) {
	return compareValues(elem.Slice[T](a)[0], elem.Slice[T](b)[0])
}

func compareValues[T kernel.Real](x, y T) (order int, xIsNaN, yIsNaN bool) {
	return int(bit(x > y)) - int(bit(x < y)), kernel.IsNaN(x), kernel.IsNaN(y)
}

// location returns MinLoc or MaxLoc, if both halves of the pair have an order.
// As in package mpi, a NaN wins over any number, and a tie goes to the lower index.
func location(kind Kind, pair typemap.Element) elem.Op {
	values, indices := table[pair.Value].compare, table[pair.Index].compare
	if values == nil || indices == nil {
		return elem.Op{}
	}
	unit, index, losing := pair.Size(), pair.Value.Size(), 1
	if kind == MaxLoc {
		losing = -1
	}
	return ofBytes(unit, func(dst, a, b []byte) {
		for i := 0; i < len(dst); i += unit {
			order, aIsNaN, bIsNaN := values(a[i:], b[i:])
			bWins := order == losing || bIsNaN
			if order == 0 && aIsNaN == bIsNaN {
				order, _, _ = indices(a[i+index:], b[i+index:])
				bWins = order > 0
			}
			if bWins {
				copy(dst[i:i+unit], b[i:])
			} else {
				copy(dst[i:i+unit], a[i:])
			}
		}
	})
}
