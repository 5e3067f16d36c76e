//go:build !race && !portable

package cpu

import "unsafe"

// CopyPastCache is copy that writes straight to memory, if dst starts on a cache line. The slices must not overlap.
func CopyPastCache(dst, src []byte) int {
	n := min(len(dst), len(src))
	lines := n &^ (LineSize - 1)
	if lines == 0 || uintptr(unsafe.Pointer(&dst[0]))%LineSize != 0 {
		return copy(dst, src)
	}
	streamLines(&dst[0], &src[0], lines)
	return lines + copy(dst[lines:], src[lines:])
}

//go:noescape
func streamLines(dst, src *byte, n int)
