package engine

import (
	"time"

	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/transport/uct"
)

const (
	// lookInterval is how often the background checks whether callers still drive the worker.
	lookInterval = time.Millisecond
	// Each look takes a core from a rank for up to 100 µs. So while callers do little
	// but communicate, which is busyTurns to a millisecond, it grows by half up to this.
	longestLookInterval = 32 * time.Millisecond
	busyTurns           = 16
	// lingerTime is how long it polls on after work, in case more follows.
	lingerTime = 50 * time.Microsecond
)

func (w *Worker) startBackground() {
	w.driver.summons = make(chan struct{}, 1)
	w.driver.backgroundDone = make(chan struct{})
	go w.background()
}

// background drives the worker when no caller does. While callers come and go it
// only looks in, so that they have no doorbell to disarm and their peers none to ring.
func (w *Worker) background() {
	d := &w.driver
	defer close(d.backgroundDone)
	timer := time.NewTimer(lookInterval)
	defer timer.Stop()

	w.mu.Lock()
	defer w.mu.Unlock()
	for !w.closed {
		d.summoned, d.seen = false, d.turns
		if d.spinning || !w.driveAlone() || d.turns != d.seen {
			w.standAside(timer)
		}
	}
}

// standAside returns when the background is to drive again. It waits without the lock.
func (w *Worker) standAside(timer *time.Timer) {
	d := &w.driver
	defer d.dozing.Store(false)
	for interval := lookInterval; !w.closed && !d.summoned; {
		w.pools.reviewBallast()
		d.seen = d.turns
		longest := longestLookInterval
		if w.handlers.registered > 0 {
			// A handler's reply is often awaited on a Go channel, where no call would hurry the background.
			longest = lookInterval
		}
		w.mu.Unlock()
		waited := w.awaitLook(timer, interval, longest)
		if !d.spinning && !w.closed && (d.turns == d.seen || w.progress() > 0) {
			return
		}
		if interval = lookInterval; d.spinning || d.turns-d.seen >= busyTurns*uint64(waited/lookInterval) {
			interval = waited + waited/2
		}
	}
}

// awaitLook takes the lock at a summons, or at the first look that finds it free. It returns the last interval.
func (w *Worker) awaitLook(timer *time.Timer, interval, longest time.Duration) time.Duration {
	d := &w.driver
	for ; ; interval += interval / 2 {
		interval = min(interval, longest)
		if d.dozing.Store(interval > lookInterval); d.hurried.Swap(false) {
			d.dozing.Store(false)
			interval = lookInterval
		}
		timer.Reset(interval)
		select {
		case <-d.summons:
			w.mu.Lock()
			return interval
		case <-timer.C:
			// Whoever has the lock is at work, and is best left alone.
			if w.mu.TryLock() {
				return interval
			}
		}
	}
}

// driveAlone polls until there is nothing to do, and then sleeps on the bell. It
// returns false if a caller is back, or about to be.
func (w *Worker) driveAlone() bool {
	d := &w.driver
	turns, parked := d.turns, d.parked
	var lingerUntil time.Duration
	for !w.closed && d.turns == turns {
		d.woke = false
		work := w.progress()
		now := time.Since(epoch)
		switch {
		case parked > 0 && d.parked == 0 && !d.summoned:
			return false
		case work > 0:
			if w.config.Waiting != SleepEarly {
				lingerUntil = now + lingerTime
			}
		case now >= lingerUntil && w.sleep():
			return true
		}
		w.giveWay(work > 0)
	}
	return true
}

func (w *Worker) giveWay(busy bool) {
	switch woke := w.driver.woke; {
	case woke || w.config.Waiting == YieldGoroutine:
		w.letWokenRun()
	case w.mu.Wanted():
		w.mu.Share()
	case !busy:
		w.mu.Unlock()
		cpu.Yield()
		w.mu.Lock()
	}
}

// sleep waits for the bell, unless a transport has something to do.
func (w *Worker) sleep() bool {
	// A poll that found nothing to do may yet have noticed room.
	if w.pushBacklog() > 0 || len(w.chores) > 0 {
		return false
	}
	for _, c := range w.carriers {
		if !c.Arm() {
			return false
		}
	}
	// No peer rings for what a worker sends to itself. So that takes the long way, through push, which does.
	if ep := w.endpoints[uct.Peer{Worker: w.id}]; ep != nil && ep.routes[matchedRole].lane != nil {
		ep.routes[matchedRole].lane.clear = false
	}
	w.pools.trim(w.room.held)
	w.driver.asleep = true
	w.mu.Unlock()
	w.bell.Sleep()
	w.mu.Lock()
	w.driver.asleep = false
	return true
}

// rouse must follow whatever the sleeping background's arming does not cover: a poll, or a lane left with work.
func (w *Worker) rouse() {
	if w.driver.asleep {
		w.driver.asleep = false
		w.bell.Ring()
	}
}

// summonBackground has the background take over now, and not at its next look.
func (w *Worker) summonBackground() {
	w.driver.summoned = true
	w.rouse()
	w.signalBackground()
}

// hurryBackground keeps its next look within lookInterval.
func (w *Worker) hurryBackground() {
	if d := &w.driver; !d.hurried.Load() {
		d.hurried.Store(true)
		if d.dozing.Load() {
			w.signalBackground()
		}
	}
}

func (w *Worker) signalBackground() {
	select {
	case w.driver.summons <- struct{}{}:
	default:
	}
}
