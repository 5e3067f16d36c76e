//go:build !race && !portable

package cpu

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// copyLines writes whole lines without reading them first, where the string instruction is fast.
func copyLines(dst, src []byte) int {
	n := min(len(dst), len(src))
	if n <= LineSize || !cpu.X86.HasERMS {
		return copy(dst, src)
	}
	// Some processors fall to a byte at a time if the two lie just apart within their pages.
	if apart := (address(dst) - address(src)) % 4096; apart != 0 && (apart < LineSize || apart > 4096-LineSize) {
		return copy(dst, src)
	}
	// Others are slow unless it starts at a line of dst.
	head := int(-address(dst) % LineSize)
	if head > 0 {
		*(*[LineSize]byte)(dst) = [LineSize]byte(src)
	}
	moveString(&dst[head], &src[head], n-head)
	return n
}

// worthTheStart is the length from which the string instruction fetches faster.
const worthTheStart = 6 << 10

// Fetch is copy from memory that another core has just written. It is inlined.
func Fetch(dst, src []byte) int {
	if len(src) < worthTheStart {
		return copy(dst, src)
	}
	return copyLines(dst, src)
}

// copyPastCache writes straight to memory, if dst starts on a cache line.
func copyPastCache(dst, src []byte) int {
	n := min(len(dst), len(src))
	lines := n &^ (LineSize - 1)
	if lines == 0 || address(dst)%LineSize != 0 {
		return copyLines(dst, src)
	}
	streamLines(&dst[0], &src[0], lines)
	return lines + copy(dst[lines:], src[lines:])
}

func address(b []byte) uintptr { return uintptr(unsafe.Pointer(&b[0])) }

//go:noescape
func moveString(dst, src *byte, n int)

//go:noescape
func streamLines(dst, src *byte, n int)
