//go:build !portable

package ud

import (
	"time"

	"github.com/gorun-mpi/gorun/transport/uct/ud/internal/reliable"
)

func (f *iface) Arm() bool {
	if f.watcher != nil || f.closed {
		return f.closed || !f.watcher.Fired()
	}
	// No reply will carry the acknowledgements that wait for one.
	now := f.now()
	for e := f.timers.expire(now + reliable.AckDelay); e != nil; e = f.timers.expire(now + reliable.AckDelay) {
		if e.deferWork(); e.state == connected {
			e.conn.AckNow()
		}
	}
	f.runDeferred(now)
	switch {
	case len(f.broken) > 0 || f.socket.MayHaveErrors():
		return false
	case len(f.byID) == 0 && f.stopPolling():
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

// stopPolling leaves the socket to a watcher, unless there is work left or no descriptor for one.
func (f *iface) stopPolling() bool {
	if len(f.broken) == 0 && !f.socket.MayHaveErrors() {
		f.disarm()
		f.watcher, _ = f.socket.NewWatcher(f.config.Bell.Ring)
	}
	return f.watcher != nil
}

// resumePolling takes the socket back from the watcher.
func (f *iface) resumePolling() {
	if f.watcher != nil {
		f.watcher.Stop()
		f.watcher = nil
	}
}
