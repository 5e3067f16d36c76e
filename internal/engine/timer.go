package engine

import "time"

// A lockedTimer runs a function under the worker's lock, unless it is stopped first.
type lockedTimer struct{ pending *time.Timer }

// start does nothing if the timer is running already.
func (t *lockedTimer) start(w *Worker, after time.Duration, fire func()) {
	if t.pending != nil || w.closed {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(after, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if t.pending == timer {
			t.pending = nil
			fire()
		}
	})
	t.pending = timer
}

func (t *lockedTimer) stop() {
	if t.pending != nil {
		t.pending.Stop()
		t.pending = nil
	}
}
