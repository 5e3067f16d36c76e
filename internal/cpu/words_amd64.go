//go:build !portable

package cpu

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

var hasPairs = cpu.X86.HasCX16

// compareAndSwapPairs is [CompareAndSwapWords] for a positive multiple of 16 bytes, aligned to 16.
//
//go:noescape
func compareAndSwapPairs(shared, old, values *byte, size int) (done int)

// compareAndSwapShort takes a word of 1 or 2 bytes.
//
//go:noescape
func compareAndSwapShort(p unsafe.Pointer, size int, old, value uint64) bool
