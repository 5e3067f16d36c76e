// Package kernel holds the loops of the built-in reductions: dst[i] = a[i] ∘ b[i].
//
// Each function hands the whole vectors at the front of its slices to the processor's vector unit, if there
// is code for it, and does the rest in Go. Where that border falls depends on the machine and on how a
// collective cut up its buffer, so it must not show in the result. IEEE 754 fixes every bit but for three
// things, and these rules fix those:
//
//   - A result that is not a number is math.NaN(), whatever went in. Processors differ on which operand's
//     payload survives and on the sign of ∞ − ∞, and the compiler is free to swap operands.
//   - In Min and Max a NaN wins, and −0 is below +0.
//   - A complex product is never fused into a multiply-add.
//
// dst may be a or b, but must not overlap them otherwise. Like copy, a function stops at the end of the
// shortest slice.
package kernel

import (
	"reflect"
)

// Integer is any integer type.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
}

// Real is any integer or floating-point type.
type Real interface{ Integer | ~float32 | ~float64 }

// Number is any integer, floating-point or complex type.
type Number interface {
	Real | ~complex64 | ~complex128
}

// Bits is any integer or boolean type.
type Bits interface{ Integer | ~bool }

// An operation is a row in the table of vector loops.
type operation int

const (
	opSum operation = iota
	opProd
	opMin
	opMax
	opAnd
	opOr
	opXor
)

// Sum adds.
func Sum[T Number](dst, a, b []T) {
	switch kindOf[T]() {
	case reflect.Complex64:
		Sum(view[float32](dst), view[float32](a), view[float32](b))
	case reflect.Complex128:
		Sum(view[float64](dst), view[float64](a), view[float64](b))
	default:
		n := min(len(dst), len(a), len(b))
		for i := vector(opSum, dst, a, b, n); i < n; i++ {
			dst[i] = canonical(a[i] + b[i])
		}
	}
}

// Prod multiplies.
func Prod[T Number](dst, a, b []T) {
	switch kindOf[T]() {
	case reflect.Complex64:
		prodComplex(view[[2]float32](dst), view[[2]float32](a), view[[2]float32](b))
	case reflect.Complex128:
		prodComplex(view[[2]float64](dst), view[[2]float64](a), view[[2]float64](b))
	default:
		n := min(len(dst), len(a), len(b))
		for i := vector(opProd, dst, a, b, n); i < n; i++ {
			dst[i] = canonical(a[i] * b[i])
		}
	}
}

// prodComplex works in float64, as Go's own product does. The conversion around each term forbids fusing.
func prodComplex[F float32 | float64](dst, a, b [][2]F) {
	for i := range min(len(dst), len(a), len(b)) {
		ar, ai, br, bi := float64(a[i][0]), float64(a[i][1]), float64(b[i][0]), float64(b[i][1])
		dst[i][0] = canonical(F(float64(ar*br) - float64(ai*bi)))
		dst[i][1] = canonical(F(float64(ar*bi) + float64(ai*br)))
	}
}

// Min takes the smaller.
func Min[T Real](dst, a, b []T) {
	n := min(len(dst), len(a), len(b))
	for i := vector(opMin, dst, a, b, n); i < n; i++ {
		dst[i] = canonical(min(a[i], b[i]))
	}
}

// Max takes the larger.
func Max[T Real](dst, a, b []T) {
	n := min(len(dst), len(a), len(b))
	for i := vector(opMax, dst, a, b, n); i < n; i++ {
		dst[i] = canonical(max(a[i], b[i]))
	}
}

// IsNaN reports whether x is not a number.
func IsNaN[T Number](x T) bool { return x != x } //nolint:gocritic // true of NaN alone

// canonical replaces any NaN by the one NaN. For integers it compiles to nothing. T is not complex.
func canonical[T Number](x T) T {
	if IsNaN(x) {
		return nan[T]()
	}
	return x
}

// The bits of math.NaN() and float32(math.NaN()).
const (
	nan64 = 0x7ff8_0000_0000_0001
	nan32 = 0x7fc0_0000
)

func kindOf[T any]() reflect.Kind { return reflect.TypeFor[T]().Kind() }
