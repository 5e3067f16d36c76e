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

// Publish is the atomic Store, for a flag that another core polls, in a line that was
// just written. The atomic one waits for the earlier stores before it takes the line, and
// the poller takes the line back in between. So this stores first, and fences elsewhere.
func Publish(p *atomic.Uint64, value uint64) {
	*(*uint64)(unsafe.Pointer(p)) = value
	var fence atomic.Int32
	fence.Add(1)
}
