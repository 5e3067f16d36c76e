//go:build !portable

package ud

import (
	"time"

	"github.com/gorun-mpi/gorun/transport/uct/ud/internal/reliable"
)

func (f *iface) Arm() bool {
	if f.sentry != nil || f.closed {
		return f.closed || !f.sentry.Woken()
	}
	// No reply will carry the acknowledgements that wait for one.
	now := f.now()
	for e := f.timers.expire(now + reliable.AckDelay); e != nil; e = f.timers.expire(now + reliable.AckDelay) {
		if e.enlist(); e.state == connected {
			e.conn.Hurry()
		}
	}
	f.doChores(now)
	switch {
	case len(f.broken) > 0 || f.socket.Troubled():
		return false
	case len(f.byID) == 0 && f.rest():
		return true
	}
	f.setAlarm(now)
	// A socket that is ready already ends the sleep at once.
	f.armed = true
	return f.config.Bell.Watch(f.socket.FD(), false) == nil
}

// setAlarm has the bell ring by the next deadline. A driver that polls needs no alarm: it reads the clock.
func (f *iface) setAlarm(now time.Duration) {
	at := f.timers.next()
	if at == reliable.Never || now < f.alarmAt && f.alarmAt <= at {
		return
	}
	if f.alarmAt = at; f.alarm == nil {
		f.alarm = time.AfterFunc(at-now, f.config.Bell.Ring)
	} else {
		f.alarm.Reset(at - now)
	}
}

// disarm undoes Arm. If something else ended the sleep, every datagram would otherwise wake the netpoller.
func (f *iface) disarm() {
	if f.armed {
		f.armed = false
		f.config.Bell.Unwatch(f.socket.FD())
	}
}

// rest leaves the socket to a sentry, unless there is work left or no descriptor for one.
func (f *iface) rest() bool {
	if len(f.broken) == 0 && !f.socket.Troubled() {
		f.disarm()
		f.sentry, _ = f.socket.Guard(f.config.Bell.Ring)
	}
	return f.sentry != nil
}

// rouse takes the socket back from the sentry.
func (f *iface) rouse() {
	if f.sentry != nil {
		f.sentry.Dismiss()
		f.sentry = nil
	}
}
