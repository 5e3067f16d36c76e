package engine

import (
	"context"
	"runtime"
	"time"

	"github.com/gorun-mpi/gorun/internal/cpu"
)

const (
	// spinTime outlasts a peer's wake-up, so that two ranks do not settle into taking turns at sleep.
	spinTime = 200 * time.Microsecond
	// After a sleep, Go's monitor thread wakes some sixty times in 5 ms, each time on a rank's core.
	// So a spinner that has long stayed awake rides out a peer's hiccup, for an eighth of that time up to this.
	longSpinTime = 4 * time.Millisecond
	// hoggedSpinTime is for a core that is shared with a thread which computes.
	hoggedSpinTime = 100 * time.Microsecond
	shortSpinTime  = 10 * time.Microsecond
	// pollsPerLook keeps the clock and the context off the path of a short wait.
	pollsPerLook = 8
	// maxYields bounds a yielding wait by its own work: the clock runs on while others have the core.
	maxYields = 256
	// longestYielding ends it sooner beside another program's work, to which each yield gives a whole slice.
	longestYielding = 20 * time.Millisecond
)

// idleness measures a run of polls that found nothing.
type idleness struct {
	polls int
	since time.Duration
	held  bool
}

// lasted reads the clock, and counts from its first call.
func (idle *idleness) lasted() time.Duration {
	now := time.Since(epoch)
	if idle.since == 0 {
		idle.since = now
	}
	return now - idle.since
}

// keepsCore reports whether a spinner polls without yielding. One of a crowd does too, while the rest sleep.
func (w *Worker) keepsCore() bool {
	return w.config.Waiting == Spin || w.config.Waiting == YieldCore && w.driver.yielder.Alone()
}

// relax passes the time between two idle polls, or reports that it is time to sleep.
func (w *Worker) relax(ctx context.Context, idle *idleness) bool {
	idle.polls++ // in a hold too: the count decides when every transport is polled
	if !idle.held && w.linger(ctx, idle) {
		return true
	}
	idle.held = idle.held || ctx.Err() == nil && w.mayHold()
	return idle.held && w.hold(ctx)
}

// linger is the first part of a wait, which pauses or yields.
func (w *Worker) linger(ctx context.Context, idle *idleness) bool {
	switch {
	case w.keepsCore() || w.config.Waiting == SleepEarly:
		return w.pause(ctx, idle)
	case idle.polls > maxYields || ctx.Err() != nil:
		return false
	case w.config.Waiting == YieldGoroutine:
		w.yieldAsTold()
		return true
	case idle.polls%2 == 0 && idle.polls > 2 && idle.lasted() > longestYielding:
		return false
	default:
		w.mu.Unlock()
		yielded := w.driver.yielder.Yield()
		w.mu.Lock()
		return yielded
	}
}

func (w *Worker) pause(ctx context.Context, idle *idleness) bool {
	if cpu.Pause(); idle.polls%pollsPerLook != 0 {
		return true
	}
	// The peer may be waiting for this very core.
	waited, y := idle.lasted(), &w.driver.yielder
	if (waited > shortSpinTime || y.Shared() || w.config.Waiting == YieldCore) && !y.Dodge() && waited > hoggedSpinTime {
		return false
	}
	return waited < w.patience(idle.since) && ctx.Err() == nil
}

// patience is how long to spin in a wait that began at since.
func (w *Worker) patience(since time.Duration) time.Duration {
	if w.config.Waiting == SleepEarly {
		return shortSpinTime
	}
	return min(max(spinTime, (since-w.driver.lastParked)/8), longSpinTime)
}

// yieldAsTold gives way as the policy says, without the lock.
func (w *Worker) yieldAsTold() {
	switch w.config.Waiting {
	case YieldCore:
		w.mu.Unlock()
		cpu.Yield()
		w.mu.Lock()
	case YieldGoroutine:
		w.mu.Unlock()
		runtime.Gosched()
		w.mu.Lock()
	case Spin, SleepEarly:
	}
}
