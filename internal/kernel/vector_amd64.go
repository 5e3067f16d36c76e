//go:build !portable

package kernel

import (
	"reflect"
	"unsafe"

	"golang.org/x/sys/cpu"
)

const (
	vectorBytes = 32
	// Assembly cannot be preempted, so a long slice goes in steps, and holds up no garbage collection.
	stepBytes = 256 << 10
	// columns is the width of the table of loops. See column.
	columns = 10
)

// column gives each kind of element its place in a row of the table of loops.
var column = [...]uint8{
	reflect.Int8: 0, reflect.Int16: 1, reflect.Int32: 2, reflect.Int64: 3, reflect.Int: 3,
	reflect.Uint8: 4, reflect.Uint16: 5, reflect.Uint32: 6, reflect.Uint64: 7, reflect.Uint: 7, reflect.Uintptr: 7,
	reflect.Float32: 8, reflect.Float64: 9,
}

// vector combines the whole vectors among the first n elements, and returns how many elements that was.
func vector[T any](op operation, dst, a, b []T, n int) int {
	if n < vectorBytes/int(unsafe.Sizeof(dst[0])) {
		return 0 // inlined: a short slice pays for no call
	}
	return vectorLong(op, dst, a, b, n)
}

func vectorLong[T any](op operation, dst, a, b []T, n int) int {
	if !cpu.X86.HasAVX2 {
		return 0
	}
	size := int(unsafe.Sizeof(dst[0]))
	loop := int(op)*columns + int(column[kindOf[T]()])
	n -= n % (vectorBytes / size)
	for i := 0; i < n; i += stepBytes / size {
		step(loop, unsafe.Pointer(&dst[i]), unsafe.Pointer(&a[i]), unsafe.Pointer(&b[i]), min((n-i)*size, stepBytes))
	}
	return n
}

// step is there for its prologue, where the scheduler can take the goroutine.
//
//go:noinline
func step(loop int, dst, a, b unsafe.Pointer, bytes int) { avx2(loop, dst, a, b, bytes) }

// avx2 runs one loop of the table over a positive multiple of vectorBytes.
// The table is in assembly because a call through a Go func value would move the slices to the heap.
//
//go:noescape
func avx2(loop int, dst, a, b unsafe.Pointer, bytes int)
