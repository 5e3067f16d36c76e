package progress

import (
	"time"

	"github.com/gorun-mpi/gorun/internal/cpu"
)

const (
	// lookInterval is how often the background checks whether callers still drive the worker, if that has a core to itself.
	lookInterval = time.Millisecond
	// Each look takes a core from a rank for up to 100 µs. So while callers do little
	// but communicate, which is busyTurns to a millisecond, it grows by half up to this.
	longestLookInterval = 32 * time.Millisecond
	busyTurns           = 16
	// lingerTime is how long it polls on after work, in case more follows.
	lingerTime = 50 * time.Microsecond
)

// background drives the worker when no caller does. While callers come and go it
// only looks in, so that they have no doorbell to disarm and their peers none to ring.
func (d *Driver) background() {
	defer close(d.backgroundDone)
	timer := time.NewTimer(lookInterval)
	defer timer.Stop()

	d.Lock()
	defer d.Unlock()
	for !d.closed {
		d.handedOver, d.seen = false, d.turns
		if d.spinning || !d.driveUnlocking() || d.turns != d.seen {
			d.standAsideUnlocking(timer)
		}
	}
}

// standAsideUnlocking returns when the background is to drive again.
func (d *Driver) standAsideUnlocking(timer *time.Timer) {
	defer d.dozing.Store(false)
	for interval := d.firstLook; !d.closed && !d.handedOver; {
		d.hooks.BeforeLook()
		d.seen = d.turns
		longest := longestLookInterval
		if d.Handlers > 0 {
			// A handler's reply is often awaited on a Go channel, where no call would wake the background.
			longest = lookInterval
		}
		d.Unlock()
		waited := d.lockAtNextLook(timer, interval, longest)
		d.detachOverdue()
		if !d.spinning && !d.closed && (d.turns == d.seen || d.Progress() > 0) {
			return
		}
		if interval = d.firstLook; d.spinning || d.turns-d.seen >= busyTurns*uint64(waited/d.firstLook) {
			interval = waited + waited/2
		}
	}
}

// lockAtNextLook takes the lock at a signal, or at the first look that finds it free. It returns the last interval.
func (d *Driver) lockAtNextLook(timer *time.Timer, interval, longest time.Duration) time.Duration {
	for ; ; interval += interval / 2 {
		interval = min(interval, longest)
		if d.dozing.Store(interval > d.firstLook); d.expectsWork.Swap(false) {
			d.dozing.Store(false)
			interval = min(interval, d.firstLook)
		}
		timer.Reset(interval)
		select {
		case <-d.signal:
			d.Lock()
			return interval
		case <-timer.C:
			// Whoever has the lock is at work, and is best left alone.
			if d.TryLock() {
				return interval
			}
		}
	}
}

// driveUnlocking polls until there is nothing to do, and then sleeps on the bell. It
// returns false if a caller is back, or about to be.
func (d *Driver) driveUnlocking() bool {
	turns, parked := d.turns, d.parked
	var lingerUntil time.Duration
	for !d.closed && d.turns == turns {
		d.woke = false
		d.detachAll()
		work := d.Progress()
		now := Now()
		switch {
		case parked > 0 && d.parked == 0 && !d.handedOver:
			return false
		case work > 0:
			if d.policy != SleepEarly {
				lingerUntil = now + lingerTime
			}
		case now >= lingerUntil && d.sleepUnlocking():
			return true
		}
		d.giveWayUnlocking(work > 0)
	}
	return true
}

func (d *Driver) giveWayUnlocking(busy bool) {
	switch woke := d.woke; {
	case woke || d.policy == YieldGoroutine:
		d.letWokenRunUnlocking()
	case d.Wanted():
		d.ShareUnlocking()
	case !busy:
		d.Unlock()
		cpu.Yield()
		d.Lock()
	}
}

// sleepUnlocking waits for the bell, unless a transport has something to do.
func (d *Driver) sleepUnlocking() bool {
	// A poll that found nothing to do may yet have noticed that a transport takes more.
	if d.PushBacklog() > 0 || len(d.deferred) > 0 {
		return false
	}
	for _, c := range d.interfaces {
		if !c.Arm() {
			return false
		}
	}
	d.hooks.BeforeSleep()
	d.asleep = true
	d.Unlock()
	d.bell.Sleep()
	d.Lock()
	d.asleep = false
	return true
}

// WakeBackground must follow whatever the sleeping background's arming does not cover: a poll, or a lane left with work.
func (d *Driver) WakeBackground() {
	if d.asleep {
		d.asleep = false
		d.bell.Ring()
	}
}

// HandOver has the background take over now, and not at its next look.
func (d *Driver) HandOver() {
	d.handedOver = true
	d.WakeBackground()
	notify(d.signal)
}

// ExpectWork keeps the background's next look within firstLook.
func (d *Driver) ExpectWork() {
	if !d.expectsWork.Load() {
		d.expectsWork.Store(true)
		if d.dozing.Load() {
			notify(d.signal)
		}
	}
}
