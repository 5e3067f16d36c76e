package main

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// The conditions of a real Go program.
const (
	cancellable    = "context"    // every call gets a context that could end
	busyCollector  = "gc"         // a goroutine allocates without pause, over a live heap
	busyCores      = "compute"    // a goroutine computes on each of the rank's cores
	manyGoroutines = "goroutines" // 64 goroutines on each rank send and receive at once
	idleRanks      = "idle"       // all ranks but two are connected, and wait
)

var conditions = []string{cancellable, busyCollector, busyCores, manyGoroutines, idleRanks}

// talkers is how many goroutines run a test on each rank.
func (o options) talkers() int {
	if o.has(manyGoroutines) {
		return 64
	}
	return 1
}

// impose starts the conditions that lie in the background, and returns what ends them.
func (b *bench) impose() (lift func()) {
	cancel := func() {}
	if b.has(cancellable) {
		b.ctx, cancel = context.WithCancel(b.ctx)
	}
	var lifted atomic.Bool
	var running sync.WaitGroup
	if b.has(busyCollector) {
		running.Go(func() { litter(&lifted) })
	}
	if b.has(busyCores) {
		for range runtime.GOMAXPROCS(0) {
			running.Go(func() { compute(&lifted) })
		}
	}
	return func() {
		cancel()
		lifted.Store(true)
		running.Wait()
	}
}

// litter keeps 16 MiB of small objects alive, and replaces them as fast as it can.
func litter(lifted *atomic.Bool) {
	type object [8]*byte
	live := make([]*object, 16<<20/64)
	for i := 0; !lifted.Load(); i = (i + 1) % len(live) {
		live[i] = new(object)
	}
}

// compute never yields, so only preemption takes its core away.
func compute(lifted *atomic.Bool) {
	for x := uint64(1); x != 0 && !lifted.Load(); {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
}
