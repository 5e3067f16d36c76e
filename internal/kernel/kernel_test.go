package kernel

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// awkward lists, by width, the bits where implementations part ways: zeros, the ends of the integer ranges,
// infinities, subnormals, and quiet and signalling NaNs of both signs.
var awkward = map[int][]uint64{
	1: {0, 1, 0x7f, 0x80, 0xff},
	2: {0, 1, 0x7fff, 0x8000, 0xffff},
	4: {0, 1, 1 << 31, 1<<31 - 1, 1<<32 - 1, 0x3f800000, 0x7f7fffff, 0x7f800000, 0xff800000, 0x7f800001, 0xffc00123},
	8: {0, 1, 1 << 63, 1<<63 - 1, 1<<64 - 1, 0x3ff << 52, 0x7ff<<52 - 1, 0x7ff << 52, 0xfff << 52, 0x7ff<<52 | 1, 0xfff8<<48 | 0x123},
}

// random returns elements of which half are awkward.
func random[T any](rng *rand.Rand, n int) []T {
	s := make([]T, n)
	width := len(view[byte](make([]T, 1)))
	for element := range slices.Chunk(view[byte](s), width) {
		bits := rng.Uint64()
		if choices := awkward[width]; rng.IntN(2) == 0 {
			bits = choices[rng.IntN(len(choices))]
		}
		for i := range element {
			element[i] = byte(bits >> (8 * i))
		}
	}
	return s
}

// check holds a kernel to Go's own operator, bit for bit, at any length, alignment and aliasing.
// Long slices take the vector path and their tails the portable one, so the two agree with each other too.
func check[T Real](t *testing.T, name string, kernel func(dst, a, b []T), operator func(a, b T) T) {
	t.Helper()
	rng := rand.New(rand.NewPCG(1, 2))
	for n := range 100 {
		const margin = 40
		buffers := [][]T{random[T](rng, n+2*margin), random[T](rng, n+2*margin), random[T](rng, n+2*margin)}
		starts := []int{rng.IntN(margin), rng.IntN(margin), rng.IntN(margin)}
		a, b, out := buffers[0][starts[0]:], buffers[1][starts[1]:], n%3
		want := slices.Clone(buffers[out])
		for i := range n {
			x := operator(a[i], b[i])
			if math.IsNaN(float64(x)) {
				x = T(math.NaN())
			}
			want[starts[out]+i] = x
		}

		// Any one of the three may be the shortest.
		args := [][]T{buffers[out][starts[out]:], a, b}
		short := rng.IntN(3)
		args[short] = args[short][:n]
		kernel(args[0], args[1], args[2])
		require.Equal(t, view[byte](want), view[byte](buffers[out]), "%s of %d %T", name, n, want[0])
	}
}

func checkReal[T Real](t *testing.T) {
	check(t, "Sum", Sum, func(a, b T) T { return a + b })
	check(t, "Prod", Prod, func(a, b T) T { return a * b })
	check(t, "Min", Min, func(a, b T) T { return min(a, b) })
	check(t, "Max", Max, func(a, b T) T { return max(a, b) })
}

func checkInteger[T Integer](t *testing.T) {
	checkReal[T](t)
	check(t, "And", And, func(a, b T) T { return a & b })
	check(t, "Or", Or, func(a, b T) T { return a | b })
	check(t, "Xor", Xor, func(a, b T) T { return a ^ b })
}

func TestKernelsMatchGoOperatorsBitForBit(t *testing.T) {
	type kelvin float32
	type id uint64
	for _, checkType := range []func(*testing.T){
		checkInteger[int8], checkInteger[int16], checkInteger[int32], checkInteger[int64], checkInteger[int],
		checkInteger[uint8], checkInteger[uint16], checkInteger[uint32], checkInteger[uint64], checkInteger[uint],
		checkInteger[uintptr], checkInteger[id], checkReal[float32], checkReal[float64], checkReal[kelvin],
	} {
		checkType(t)
	}
}

// checkPosition compares one long call, which takes several steps of the vector path, with calls too short for it.
func checkPosition[T Real](t *testing.T, n int) {
	rng := rand.New(rand.NewPCG(3, 4))
	a, b, whole, single := random[T](rng, n), random[T](rng, n), make([]T, n), make([]T, n)
	for name, kernel := range map[string]func(dst, a, b []T){"Sum": Sum[T], "Prod": Prod[T], "Min": Min[T], "Max": Max[T]} {
		kernel(whole, a, b)
		for i := range n {
			kernel(single[i:i+1], a[i:], b[i:])
		}
		assert.True(t, bytes.Equal(view[byte](whole), view[byte](single)), "%s of %T", name, a[0])
	}
}

func TestResultDoesNotDependOnPosition(t *testing.T) {
	checkPosition[float32](t, 70_001)
	checkPosition[float64](t, 70_001)
}

func TestBitwiseKernelsAreLogicalOnBools(t *testing.T) {
	a := slices.Repeat([]bool{false, false, true, true}, 11)
	b := slices.Repeat([]bool{false, true, false, true}, 11)
	got := make([]bool, len(a))
	And(got, a, b)
	assert.Equal(t, slices.Repeat([]bool{false, false, false, true}, 11), got)
	Or(got, a, b)
	assert.Equal(t, slices.Repeat([]bool{false, true, true, true}, 11), got)
	Xor(got, a, b)
	assert.Equal(t, slices.Repeat([]bool{false, true, true, false}, 11), got)
}

func checkComplex[T ~complex64 | ~complex128](t *testing.T) {
	a, b := slices.Repeat([]T{1 + 2i}, 9), slices.Repeat([]T{3 - 5i}, 9)
	Sum(a, a, b)
	assert.Equal(t, slices.Repeat([]T{4 - 3i}, 9), a)
	Prod(b, a, b)
	assert.Equal(t, slices.Repeat([]T{-3 - 29i}, 9), b)
}

func TestComplexNumbersAddAndMultiply(t *testing.T) {
	type phasor complex128
	checkComplex[complex64](t)
	checkComplex[phasor](t)
}

func TestComplexProductIsNotFusedAndHasTheOneNaN(t *testing.T) {
	const x = 1 + 0x1p-30 // x·x is inexact, so a fused x·x − x·x is not zero
	z := []complex128{complex(x, x), complex(math.Inf(1), 0)}
	Prod(z, z, z)
	assert.Equal(t, view[uint64]([]float64{0, 2 + 0x1p-28, math.Inf(1), math.NaN()}), view[uint64](z))
}

func TestKernelsLeaveSlicesOnTheStack(t *testing.T) {
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		var x [9]float64
		var flags [41]bool
		Sum(x[:], x[:], x[:])
		Max(x[:1], x[:], x[:])
		Or(flags[:], flags[:], flags[:])
	}))
}

func benchmark[T Real](b *testing.B, name string, kernel func(dst, a, b []T)) {
	for _, n := range []int{1, 1 << 10, 1 << 22} {
		b.Run(fmt.Sprintf("%s/%T/%d", name, T(0), n), func(b *testing.B) {
			x, y := slices.Repeat([]T{1}, n), slices.Repeat([]T{1}, n)
			b.SetBytes(int64(len(view[byte](x))))
			for b.Loop() {
				kernel(x, x, y)
			}
		})
	}
}

func BenchmarkKernels(b *testing.B) {
	benchmark[float64](b, "Sum", Sum)
	benchmark[float32](b, "Max", Max)
	benchmark[int64](b, "Prod", Prod)
	benchmark[uint32](b, "Xor", Xor)
}
