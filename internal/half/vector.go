//go:build (amd64 || arm64) && !portable

package half

import (
	"runtime"

	"golang.org/x/sys/cpu"
)

// Every arm64 has the instructions.
var hasVectors = runtime.GOARCH == "arm64" || cpu.X86.HasAVX2 && cpu.X86.HasF16C

const (
	// lanes is how many elements a turn of each loop takes.
	lanes = 8
	// Assembly cannot be preempted, so a long slice goes in steps, and holds up no garbage collection.
	stepLength = 64 << 10
)

// inSteps hands the whole vectors among n elements to step, and returns how many elements that was.
//
//go:noinline
func inSteps(n int, step func(start, length int)) int {
	if !hasVectors {
		return 0
	}
	n -= n % lanes
	for i := 0; i < n; i += stepLength {
		step(i, min(n-i, stepLength))
	}
	return n
}

// These three take slices of one length.

func (f Format) widenVectors(dst []float32, src []uint16) int {
	return inSteps(len(dst), func(i, n int) {
		if f == FormatBFloat16 {
			widenBFloat16(&dst[i], &src[i], n)
		} else {
			widenFloat16(&dst[i], &src[i], n)
		}
	})
}

func (f Format) narrowVectors(dst []uint16, src []float32) int {
	return inSteps(len(dst), func(i, n int) {
		if f == FormatBFloat16 {
			narrowBFloat16(&dst[i], &src[i], n)
		} else {
			narrowFloat16(&dst[i], &src[i], n)
		}
	})
}

func (f Format) addVectors(dst []float32, a, b []uint16) int {
	return inSteps(len(dst), func(i, n int) {
		if f == FormatBFloat16 {
			addBFloat16(&dst[i], &a[i], &b[i], n)
		} else {
			addFloat16(&dst[i], &a[i], &b[i], n)
		}
	})
}

// In each of these, n is a positive multiple of lanes.

//go:noescape
func widenFloat16(dst *float32, src *uint16, n int)

//go:noescape
func widenBFloat16(dst *float32, src *uint16, n int)

//go:noescape
func narrowFloat16(dst *uint16, src *float32, n int)

//go:noescape
func narrowBFloat16(dst *uint16, src *float32, n int)

//go:noescape
func addFloat16(dst *float32, a, b *uint16, n int)

//go:noescape
func addBFloat16(dst *float32, a, b *uint16, n int)
