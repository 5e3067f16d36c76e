package engine

import (
	"runtime"
	"time"
)

// A subject is what a goroutine waits for.
type subject struct {
	op    *operation // or nil
	since time.Duration
	stack []uintptr
}

func (s subject) describe() Blocked {
	b := Blocked{Stack: s.stack, Waited: time.Since(epoch) - s.since}
	if s.op != nil {
		b.Pending = s.op.describe()
	}
	return b
}

func (op *operation) describe() Pending {
	p := op.channel.describe(op.endpoint, op.asked)
	p.Incoming, p.IsRequest = op.direction == Receiving, op.request != nil
	p.HasEnvelope = p.Incoming || op.direction == Sending && !op.isActive
	return p
}

func (m *inbound) describe() Pending {
	p := m.channel.describe(m.endpoint, m.envelope())
	p.Incoming, p.HasEnvelope = true, true
	return p
}

func (ch *Channel) describe(ep *Endpoint, e Envelope) Pending {
	p := Pending{Context: ch.context, Source: int(e.Source), Tag: int(e.Tag), Type: e.Type, Count: e.Count}
	if ep != nil {
		p.Peer = uint64(ep.peer.Worker)
	}
	return p
}

func callers() []uintptr {
	stack := make([]uintptr, 24)
	return stack[:runtime.Callers(2, stack)]
}

// Inspect asks each sleeping goroutine for its stack, which it would cost too much to take on every wait.
func (w *Worker) Inspect() Inspection {
	const (
		fewMessages = 32
		patience    = 100 * time.Millisecond
	)
	var result Inspection
	w.mu.Lock()
	// One that is polling for a moment is asleep again soon.
	for tries := 0; w.driver.spinning && tries < 5; tries++ {
		w.mu.Unlock()
		time.Sleep(time.Millisecond)
		w.mu.Lock()
	}
	sleepers := w.driver.sleepers.snapshot(nil)
	answers := make(chan Blocked, len(sleepers))
	for _, me := range sleepers {
		me.ask(answers)
	}
	for _, s := range w.driver.selected {
		result.Blocked = append(result.Blocked, s.describe())
	}
	for _, ch := range w.channels.byContext {
		if ch.config.Class != Metered {
			continue
		}
		listed := 0
		for m := range ch.unexpected.inOrder.all {
			result.Unmatched = append(result.Unmatched, m.describe())
			if listed++; listed == fewMessages {
				break
			}
		}
	}
	w.mu.Unlock()

	// One that has been woken meanwhile never answers.
	deadline := time.NewTimer(patience)
	defer deadline.Stop()
	for range sleepers {
		select {
		case b := <-answers:
			result.Blocked = append(result.Blocked, b)
		case <-deadline.C:
			return result
		}
	}
	return result
}

// Activity reports whether a goroutine is blocked on the worker, and returns a number that
// changes as messages on any but control channels are sent, moved or matched.
func (w *Worker) Activity() (blocked bool, activity uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	blocked = w.driver.spinning || w.driver.parked > 0
	for op := range w.driver.selected {
		blocked = blocked || op.channel.config.Class != Control
	}
	activity = w.handlers.sent
	for _, ch := range w.channels.byContext {
		if ch.config.Class != Control {
			activity += ch.matches()
		}
	}
	for _, ep := range w.endpoints {
		activity += uint64(ep.credit)
		for _, l := range ep.lanes {
			if l != nil && l.next() != nil {
				activity += uint64(l.next().offset + l.next().sent)
			}
		}
	}
	return blocked, activity
}

// matches counts the receives and probes that have found a message. It is worked out from those
// that have not, which spares the path of a message. Of a great many pending ones, some count too.
func (ch *Channel) matches() uint64 {
	const mostCounted = 4096
	pending := 0
	count := func(*operation) bool {
		pending++
		return pending < mostCounted
	}
	ch.probes.all(count)
	ch.posted.fresh.all(count)
	return ch.posted.serial - ch.posted.withdrawn - uint64(pending+ch.posted.passed.owners)
}
