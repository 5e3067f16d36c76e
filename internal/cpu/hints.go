//go:build (amd64 || arm64) && !portable

package cpu

// Pause tells the processor that the caller is spinning.
func Pause()

// PrefetchForWrite starts taking ownership of the cache line at p, so that a later store does not stall.
//
//go:noescape
func PrefetchForWrite(p *byte)

// PrefetchLinesForWrite is [PrefetchForWrite] of n lines, which is 1 or more.
//
//go:noescape
func PrefetchLinesForWrite(p *byte, n int)

// PrefetchLines starts fetching n lines from p on, which is 1 or more, so that later loads do not stall.
//
//go:noescape
func PrefetchLines(p *byte, n int)
