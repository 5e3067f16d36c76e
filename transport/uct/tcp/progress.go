package tcp

import "time"

func (f *iface) Progress() int {
	events := 0
	if f.connector.HasResults() {
		events = f.connector.Progress()
	}
	if f.connected == 0 {
		return events
	}
	if f.armed {
		f.armed = false
		f.sockets.Disarm()
	}
	if len(f.deferred) > 0 {
		events += f.runDeferred()
	}
	if f.sweepIsDue() {
		return events + f.sweep()
	}
	return events + f.readHot()
}

// runDeferred writes what endpoints hold back, and takes up frames that were read ahead.
func (f *iface) runDeferred() int {
	events, count := 0, len(f.deferred)
	for i := range count {
		e := f.deferred[i]
		e.isDeferred = false
		if e.state == open && e.out.isPending() {
			if held := len(e.out.held()); e.Flush() == nil || len(e.out.held()) < held {
				events++
			}
		}
		if e.owesAcknowledgement() {
			e.passGate()
		}
		if e.hasSocket() && e.in.ahead() {
			events += f.read(e)
		}
		if e.state == open && e.out.full {
			e.deferWork()
		}
	}
	kept := copy(f.deferred, f.deferred[count:])
	clear(f.deferred[kept:])
	f.deferred = f.deferred[:kept]
	return events
}

// sweepIsDue chooses between asking which sockets are ready, which costs a second
// system call if one is, and reading those that were ready last.
func (f *iface) sweepIsDue() bool {
	if f.hot[0] == nil || f.untilSweep <= 0 {
		return true
	}
	if f.connected == 1 {
		return false
	}
	f.untilSweep--
	return time.Since(f.opened)-f.swept >= sweepEvery
}

func (f *iface) sweep() int {
	f.untilSweep, f.swept = sweepPolls, time.Since(f.opened)
	events := 0
	for _, event := range f.sockets.Poll() {
		e := event.Owner
		if event.Writable && e.hasSocket() {
			e.out.full, e.out.watching = false, false
			f.sockets.WantWrite(e.fd, false)
			if e.out.isPending() {
				e.deferWork()
			}
			events++
		}
		if event.Readable && e.hasSocket() {
			events += f.read(e)
		}
	}
	return events
}

func (f *iface) readHot() int {
	if f.read(f.hot[0]) > 0 {
		return 1
	}
	second := f.hot[1]
	if second == nil {
		return 0
	}
	if f.secondIdle++; f.secondIdle > hotPolls {
		f.hot[1] = nil
	}
	return f.read(second)
}

// read receives on e, and makes it hot if anything came.
func (f *iface) read(e *endpoint) int {
	if !e.receive() {
		return 0
	}
	if f.hot[0] != e && e.hasSocket() {
		f.hot[0], f.hot[1], f.secondIdle = e, f.hot[0], 0
	}
	return 1
}

// cool stops reading e directly.
func (f *iface) cool(e *endpoint) {
	switch e {
	case f.hot[0]:
		f.hot[0], f.hot[1] = f.hot[1], nil
	case f.hot[1]:
		f.hot[1] = nil
	}
}

func (f *iface) Arm() bool {
	if f.connector.HasResults() || f.retries {
		f.retries = false
		return false
	}
	for _, e := range f.deferred {
		w := &e.out
		switch {
		case !e.hasSocket():
		case e.in.ahead(), e.state == open && !w.full && (w.isPending() || e.owesAcknowledgement()):
			return false
		case w.full && !w.watching:
			w.watching = true
			f.sockets.WantWrite(e.fd, true)
		}
	}
	// A socket that is ready already ends the sleep at once.
	f.armed, f.untilSweep = true, 0
	return f.sockets.Arm()
}
