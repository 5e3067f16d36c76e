package coll

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/coll/shared"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/list"
	"github.com/gorun-mpi/gorun/internal/race"
)

// Calls that do not block wait in the team's queue, and then in its window. Those in the window are recorded
// as schedules, and go on side by side, though they finish in order. Between two steps the turn lies with the
// team's task, which a waiter resumes. What a schedule cannot do is left to a goroutine.

// maxWindow is how many calls may be under way at once.
const maxWindow = shared.MaxAhead

type queuedCall struct {
	callState
	queued    list.Node[queuedCall]
	request   *engine.Request
	onFailure func(error) error
	recorded  bool
	schedule  schedule
}

// maxSpareScratch is the largest arena that stays with a call for its next use. The hub keeps a larger one.
const maxSpareScratch = 16 * kib

// Start begins a call that goes on by itself.
func (t *Team) Start(call *Call) *engine.Request {
	held := call.appendHeld(make([][]byte, 0, 2), t.hub.worker.Heap())
	var claim race.Claim
	if race.Enabled {
		call.claimBuffers(&claim, t.rank)
	}
	request, hasTurn := t.enqueue(call, claim, t.config.OnFailure)
	if len(held) > 0 {
		t.noteHeapUses(held, request)
	}
	if hasTurn {
		t.advance(false)
	}
	return request
}

// enqueue passes the call's error through onFailure, unless that is nil. A caller that gets the turn must advance.
func (t *Team) enqueue(call *Call, claim race.Claim, onFailure func(error) error) (_ *engine.Request, hasTurn bool) {
	request, hasTurn := t.task.NewRequest(claim)
	t.mu.Lock()
	if t.closed {
		t.mu.Unlock()
		complete(request, t.config.Explain(call.Signature, &Fault{Cause: Closed}), onFailure)
		return request, hasTurn
	}
	if t.Untyped && call.Type != Untyped {
		call.dropType()
	}
	q := t.spareCalls.Get()
	if q == nil {
		q = &queuedCall{callState: callState{ctx: context.Background()}}
		q.queued.Owner = q
	}
	q.call.set(call)
	q.request, q.onFailure = request, onFailure
	q.setPosition(t.history.Add(&call.Signature, t.current))
	t.queue.Push(&q.queued)
	if hasTurn = hasTurn || !t.busy; hasTurn {
		t.fillWindowLocked()
	}
	t.busy, t.lastRequest = true, request
	t.mu.Unlock()
	return request, hasTurn
}

// fillWindowLocked is for the holder of the turn, when some call is unfinished. It makes the oldest the current one.
func (t *Team) fillWindowLocked() {
	for len(t.window) < maxWindow && !t.queue.Empty() {
		t.window = append(t.window, t.queue.Pop())
	}
	t.current, t.faulty = t.window[0].number, t.failed || t.fault != nil
}

// advance does all that needs no waiting, and then passes the turn on.
func (t *Team) advance(runOp bool) {
	for {
		switch o, urgency := t.resumeWindow(runOp); {
		case o == failure || urgency == progress.Immediate:
			t.task.Suspend(progress.Immediate)
			return
		case o != noObstacle:
			t.task.Suspend(urgency)
			return
		}
		for more := true; more; more = runOp && !t.faulty && t.window[0].recorded && t.resume(t.window[0], true) == noObstacle {
			if !t.retire(nil) {
				return
			}
		}
	}
}

// resumeWindow records and resumes the calls that it can. It returns the obstacle to the first, and how urgent the rest is.
func (t *Team) resumeWindow(runOp bool) (first obstacle, urgency progress.Urgency) {
	if t.faulty {
		return failure, progress.Immediate
	}
	if len(t.window) == maxWindow { // more may be queued, and have sent nothing yet
		urgency = progress.Awaited
	}
	exclusive := false
	for i, q := range t.window {
		s := &q.schedule
		// A call that no peer waits for any more can be left until it is first.
		if i == 0 || !q.recorded || s.isAwaited() {
			if !q.recorded && !t.record(q, t.window[:i]) {
				return first, progress.Immediate
			}
			if i == 0 {
				first = t.resume(q, runOp)
			} else if s.overlaps && !exclusive && s.after-t.window[0].schedule.before <= shared.MaxAhead {
				t.resume(q, runOp)
			}
			if s.isAwaited() {
				urgency = progress.Awaited
			}
		}
		exclusive = exclusive || s.exclusive
	}
	return first, urgency
}

// retire ends the first call of the window, and reports whether others are left. If none is, it gives the turn up.
// It does so before the call is seen to finish, so that a blocking one after it finds the team free.
func (t *Team) retire(err error) (more bool) {
	q := t.window[0]
	request, onFailure := q.request, q.onFailure
	t.window = t.window[:copy(t.window, t.window[1:])]
	if a := q.arena; a != nil {
		if a.used = 0; len(a.memory) > maxSpareScratch {
			t.hub.keepArena(a)
			q.arena = nil
		}
	}
	q.forget()
	clear(q.schedule.actions)
	q.request, q.recorded, q.schedule = nil, false, schedule{actions: q.schedule.actions[:0]}
	more = t.endCall(q)
	complete(request, err, onFailure)
	return more
}

func complete(request *engine.Request, err error, onFailure func(error) error) {
	if err != nil && onFailure != nil {
		err = onFailure(err)
	}
	request.Complete(engine.Status{}, err)
}

// queueWork is a team's [progress.Work].
type queueWork struct{ *Team }

// Ready looks at the first call alone. No peer can need a later one sooner.
func (t queueWork) Ready() bool {
	q := t.window[0]
	return t.obstacleToWait(&q.callState, &q.schedule.actions[q.schedule.next]) != latePeer
}

func (t queueWork) Resume() {
	returned := false
	defer func() {
		if !returned { // the waiter may recover, and must not leave with the turn
			t.Revoke("an Op has panicked")
			t.task.Suspend(progress.Immediate)
		}
	}()
	t.advance(true)
	returned = true
}

func (t queueWork) Finish() {
	for more := true; more; {
		t.mu.Lock()
		t.fillWindowLocked()
		broken := t.brokenLocked()
		t.mu.Unlock()
		t.resumeWindow(true)
		q := t.window[0]
		t.callState = &q.callState
		switch s := &q.schedule; {
		case broken:
			t.failBroken()
		case q.recorded:
			for ; !s.done() && t.err == nil; s.next++ {
				t.do(&s.actions[s.next])
			}
		default:
			t.perform()
		}
		t.waitAll() // a call that has failed may have requests left
		more = t.retire(t.result())
	}
}
