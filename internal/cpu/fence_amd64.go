//go:build !portable

package cpu

import "sync/atomic"

// AcquireFence keeps later loads and stores behind earlier plain loads, as amd64 does by itself.
func AcquireFence() {}

// FullFence keeps later loads and stores behind all earlier ones, as any atomic write does on amd64.
func FullFence() {
	var own atomic.Int32
	own.Add(1)
}
