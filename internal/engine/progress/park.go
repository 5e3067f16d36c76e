package progress

import (
	"context"
	"time"

	"github.com/gorun-mpi/gorun/internal/list"
)

// A Subject is what a goroutine waits for.
type Subject interface {
	// OnSlow is called by a wait that is turning out long, and always before it sleeps.
	OnSlow()
}

// A Wait describes a goroutine that is blocked.
type Wait struct {
	Subject Subject // or nil
	Since   time.Duration
}

// A waiter is a parked goroutine.
type waiter struct {
	on                       *WaitList // nil once it is woken
	waiting, standby, asleep list.Node[waiter]
	signal                   chan struct{}
	// A visitor comes with a signal that does not wake: the waiter calls it, and sleeps on.
	visitor func(Wait)
}

// A WaitList holds the goroutines that are parked for one reason.
type WaitList struct{ waiters list.List[waiter] }

// ParkUnlocking sleeps, and never polls, until the list is woken or ctx ends.
func (d *Driver) ParkUnlocking(ctx context.Context, on *WaitList, wait Wait) error {
	return d.parkUnlocking(ctx, on, false, wait)
}

// parkUnlocking also wakes a goroutine on standby when nobody polls any more.
func (d *Driver) parkUnlocking(ctx context.Context, on *WaitList, standby bool, wait Wait) error {
	if err := ctx.Err(); err != nil {
		d.hooks.OnVainWait(wait)
		return err
	}
	me := d.spareWaiters.Get()
	if me == nil {
		me = &waiter{signal: make(chan struct{}, 1)}
		me.waiting.Owner, me.standby.Owner, me.asleep.Owner = me, me, me
	}
	me.on = on
	on.waiters.Push(&me.waiting)
	d.sleepers.Push(&me.asleep)
	if standby {
		d.standby.Push(&me.standby)
	}
	d.parked++

	var err error
	for me.on != nil && err == nil {
		d.Unlock()
		select {
		case <-me.signal:
		case <-ctx.Done():
			err = ctx.Err()
		}
		d.Lock()
		if me.visitor != nil && me.on != nil {
			me.visitor(wait)
		}
		me.visitor = nil
	}
	d.lastParked = Now()
	if me.on != nil {
		d.unlist(me)
		d.hooks.OnVainWait(wait)
	} else if err != nil {
		d.passRole() // it may have been woken for that
	}
	// A signal that is left over only makes the next user of this waiter look once more.
	d.spareWaiters.Put(me)
	return err
}

// VisitSleepers has each parked goroutine call visit soon, with the lock, unless it is woken first.
// So a report can read their stacks, and a wait pays nothing for that.
func (d *Driver) VisitSleepers(visit func(Wait)) {
	for me := range d.sleepers.All {
		me.visitor = visit
		notify(me.signal)
	}
}

func notify(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

func (d *Driver) unlist(me *waiter) {
	me.on.waiters.Remove(&me.waiting)
	me.on = nil
	d.sleepers.Remove(&me.asleep)
	if me.standby.Listed() {
		d.standby.Remove(&me.standby)
	}
	d.parked--
}

func (d *Driver) wake(me *waiter) {
	d.unlist(me)
	d.woke = true
	notify(me.signal)
}

// Wake has those on a list look at their conditions again. It is inlined.
func (d *Driver) Wake(on *WaitList) {
	if !on.waiters.Empty() {
		d.wakeSlow(on)
	}
}

func (d *Driver) wakeSlow(on *WaitList) {
	for !on.waiters.Empty() {
		d.wake(on.waiters.First())
	}
}

// Broadcast wakes [Driver.Events].
func (d *Driver) Broadcast() { d.Wake(&d.Events) }
