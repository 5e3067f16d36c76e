package main

// A workload's size is that of a gradient in float32. Its first and last elements are checked.

import (
	"unsafe"

	"github.com/gorun-mpi/gorun/mpi"
)

func gradient[T float32 | mpi.Half](x *bench, b []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(&b[0])), x.n/4)
}

func (x *bench) float32s(i int) {
	a, b, last := gradient[float32](x, x.out), gradient[float32](x, x.in), x.n/4-1
	a[0], a[last] = float32(i%64), float32(i%64)
	must(mpi.Allreduce(x.ctx, x.c, a, b, mpi.Sum))
	check(b[0] == float32(i%64*x.size) && b[last] == b[0])
}

// halves sums as many elements as float32s does.
func halves[T mpi.Half](x *bench) func(int) {
	return func(i int) {
		a, b, last := gradient[T](x, x.out), gradient[T](x, x.in), x.n/4-1
		var want [2]T
		mpi.ToHalf(want[:], []float32{float32(i % 64), float32(i % 64 * x.size)})
		a[0], a[last] = want[0], want[0]
		must(mpi.AllreduceHalf(x.ctx, x.c, a, b))
		check(b[0] == want[1] && b[last] == want[1])
	}
}
