package mpi

// An access to mapped memory tells nobody, so a rank that works through a window would look stalled.
// Counting every access would slow them all. Instead each pulse diverts the next to the slow path, which counts it.

// watch diverts the next access to each window, and returns how many accesses have been counted.
func (s *windowSet) watch() uint64 {
	for _, w := range s.list() {
		w.diverted.Store(true)
	}
	return s.accesses.Load()
}

// noteAccess ends a diversion, unless the window is unusable. A try at a lock is no progress, and does not count.
func (w *window) noteAccess(at *access) {
	if !w.diverted.Load() || at.call == "Lock" {
		return
	}
	w.comm.process.windows.accesses.Add(1)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.diverted.Store(w.unusable.Load())
}

// disable makes the window unusable, and reports whether it was usable until now.
func (w *window) disable() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.disableLocked()
}

func (w *window) disableLocked() bool {
	w.diverted.Store(true)
	return !w.unusable.Swap(true)
}
