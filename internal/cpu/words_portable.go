//go:build !amd64 || portable

package cpu

import (
	"sync/atomic"
	"unsafe"
)

const hasPairs = false

func compareAndSwapPairs(_, _, _ *byte, _ int) int { return 0 }

// compareAndSwapShort works on a word of 1 or 2 bytes through the aligned 4 around it, whose others keep their values.
//
//go:nocheckptr
func compareAndSwapShort(p unsafe.Pointer, size int, old, value uint64) bool {
	within := uintptr(p) & 3
	shift := 8 * within
	mask := (uint32(1)<<(8*size) - 1) << shift
	for around := (*atomic.Uint32)(unsafe.Add(p, -int(within))); ; {
		all := around.Load()
		if (all^uint32(old)<<shift)&mask != 0 {
			return false
		}
		if around.CompareAndSwap(all, all&^mask|uint32(value)<<shift&mask) {
			return true
		}
	}
}
