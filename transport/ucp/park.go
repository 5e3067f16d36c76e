package ucp

import "context"

// A waiter is a parked goroutine.
type waiter struct {
	on      *waitList // nil once it is woken
	waiting node[waiter]
	standby node[waiter]
	signal  chan struct{}
}

// A waitList holds the goroutines that are parked for one reason.
type waitList = list[waiter]

// park sleeps, without the lock, until the list is woken or ctx ends. A goroutine
// on standby is also woken when the driver's role falls free.
func (w *Worker) park(ctx context.Context, on *waitList, standby bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	me := w.pools.waiter()
	me.on = on
	on.push(&me.waiting)
	if standby {
		w.driver.standby.push(&me.standby)
	}
	w.driver.parked++
	w.mu.Unlock()

	var err error
	select {
	case <-me.signal:
	case <-ctx.Done():
		err = ctx.Err()
	}

	w.mu.Lock()
	if me.on != nil {
		w.unlist(me)
	} else if err != nil {
		<-me.signal
		w.passRole() // the signal may have been for that
	}
	w.pools.waiters.put(me)
	return err
}

func (w *Worker) unlist(me *waiter) {
	me.on.remove(&me.waiting)
	me.on = nil
	if me.standby.listed() {
		w.driver.standby.remove(&me.standby)
	}
	w.driver.parked--
}

func (w *Worker) wake(me *waiter) {
	w.unlist(me)
	w.driver.woke = true
	me.signal <- struct{}{}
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
