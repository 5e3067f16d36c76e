//go:build !amd64 || race || portable

package cpu

import "sync/atomic"

// StoreRelease stores a value after all earlier loads and stores.
func StoreRelease(p *atomic.Int64, value int64) { p.Store(value) }

// Publish is StoreRelease for a flag that another core polls.
func Publish(p *atomic.Uint64, value uint64) { p.Store(value) }

// Fence keeps later atomic loads behind an earlier Publish, as an atomic store does by itself.
func Fence() {}
