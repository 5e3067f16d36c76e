package progress

import (
	"context"
	"runtime"
	"time"

	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/internal/spin"
)

// WaitUnlocking blocks until ready holds or ctx ends. Whatever makes ready true must wake
// the waiters of on. The subject, which may be nil, says what the wait is for.
// The lock is held at entry, at return and when ready is called.
func (d *Driver) WaitUnlocking(ctx context.Context, on *WaitList, ready func() bool, subject Subject) error {
	var since time.Duration
	for !ready() {
		result := displaced
		if !d.spinning {
			result = d.spinUnlocking(ctx, ready)
		}
		if result == satisfied {
			break
		}
		if result == diverted && ctx.Err() == nil {
			continue
		}
		if subject != nil {
			subject.OnSlow()
		}
		if since == 0 {
			since = Now()
		}
		if result == interrupted && ctx.Err() == nil {
			d.letWokenRunUnlocking()
			continue
		}
		if ready() {
			break
		}
		if !d.passRole() {
			d.HandOver()
		}
		if err := d.parkUnlocking(ctx, on, result == displaced, Wait{subject, since}); err != nil && !ready() {
			return err
		}
	}
	if !d.standby.Empty() {
		d.passRole()
	}
	return nil
}

// letWokenRunUnlocking gives the P to the goroutines that are queued on it.
func (d *Driver) letWokenRunUnlocking() {
	d.Unlock()
	// With one P, nothing else would see to the global queue.
	if d.policy == YieldGoroutine || runtime.GOMAXPROCS(0) == 1 {
		runtime.Gosched()
	} else {
		spin.Renew()
	}
	d.Lock()
}

// passRole wakes a caller on standby if nobody is polling, and reports whether somebody will be.
func (d *Driver) passRole() bool {
	if d.spinning {
		return true
	}
	next := d.standby.First()
	if next != nil {
		d.wake(next)
	}
	return next != nil
}

type spinResult uint8

const (
	undecided spinResult = iota
	satisfied
	displaced   // another caller has the role
	interrupted // to let other goroutines run
	diverted    // by a brief task, which it has done
	exhausted   // by idleness, or by the context
)

const (
	// narrowPolls is how often the likeliest transport is polled for each poll of them all.
	narrowPolls = 8
	// pollsPerPause is how often a caller that polls in vain lets other goroutines and threads run.
	pollsPerPause = 128
	// maxBusyPolls interrupts a wait that others' traffic keeps from ever being idle.
	maxBusyPolls = 4096
)

// narrowTo returns the one transport that a poll may keep to, or nil. That notices its next message sooner, and
// touches less memory. Now and then the others go first, or a steady flow of short waits would starve them.
func (d *Driver) narrowTo(poll uint64) *polled {
	if c := d.likeliest; c != nil && c.pollsCheaply && len(d.backlog)+len(d.deferred) == 0 && poll%narrowPolls != 0 {
		return c
	}
	return nil
}

func (d *Driver) spinUnlocking(ctx context.Context, ready func() bool) (result spinResult) {
	d.takeTurn()
	d.spinning, d.woke = true, false
	if d.slice.Due() {
		d.letWokenRunUnlocking()
	}
	var idle idleness
	for busyPolls := 0; result == undecided; {
		c, work := d.narrowTo(d.turns+uint64(idle.polls)), 0
		narrow, keepsCore := c != nil, d.keepsCore()
		if narrow {
			work = c.Progress()
			for polls := 1; work == 0 && keepsCore && polls < narrowPolls; polls++ {
				cpu.Pause()
				work = c.Progress()
			}
			if work > 0 && len(d.deferred) == 0 && ready() {
				result = satisfied
				break
			}
		}
		if !narrow || keepsCore || work > 0 {
			work += d.Progress()
		}
		switch {
		case ready():
			result = satisfied
		case d.woke || busyPolls == maxBusyPolls:
			result = interrupted
		case work > 0:
			idle = idleness{}
			if busyPolls++; busyPolls%16 == 0 && ctx.Err() != nil {
				result = exhausted
			}
		case !d.idleUnlocking(ctx, &idle):
			result = exhausted
		}
		if result == undecided && !d.tasks.Empty() {
			if brief := d.detachNeglected(); brief != nil {
				d.spinning = false // the task may wait, and then needs the role
				d.resumeUnlocking(brief)
				return diverted
			}
		}
		if result == undecided && d.Wanted() {
			d.ShareUnlocking()
		}
	}
	d.spinning = false
	return result
}

// AwaitUnlocking is WaitUnlocking for a condition, a change in which is followed by [Driver.Broadcast].
func (d *Driver) AwaitUnlocking(ctx context.Context, ready func() bool) error {
	return d.WaitUnlocking(ctx, &d.Events, ready, nil)
}
