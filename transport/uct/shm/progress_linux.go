//go:build !portable

package shm

import (
	"slices"
	"sync/atomic"
	"time"
)

// A poll is all that Progress needs to see that a ring is empty.
type poll struct {
	control  *atomic.Uint64
	stamp    uint32
	endpoint *endpoint
}

func (e *endpoint) nextPoll() poll {
	return poll{&e.in.ring.at(e.in.tail).control, stampFor(e.in.tail), e}
}

func (f *iface) Progress() int {
	events := 0
	if f.untilSlow--; f.untilSlow < 0 || f.connector.HasResults() {
		events = f.progressSlow()
	}
	for i := 0; i < len(f.polls); i++ { //nolint:intrange // callbacks may shorten polls
		if p := &f.polls[i]; control(p.control.Load()).stamp() == p.stamp {
			events += p.endpoint.drain()
		}
	}
	return events
}

// progressSlow is everything but messages: waking up, new connections and deaths.
func (f *iface) progressSlow() int {
	f.untilSlow = clockEvery
	if f.armed {
		f.disarm()
		f.sweep()
	} else if len(f.mapped) > 0 && time.Since(f.swept) >= sweepEvery {
		f.sweep()
	}
	events := 0
	if f.connector.HasResults() {
		events = f.connector.Progress()
	}
	if len(f.broken) > 0 {
		events += f.reportFailures()
	}
	return events
}

// sweep reads the sockets that have something to say.
func (f *iface) sweep() {
	if len(f.mapped) == 0 {
		return
	}
	f.swept = time.Now()
	for _, event := range f.sockets.Poll() {
		event.Owner.readSocket()
	}
}

// reportFailures fails the broken endpoints that have nothing left to deliver.
func (f *iface) reportFailures() int {
	events := 0
	for _, e := range f.broken {
		// Only a peer that has hung up is sure to stop writing.
		if e.state == broken && (!e.hungUp || !e.in.ready()) {
			e.Fail(e.failure)
			events++
		}
	}
	f.broken = slices.DeleteFunc(f.broken, func(e *endpoint) bool { return e.state == closed })
	if len(f.broken) > 0 {
		f.untilSlow = 0
	}
	return events
}

func (f *iface) Arm() bool {
	// The doorbells are emptied before the flags go up, so that no new signal is swallowed.
	f.sweep()
	if len(f.broken) > 0 || f.connector.HasResults() {
		return false
	}
	f.armed, f.untilSlow = true, 0
	quiet := true
	for _, p := range f.polls {
		quiet = p.endpoint.arm() && quiet
	}
	return quiet && f.sockets.Arm()
}

// arm raises the flags, and then says whether there is still nothing to do.
func (e *endpoint) arm() bool {
	if e.in.returned != e.in.tail {
		e.returnSpace()
	}
	e.in.ring.readerAsleep.Store(1)
	if w := &e.out; w.full {
		w.ring.writerAsleep.Store(1)
		if w.ring.consumed.Load() != w.fullAt {
			w.full = false
			return false
		}
	}
	return !e.in.ready()
}

// disarm spares the peers a system call that would wake nobody.
func (f *iface) disarm() {
	f.armed = false
	f.sockets.Disarm()
	for _, p := range f.polls {
		for _, asleep := range [...]*paddedWord{&p.endpoint.in.ring.readerAsleep, &p.endpoint.out.ring.writerAsleep} {
			if asleep.Load() != 0 {
				asleep.Store(0)
			}
		}
	}
}
