package operator

import (
	"cmp"
	"math/bits"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/extended"
	"github.com/gorun-mpi/gorun/internal/half"
	"github.com/gorun-mpi/gorun/internal/kernel"
)

// These are the numbers that Go has no type for. They follow package kernel's rules for NaNs and zeros.

type int128 struct {
	low  uint64
	high int64
}

func (x int128) compare(y int128) int {
	return cmp.Or(cmp.Compare(x.high, y.high), cmp.Compare(x.low, y.low))
}

func integer128() (r row) {
	r.ops[Sum] = each(func(x, y int128) int128 {
		low, carry := bits.Add64(x.low, y.low, 0)
		return int128{low, x.high + y.high + int64(carry)}
	})
	r.ops[Prod] = each(func(x, y int128) int128 {
		high, low := bits.Mul64(x.low, y.low)
		return int128{low, int64(high) + x.high*int64(y.low) + int64(x.low)*y.high}
	})
	r.ops[Min] = each(func(x, y int128) int128 { return [...]int128{x, y}[bit(x.compare(y) > 0)] })
	r.ops[Max] = each(func(x, y int128) int128 { return [...]int128{x, y}[bit(x.compare(y) < 0)] })
	r.ops[BitAnd], r.ops[BitOr], r.ops[BitXor] = ofBytes(16, kernel.And[byte]), ofBytes(16, kernel.Or[byte]), ofBytes(16, kernel.Xor[byte])
	r.compare = func(a, b []byte) (int, bool, bool) {
		return elem.Slice[int128](a)[0].compare(elem.Slice[int128](b)[0]), false, false
	}
	return withLogical(r, int128{low: 1})
}

// widened applies an operation on a T, which is one float32 or two, to as many 16-bit numbers. A float32 has over
// twice their precision, so a sum or product that is rounded twice is still the nearest.
func widened[T float32 | complex64](format half.Format, op func(dst, a, b []T)) elem.Op {
	return ofBytes(elem.Size[T]()/2, func(dst, a, b []byte) {
		const batch = 1024
		out, left, right := elem.Slice[uint16](dst), elem.Slice[uint16](a), elem.Slice[uint16](b)
		wide := make([]float32, 2*min(len(out), batch))
		for i := 0; i < len(out); i += batch {
			n := min(len(out)-i, batch)
			x, y := wide[:n], wide[n:2*n]
			format.Widen(x, left[i:])
			format.Widen(y, right[i:])
			result := elem.Slice[T](elem.Bytes(x))
			op(result, result, elem.Slice[T](elem.Bytes(y)))
			format.Narrow(out[i:], x)
		}
	})
}

func halfReal(format half.Format) (r row) {
	r.ops[Sum], r.ops[Prod] = widened(format, kernel.Sum[float32]), widened(format, kernel.Prod[float32])
	r.ops[Min], r.ops[Max] = widened(format, kernel.Min[float32]), widened(format, kernel.Max[float32])
	r.compare = func(a, b []byte) (int, bool, bool) {
		var wide [2]float32
		format.Widen(wide[:], []uint16{elem.Slice[uint16](a)[0], elem.Slice[uint16](b)[0]})
		return compareValues(wide[0], wide[1])
	}
	return r
}

func halfComplex() (r row) {
	r.ops[Sum], r.ops[Prod] = widened(half.FormatFloat16, kernel.Sum[complex64]), widened(half.FormatFloat16, kernel.Prod[complex64])
	return r
}

type extendedBytes = [extended.Size]byte

func extendedReal(format extended.Format) (r row) {
	lift := func(f func(x, y extended.Number) extended.Number) elem.Op {
		return each(func(a, b extendedBytes) (result extendedBytes) {
			format.Store(result[:], f(format.Load(a[:]), format.Load(b[:])))
			return result
		})
	}
	pick := func(losing int) elem.Op {
		return lift(func(x, y extended.Number) extended.Number {
			switch {
			case x == nil || y == nil:
				return nil
			case cmp.Or(x.Cmp(y), cmp.Compare(bit(y.Signbit()), bit(x.Signbit()))) == losing:
				return y
			default:
				return x
			}
		})
	}
	r.ops[Sum], r.ops[Prod], r.ops[Min], r.ops[Max] = lift(format.Add), lift(format.Mul), pick(1), pick(-1)
	r.compare = func(a, b []byte) (order int, aIsNaN, bIsNaN bool) {
		x, y := format.Load(a), format.Load(b)
		if x != nil && y != nil {
			order = x.Cmp(y)
		}
		return order, x == nil, y == nil
	}
	return r
}

func extendedComplex(f extended.Format) (r row) {
	lift := func(op func(ar, ai, br, bi extended.Number) (re, im extended.Number)) elem.Op {
		return each(func(a, b [2]extendedBytes) (result [2]extendedBytes) {
			re, im := op(f.Load(a[0][:]), f.Load(a[1][:]), f.Load(b[0][:]), f.Load(b[1][:]))
			f.Store(result[0][:], re)
			f.Store(result[1][:], im)
			return result
		})
	}
	r.ops[Sum] = lift(func(ar, ai, br, bi extended.Number) (re, im extended.Number) { return f.Add(ar, br), f.Add(ai, bi) })
	r.ops[Prod] = lift(func(ar, ai, br, bi extended.Number) (re, im extended.Number) {
		return f.Sub(f.Mul(ar, br), f.Mul(ai, bi)), f.Add(f.Mul(ar, bi), f.Mul(ai, br))
	})
	return r
}
