package ucp

import (
	"runtime"
	"time"
)

// An Inspection is what a worker waits for and what it holds, for telling a user why nothing moves.
type Inspection struct {
	Blocked []Blocked
	// Unmatched are the oldest few messages of each Metered channel.
	Unmatched []Pending
}

// A Pending is an operation, or a message that no receive has taken.
type Pending struct {
	// Channel is nil for a wait on no one operation, such as a flush.
	Channel   *Channel
	Direction Direction
	// Endpoint is nil where the operation names none.
	Endpoint *Endpoint
	Envelope Envelope
	// HasEnvelope is false for [Channel.Await], [Channel.NewRequest] and active messages.
	HasEnvelope bool
	// IsRequest says that it was started without blocking.
	IsRequest bool
}

// A Blocked is a goroutine that sleeps in a call, or has asked for a request's Done channel.
type Blocked struct {
	Pending
	// Stack is as from [runtime.Callers].
	Stack  []uintptr
	Waited time.Duration
}

// A subject is what a goroutine waits for.
type subject struct {
	op    *operation // or nil
	since time.Duration
	stack []uintptr
}

func (s subject) describe() Blocked {
	b := Blocked{Stack: s.stack, Waited: time.Since(epoch) - s.since}
	if op := s.op; op != nil {
		b.Pending = Pending{
			Channel: op.channel, Direction: op.direction, Endpoint: op.endpoint, Envelope: op.asked,
			HasEnvelope: op.direction == Receiving || op.direction == Sending && !op.isActive, IsRequest: op.request != nil,
		}
	}
	return b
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
		for _, m := range ch.unexpected.inOrder.oldest(fewMessages) {
			result.Unmatched = append(result.Unmatched, Pending{
				Channel: ch, Direction: Receiving, Endpoint: m.endpoint, Envelope: m.envelope(), HasEnvelope: true,
			})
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
// changes as messages on any but Control channels are posted or moved.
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
			activity += ch.posted.serial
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
