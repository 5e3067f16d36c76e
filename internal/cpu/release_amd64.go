//go:build !race && !portable

package cpu

import (
	"sync/atomic"
	"unsafe"
)

// StoreRelease stores a value after all earlier loads and stores. Unlike the atomic
// Store it is no fence: it costs nothing, and does not wait for earlier stores to
// lines that another core holds. On amd64 every store is like that.
func StoreRelease(p *atomic.Int64, value int64) { *(*int64)(unsafe.Pointer(p)) = value }

// Publish is StoreRelease for a flag that another core polls, in a line that was just written. The
// atomic Store would wait for the earlier stores, and the poller take the line back in between.
func Publish(p *atomic.Uint64, value uint64) { *(*uint64)(unsafe.Pointer(p)) = value }

// Fence keeps later atomic loads behind an earlier Publish.
func Fence() { FullFence() }
