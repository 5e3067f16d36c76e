package engine

// Leftovers is what a worker has not seen through on its metered channels.
type Leftovers struct {
	// Unreceived counts the messages that it holds, or dropped as it drained. Example is a tagged one, if there is any.
	Unreceived int
	Example    Pending
	Requests   []PendingRequest
	// Running counts the handlers that are under way.
	Running int
}

// A PendingRequest is a send or a receive that was pending when it was listed.
type PendingRequest struct {
	Pending
	// Test says how it stands now.
	Test func() (done bool, err error)
}

// Leftovers lets a program that is about to end tell its user of loose ends.
func (w *Worker) Leftovers() Leftovers {
	w.PollOnce()
	w.driver.Lock()
	defer w.driver.Unlock()
	left := Leftovers{Unreceived: w.drain.dropped, Example: w.drain.firstDropped, Running: w.handlers.running}
	listed := map[*operation]bool{}
	add := func(op *operation) {
		if op != nil && op.step != nil {
			op = op.step.whole
		}
		if op != nil && op.request != nil && op.channel.config.Class == Metered && !listed[op] {
			listed[op] = true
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
		for m := range ch.unexpected.All {
			if left.Unreceived++; !left.Example.HasEnvelope {
				left.Example = m.describe()
			}
		}
		for _, op := range ch.posted.Waiting() {
			add(op)
		}
	}
	for _, ep := range w.endpoints {
		for out := range ep.sends.All {
			add(out.send)
		}
	}
	return left
}
