package engine

import (
	"cmp"
	"time"

	"github.com/gorun-mpi/gorun/internal/callsite"
	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/spin"
)

// This file tells a user why nothing moves.

// A Pending is an operation, or a message that no receive has taken.
type Pending struct {
	// Context is the channel's, or 0 for a wait on no one operation, such as a flush.
	Context uint64
	// Peer is the id of the other worker, or 0 if the operation names none.
	Peer uint64
	// Incoming says that it is a receive, a probe or a message.
	Incoming bool
	// IsRequest says that it was started without blocking.
	IsRequest bool
	// Call is as in an [OpError].
	Call string

	// HasEnvelope says that the rest is set, as it is for all that is tagged.
	HasEnvelope bool
	Source, Tag int
	Type        uint64
	Count       int
}

// A Blocked is a goroutine that sleeps in a call, has asked for a request's Done channel, or has tried a call in vain.
type Blocked struct {
	Pending
	// Stack is as from [callsite.Fill].
	Stack  []uintptr
	Waited time.Duration
}

// An Inspection is what a worker waits for and what it holds, for telling a user why nothing moves.
type Inspection struct {
	Blocked []Blocked
	// Unmatched are the oldest few messages of each metered channel.
	Unmatched []Pending
}

// Tries are the calls that came to nothing: those that only polled, and those that waited until their context ended.
type Tries struct {
	Polls, Waits int
	// First are the first few.
	First []Blocked
}

// An inspector keeps what reports need, and the rest of the worker does not.
type inspector struct {
	// selected holds the requests whose Done channel has been asked for, and who asked when.
	selected map[*operation]*selection
	// A caller that retries what came to nothing is as stuck as one that blocks.
	// Reading a stack is dear, so only wanted more of the tries are described.
	tries  Tries
	wanted int
	// taken counts the tries that came before those.
	taken int
	// segments counts those that were sent.
	segments uint64
}

type selection struct {
	since time.Duration
	stack []uintptr
}

func (i *inspector) noteSelected(op *operation) {
	if i.selected == nil {
		i.selected = map[*operation]*selection{}
	}
	i.selected[op] = &selection{progress.Now(), callers()}
}

// notePoll is inlined, so a polling caller pays a count and a test.
func (i *inspector) notePoll(op *operation) {
	if i.tries.Polls++; i.wanted > 0 {
		i.sample(op, 0)
	}
}

func (i *inspector) noteWait(wait progress.Wait) {
	if i.tries.Waits++; i.wanted > 0 {
		i.sample(wait.Subject, wait.Since)
	}
}

// sample takes the time at which the try began to wait, or 0 if it did not.
func (i *inspector) sample(subject progress.Subject, since time.Duration) {
	i.wanted--
	i.tries.First = append(i.tries.First, describeWait(progress.Wait{Subject: subject, Since: cmp.Or(since, progress.Now())}, callers()))
}

// TakeTries returns the tries since its last call.
func (w *Worker) TakeTries() Tries {
	const described = 16
	w.driver.Lock()
	defer w.driver.Unlock()
	tries := w.inspector.tries
	w.inspector.tries, w.inspector.wanted = Tries{}, described
	w.inspector.taken += tries.Polls + tries.Waits
	return tries
}

// AwaitIdle reports whether it finds, within about so long, a moment at which no other goroutine computes or polls.
func (w *Worker) AwaitIdle(timeout time.Duration) bool {
	return spin.AwaitIdle(&w.driver.Mutex, timeout)
}

// CountTries returns how many tries there have ever been.
func (w *Worker) CountTries() int {
	w.driver.Lock()
	defer w.driver.Unlock()
	return w.inspector.taken + w.inspector.tries.Polls + w.inspector.tries.Waits
}

func describeWait(wait progress.Wait, stack []uintptr) Blocked {
	b := Blocked{Stack: stack, Waited: progress.Now() - wait.Since}
	if op, ok := wait.Subject.(*operation); ok {
		b.Pending = op.describe()
	}
	return b
}

func (op *operation) describe() Pending {
	if op.step != nil {
		return op.step.describe()
	}
	p := op.channel.describe(op.endpoint, op.asked)
	p.Incoming, p.IsRequest, p.Call = op.direction == Receiving, op.request != nil, op.callName()
	p.HasEnvelope = p.Incoming || op.direction == Sending && !op.isActive
	return p
}

func (m *inbound) describe() Pending {
	p := m.channel.describe(m.endpoint, m.envelope)
	p.Incoming, p.HasEnvelope = true, true
	return p
}

func (ch *Channel) describe(ep *Endpoint, e Envelope) Pending {
	p := Pending{Context: ch.context, Source: int(e.Source), Tag: int(e.Tag), Type: e.Type, Count: e.Count}
	if ep != nil {
		p.Peer = uint64(ep.lanes.Peer.Worker)
	}
	return p
}

func callers() []uintptr {
	stack := make([]uintptr, 40) // enough to reach the user from within the deepest collective
	return stack[:callsite.Fill(stack)]
}

// Inspect asks each sleeping goroutine for its stack, which it would cost too much to take on every wait.
func (w *Worker) Inspect() Inspection {
	const (
		fewMessages = 32
		patience    = 100 * time.Millisecond
	)
	var result Inspection
	w.driver.Lock()
	// One that is polling for a moment is asleep again soon.
	for tries := 0; w.driver.Spinning() && tries < 5; tries++ {
		w.driver.Unlock()
		time.Sleep(time.Millisecond)
		w.driver.Lock()
	}
	answers := make(chan Blocked, w.driver.Parked())
	w.driver.VisitSleepers(func(wait progress.Wait) { answers <- describeWait(wait, callers()) })
	for op, s := range w.inspector.selected {
		result.Blocked = append(result.Blocked, describeWait(progress.Wait{Subject: op, Since: s.since}, s.stack))
	}
	for _, ch := range w.channels.byContext {
		if ch.config.Class != Metered {
			continue
		}
		listed := 0
		for m := range ch.unexpected.All {
			result.Unmatched = append(result.Unmatched, m.describe())
			if listed++; listed == fewMessages {
				break
			}
		}
	}
	w.driver.Unlock()

	// One that has been woken meanwhile never answers.
	deadline := time.NewTimer(patience)
	defer deadline.Stop()
	for range cap(answers) {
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
	w.driver.Lock()
	defer w.driver.Unlock()
	blocked = w.driver.Spinning() || w.driver.Parked() > 0
	for op := range w.inspector.selected {
		blocked = blocked || op.channel.config.Class != Control
	}
	activity = w.handlers.sent + w.inspector.segments + uint64(w.transfers.read+w.transfers.written)
	for _, ch := range w.channels.byContext {
		if ch.config.Class != Control {
			activity += ch.posted.Matched() + ch.lateMatches
		}
	}
	for _, ep := range w.endpoints {
		activity += uint64(ep.credit.Available() + ep.lanes.PartlyWritten())
	}
	return blocked, activity
}

// Outages lists the links that do not work.
func (w *Worker) Outages() []Outage {
	w.driver.Lock()
	defer w.driver.Unlock()
	return w.interfaces.Outages()
}
