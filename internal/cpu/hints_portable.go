//go:build !(amd64 || arm64) || portable

package cpu

// Pause tells the processor that the caller is spinning.
func Pause() {}

// PrefetchForWrite starts taking ownership of the cache line at p, so that a later store does not stall.
func PrefetchForWrite(*byte) {}

// PrefetchLinesForWrite is [PrefetchForWrite] of n lines, which is 1 or more.
func PrefetchLinesForWrite(*byte, int) {}

// PrefetchLines starts fetching n lines from p on, which is 1 or more, so that later loads do not stall.
func PrefetchLines(*byte, int) {}
