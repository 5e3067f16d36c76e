package ucp

// Leftovers is what a worker has not seen through on its Metered channels.
type Leftovers struct {
	// Dropped counts the messages that nothing would take after [Worker.Drain].
	Dropped int
	// Unmatched counts those that it still holds, and Example is one of either kind.
	Unmatched int
	Example   Leftover
	// Requests are the sends and receives that were started without blocking, and are pending.
	Requests []Leftover
	// Registered and Running count handlers.
	Registered, Running int
}

// A Leftover is a message or a request.
type Leftover struct {
	Direction Direction
	// Endpoint is the peer, or nil for a receive that names none.
	Endpoint *Endpoint
	Envelope Envelope
	// Request is nil for a message.
	Request *Request
}

// Leftovers lets a program that is about to end tell its user of loose ends.
func (w *Worker) Leftovers() Leftovers {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed {
		w.takeTurn()
		w.progress()
	}
	left := Leftovers{Dropped: w.drain.dropped, Example: w.drain.firstDropped, Registered: w.handlers.registered, Running: w.handlers.running}
	for _, ch := range w.channels.byContext {
		if ch.config.Class != Metered {
			continue
		}
		if m := ch.unexpected.inOrder.first(); m != nil {
			left.Unmatched += len(ch.unexpected.inOrder.snapshot(nil))
			left.Example = m.leftover()
		}
		for _, op := range ch.waiting() {
			left.add(op)
		}
	}
	for _, ep := range w.endpoints {
		for _, out := range ep.sends.snapshot(nil) {
			left.add(out.send)
		}
	}
	return left
}

func (left *Leftovers) add(op *operation) {
	if op != nil && op.request != nil && op.channel.config.Class == Metered {
		left.Requests = append(left.Requests, Leftover{op.direction, op.endpoint, op.asked, op.request})
	}
}

func (m *inbound) leftover() Leftover {
	return Leftover{Direction: Receiving, Endpoint: m.endpoint, Envelope: m.envelope()}
}
