//go:build !amd64 || race || portable

package cpu

// Fetch is copy from memory that another core has just written.
func Fetch(dst, src []byte) int { return copy(dst, src) }

func copyLines(dst, src []byte) int     { return copy(dst, src) }
func copyPastCache(dst, src []byte) int { return copy(dst, src) }
