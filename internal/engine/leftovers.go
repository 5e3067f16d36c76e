package engine

// Leftovers lets a program that is about to end tell its user of loose ends.
func (w *Worker) Leftovers() Leftovers {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed {
		w.takeTurn()
		w.progress()
	}
	left := Leftovers{Unreceived: w.drain.dropped, Example: w.drain.firstDropped, Running: w.handlers.running}
	add := func(op *operation) {
		if op != nil && op.request != nil && op.channel.config.Class == Metered {
			r := op.request
			left.Requests = append(left.Requests, PendingRequest{Pending: op.describe(), Test: func() (done bool, err error) {
				_, done, err = r.Test()
				return done, err
			}})
		}
	}
	for _, ch := range w.channels.byContext {
		if ch.config.Class != Metered {
			continue
		}
		for m := range ch.unexpected.inOrder.all {
			left.Unreceived++
			if m == ch.unexpected.inOrder.first() {
				left.Example = m.describe()
			}
		}
		for _, op := range ch.waiting() {
			add(op)
		}
	}
	for _, ep := range w.endpoints {
		for out := range ep.sends.all {
			add(out.send)
		}
	}
	return left
}
