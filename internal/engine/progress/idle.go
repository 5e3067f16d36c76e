package progress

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
	now := Now()
	if idle.since == 0 {
		idle.since = now
	}
	return now - idle.since
}

// keepsCore reports whether a spinner polls without yielding. An oversubscribed one does too, while the rest sleep.
func (d *Driver) keepsCore() bool {
	return d.policy == Spin || d.policy == YieldCore && d.yielder.Alone()
}

// idleUnlocking passes the time between two idle polls, or reports that it is time to sleep.
func (d *Driver) idleUnlocking(ctx context.Context, idle *idleness) bool {
	idle.polls++ // in a hold too: the count decides when every transport is polled
	if !idle.held && d.pauseOrYieldUnlocking(ctx, idle) {
		return true
	}
	idle.held = idle.held || ctx.Err() == nil && d.mayHold()
	return idle.held && d.holdUnlocking(ctx)
}

// pauseOrYieldUnlocking is the first part of a wait.
func (d *Driver) pauseOrYieldUnlocking(ctx context.Context, idle *idleness) bool {
	switch {
	case d.keepsCore() || d.policy == SleepEarly:
		return d.pause(ctx, idle)
	case idle.polls > maxYields || ctx.Err() != nil:
		return false
	case d.policy == YieldGoroutine:
		d.yieldUnlocking()
		return true
	case idle.polls%2 == 0 && idle.polls > 2 && idle.lasted() > longestYielding:
		return false
	default:
		d.Unlock()
		yielded := d.yielder.Yield()
		d.Lock()
		return yielded
	}
}

func (d *Driver) pause(ctx context.Context, idle *idleness) bool {
	if cpu.Pause(); idle.polls%pollsPerLook != 0 {
		return true
	}
	// The peer may be waiting for this very core.
	waited, y := idle.lasted(), &d.yielder
	if (waited > shortSpinTime || y.Shared() || d.policy == YieldCore) && !y.YieldOrMove() && waited > hoggedSpinTime {
		return false
	}
	return waited < d.patience(idle.since) && ctx.Err() == nil
}

// patience is how long to spin in a wait that began at since.
func (d *Driver) patience(since time.Duration) time.Duration {
	if d.policy == SleepEarly {
		return shortSpinTime
	}
	return min(max(spinTime, (since-d.lastParked)/8), longSpinTime)
}

// yieldUnlocking gives way as the policy says.
func (d *Driver) yieldUnlocking() {
	switch d.policy {
	case YieldCore:
		d.Unlock()
		cpu.Yield()
		d.Lock()
	case YieldGoroutine:
		d.Unlock()
		runtime.Gosched()
		d.Lock()
	case Spin, SleepEarly:
	}
}
