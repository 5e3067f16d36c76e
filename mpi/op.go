package mpi

import "github.com/gorun-mpi/gorun/internal/kernel"

// An Op sets dst[i] = a[i] ∘ b[i], where a comes from lower ranks than b. dst may be a or b.
// It must be associative and need not be commutative. A reduction may call it on any part of its buffers.
// It may run inside a Wait or Test for any collective of its communicator, so it must not wait for their caller.
// Every rank must pass the same Op. That is not checked: ranks that differ get wrong results and no error.
//
// [Sum], [Prod], [Min], [Max], [And], [Or], [Xor], [MinLoc] and [MaxLoc] are generic functions of this shape,
// so they are passed bare: mpi.Sum. They take named types too, and follow the underlying type. They give the
// same bits on every processor: to that end, each NaN from Sum, Prod, Min or Max has the bits of math.NaN(),
// whatever went in. Like copy, they stop at the end of the shortest slice.
type Op[T any] func(dst, a, b []T)

// Combine makes an [Op] from a function of two elements. Combine(nil) is nil.
func Combine[T any](f func(a, b T) T) Op[T] {
	if f == nil {
		return nil
	}
	return func(dst, a, b []T) {
		for i := range min(len(dst), len(a), len(b)) {
			dst[i] = f(a[i], b[i])
		}
	}
}

// Integer is any integer type.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
}

// Real is what [Min], [Max], [MinLoc] and [MaxLoc] take: any integer or floating-point type.
type Real interface {
	Integer | ~float32 | ~float64
}

// Number is what [Sum] and [Prod] take: any integer, floating-point or complex type.
type Number interface {
	Real | ~complex64 | ~complex128
}

// Bitwise is what [And], [Or] and [Xor] take: any integer or boolean type.
type Bitwise interface {
	Integer | ~bool
}

// Sum adds integers, floats or complex numbers. Integers wrap.
func Sum[T Number](dst, a, b []T) { kernel.Sum(dst, a, b) }

// Prod multiplies integers, floats or complex numbers. Integers wrap.
func Prod[T Number](dst, a, b []T) { kernel.Prod(dst, a, b) }

// Min takes the smaller of two integers or floats. As in Go's min, a NaN wins and −0 is below +0.
func Min[T Real](dst, a, b []T) { kernel.Min(dst, a, b) }

// Max takes the larger of two integers or floats. As in Go's max, a NaN wins and +0 is above −0.
func Max[T Real](dst, a, b []T) { kernel.Max(dst, a, b) }

// And is bitwise on integers, and logical on bools.
func And[T Bitwise](dst, a, b []T) { kernel.And(dst, a, b) }

// Or is bitwise on integers, and logical on bools.
func Or[T Bitwise](dst, a, b []T) { kernel.Or(dst, a, b) }

// Xor is bitwise on integers, and logical on bools.
func Xor[T Bitwise](dst, a, b []T) { kernel.Xor(dst, a, b) }

// A Loc is an integer or a float and where it was found, for [MinLoc] and [MaxLoc].
type Loc[T Real] struct {
	Value T
	Index int // a rank, a cell: whatever the program likes
}

// MinLoc keeps the pair with the smaller Value. A NaN wins over any number, so the result tells where it is.
// A tie goes to the lower Index; two NaNs tie, and so do −0 and +0.
func MinLoc[T Real](dst, a, b []Loc[T]) {
	for i := range min(len(dst), len(a), len(b)) {
		dst[i] = winner(a[i], b[i], a[i].Value < b[i].Value, b[i].Value < a[i].Value)
	}
}

// MaxLoc keeps the pair with the larger Value. NaNs and ties go as in [MinLoc].
func MaxLoc[T Real](dst, a, b []Loc[T]) {
	for i := range min(len(dst), len(a), len(b)) {
		dst[i] = winner(a[i], b[i], a[i].Value > b[i].Value, b[i].Value > a[i].Value)
	}
}

// winner picks a pair, given how their values compare.
func winner[T Real](a, b Loc[T], aWins, bWins bool) Loc[T] {
	if !aWins && !bWins {
		aWins, bWins = kernel.IsNaN(a.Value), kernel.IsNaN(b.Value)
	}
	if aWins == bWins {
		bWins = b.Index < a.Index
	}
	if bWins {
		return b
	}
	return a
}
