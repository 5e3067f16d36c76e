package engine

import (
	"context"
	"time"
)

// A waiter is a parked goroutine.
type waiter struct {
	on      *waitList // nil once it is woken
	waiting node[waiter]
	standby node[waiter]
	asleep  node[waiter]
	signal  chan struct{}
	// A question is a signal that does not wake: the waiter describes its subject, and sleeps on.
	question chan<- Blocked
	subject  subject
}

// A waitList holds the goroutines that are parked for one reason.
type waitList = list[waiter]

// park sleeps, without the lock, until the list is woken or ctx ends. A goroutine
// on standby is also woken when the driver's role falls free.
func (w *Worker) park(ctx context.Context, on *waitList, standby bool) error {
	return w.parkFor(ctx, on, standby, subject{since: time.Since(epoch)})
}

func (w *Worker) parkFor(ctx context.Context, on *waitList, standby bool, s subject) error {
	if err := ctx.Err(); err != nil {
		w.driver.tries.noteWait(s)
		return err
	}
	me := w.pools.waiter()
	me.on, me.subject = on, s
	on.push(&me.waiting)
	w.driver.sleepers.push(&me.asleep)
	if standby {
		w.driver.standby.push(&me.standby)
	}
	w.driver.parked++

	var err error
	for me.on != nil && err == nil {
		w.mu.Unlock()
		select {
		case <-me.signal:
		case <-ctx.Done():
			err = ctx.Err()
		}
		w.mu.Lock()
		me.answer()
	}
	w.driver.lastParked = time.Since(epoch)
	if me.on != nil {
		w.unlist(me)
		w.driver.tries.noteWait(s)
	} else if err != nil {
		w.passRole() // it may have been woken for that
	}
	// A signal that is left over only makes the next user of this waiter look once more.
	me.subject = subject{}
	w.pools.waiters.put(me)
	return err
}

func (me *waiter) rouse() {
	select {
	case me.signal <- struct{}{}:
	default:
	}
}

func (me *waiter) ask(answers chan<- Blocked) {
	me.question = answers
	me.rouse()
}

func (me *waiter) answer() {
	if me.question != nil && me.on != nil {
		me.subject.stack = callers()
		me.question <- me.subject.describe()
	}
	me.question = nil
}

func (w *Worker) unlist(me *waiter) {
	me.on.remove(&me.waiting)
	me.on = nil
	w.driver.sleepers.remove(&me.asleep)
	if me.standby.listed() {
		w.driver.standby.remove(&me.standby)
	}
	w.driver.parked--
}

func (w *Worker) wake(me *waiter) {
	w.unlist(me)
	w.driver.woke = true
	me.rouse()
}

func (w *Worker) wakeAll(on *waitList) {
	for !on.empty() {
		w.wake(on.first())
	}
}

// announce has those who wait for a condition look at it again.
func (w *Worker) announce() {
	if w.driver.events.head != nil {
		w.wakeAll(&w.driver.events)
	}
}

// await is wait for a condition that is followed by announce.
func (w *Worker) await(ctx context.Context, ready func() bool) error {
	return w.wait(ctx, &w.driver.events, ready, nil)
}
