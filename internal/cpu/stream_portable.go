//go:build !amd64 || race || portable

package cpu

// CopyPastCache is copy that writes straight to memory, where this package can.
func CopyPastCache(dst, src []byte) int { return copy(dst, src) }
