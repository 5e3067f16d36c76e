package progress

import "time"

// A Timer runs a function under the lock, unless it is stopped first.
type Timer struct{ pending *time.Timer }

// Start does nothing if the timer is running already.
func (t *Timer) Start(d *Driver, after time.Duration, fire func()) {
	if t.pending != nil || d.closed {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(after, func() {
		d.Lock()
		defer d.Unlock()
		if t.pending == timer {
			t.pending = nil
			fire()
		}
	})
	t.pending = timer
}

// Running reports that the timer has yet to fire.
func (t *Timer) Running() bool { return t.pending != nil }

// Stop keeps it from firing.
func (t *Timer) Stop() {
	if t.pending != nil {
		t.pending.Stop()
		t.pending = nil
	}
}
