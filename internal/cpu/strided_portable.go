//go:build !amd64 || race || portable

package cpu

import "unsafe"

// GatherWords packs the first of n words of 8 bytes that lie stride bytes apart. It returns how many, and leaves the rest to the caller.
func GatherWords(_, _ unsafe.Pointer, _, _ int) int { return 0 }

// ScatterWords is [GatherWords] in the other direction.
func ScatterWords(_, _ unsafe.Pointer, _, _ int) int { return 0 }
