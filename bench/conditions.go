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

// goroutines is how many goroutines run a test on each rank.
func (o options) goroutines() int {
	if o.has(manyGoroutines) {
		return 64
	}
	return 1
}

// startConditions starts the conditions that lie in the background, and returns what ends them.
func (b *bench) startConditions() (stop func()) {
	cancel := func() {}
	if b.has(cancellable) {
		b.ctx, cancel = context.WithCancel(b.ctx)
	}
	var stopped atomic.Bool
	var running sync.WaitGroup
	if b.has(busyCollector) {
		running.Go(func() { allocate(&stopped) })
	}
	if b.has(busyCores) {
		for range runtime.GOMAXPROCS(0) {
			running.Go(func() { compute(&stopped) })
		}
	}
	return func() {
		cancel()
		stopped.Store(true)
		running.Wait()
	}
}

// allocate keeps 16 MiB of small objects alive, and replaces them as fast as it can.
func allocate(stopped *atomic.Bool) {
	type object [8]*byte
	live := make([]*object, 16<<20/64)
	for i := 0; !stopped.Load(); i = (i + 1) % len(live) {
		live[i] = new(object)
	}
}

// compute never yields, so only preemption takes its core away.
func compute(stopped *atomic.Bool) {
	for x := uint64(1); x != 0 && !stopped.Load(); {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
}
