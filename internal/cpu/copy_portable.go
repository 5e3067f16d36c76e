//go:build !amd64 || race || portable

package cpu

func copyLines(dst, src []byte) int     { return copy(dst, src) }
func copyPastCache(dst, src []byte) int { return copy(dst, src) }
