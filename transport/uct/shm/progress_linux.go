//go:build !portable

package shm

import (
	"math"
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
	return poll{&e.in.lines.at(e.in.tail).control, stampFor(e.in.tail), e}
}

// unpolled is the pollIndex of an endpoint that is not in polls.
const unpolled = math.MaxUint

func (f *iface) startPolling(e *endpoint) {
	e.pollIndex = uint(len(f.polls))
	f.polls = append(f.polls, e.nextPoll())
}

func (f *iface) stopPolling(e *endpoint) {
	last := f.polls[len(f.polls)-1]
	last.endpoint.pollIndex = e.pollIndex
	f.polls[e.pollIndex] = last
	f.polls = slices.Delete(f.polls, len(f.polls)-1, len(f.polls))
	e.pollIndex = unpolled
}

func (f *iface) Progress() int {
	events := 0
	if f.untilSlow--; f.untilSlow < 0 || f.news.Load() != 0 {
		events = f.progressSlow()
	}
	for i := 0; i < len(f.polls); i++ { //nolint:intrange // callbacks may shorten polls
		if p := &f.polls[i]; control(p.control.Load()).stamp() == p.stamp {
			events += p.endpoint.drain()
		}
	}
	return events
}

// progressSlow is everything but the rings that are polled: waking up, news, new connections and deaths.
func (f *iface) progressSlow() (events int) {
	if f.untilSlow < 0 {
		f.untilSlow = clockEvery
		if f.armed {
			f.disarm()
			f.sweep()
		} else if f.hasSockets() && time.Since(f.swept) >= sweepEvery {
			f.sweep()
		}
		if f.host != nil && f.host.unrung {
			f.host.wakeAgain()
		}
	}
	if f.news.Load() != 0 {
		f.news.Store(0)
		if f.connector.HasResults() {
			events = f.connector.Progress()
		}
		if f.host != nil {
			events += f.host.collect()
		}
	}
	if len(f.broken) > 0 {
		events += f.reportFailures()
	}
	return events
}

func (f *iface) hasSockets() bool { return f.host != nil || len(f.bulk.users) > 0 }

// sweep reads the sockets that have something to say, and stops polling what may have fallen idle.
func (f *iface) sweep() {
	if !f.hasSockets() {
		return
	}
	f.swept = time.Now()
	for _, event := range f.sockets.Poll() {
		event.Owner.readSocket()
	}
	if f.host != nil {
		f.host.demoteAll()
		f.host.freeLingerers()
	}
}

// reportFailures fails the broken endpoints that have nothing left to deliver.
func (f *iface) reportFailures() int {
	events := 0
	for _, e := range f.broken {
		// Only a peer that has hung up is sure to stop writing.
		if e.state == broken && (!e.hungUp || !e.in.ready()) {
			e.Fail(e.wrap(e.failure))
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
	if len(f.broken) > 0 || f.news.Load() != 0 {
		return false
	}
	f.armed, f.untilSlow = true, 0
	quiet := f.host == nil || f.host.arm()
	for _, p := range f.polls {
		quiet = p.endpoint.armReader() && quiet
	}
	stalled := len(f.stalled)
	f.stalled = slices.DeleteFunc(f.stalled, (*endpoint).armWriter)
	return quiet && len(f.stalled) == stalled && f.sockets.Arm()
}

// armReader raises the flag, and then says whether the ring is still empty.
func (e *endpoint) armReader() bool {
	if e.in.returned != e.in.tail {
		e.returnSpace()
	}
	e.in.flags.readerAway.Store(1)
	return !e.in.ready()
}

// armWriter raises the flag, and then says whether there is new room.
func (e *endpoint) armWriter() bool {
	w := &e.out
	w.flags.writerAsleep.Store(1)
	if w.full = w.flags.consumed.Load()+ringLines == w.fullAt; !w.full {
		lower(&w.flags.writerAsleep.Uint64)
	}
	return !w.full
}

// disarm spares the peers a system call that would wake nobody.
func (f *iface) disarm() {
	f.armed = false
	f.sockets.Disarm()
	if f.host != nil {
		lower(&f.host.own.asleep)
	}
	for _, p := range f.polls {
		lower(&p.endpoint.in.flags.readerAway.Uint64)
	}
	for _, e := range f.stalled {
		lower(&e.out.flags.writerAsleep.Uint64)
	}
}

// lower leaves the line shared if the flag is down already.
func lower(flag *atomic.Uint64) {
	if flag.Load() != 0 {
		flag.Store(0)
	}
}
