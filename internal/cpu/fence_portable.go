//go:build !(amd64 || arm64) || portable

package cpu

import "sync/atomic"

// AcquireFence keeps later loads and stores behind earlier plain loads.
func AcquireFence() { FullFence() }

// FullFence keeps later loads and stores behind all earlier ones. The write waits
// for what came before, the read for the write, and what follows for the read.
func FullFence() {
	var own atomic.Int32
	own.Add(1)
	own.Load()
}
