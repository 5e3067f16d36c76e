package progress

import (
	"context"
	"slices"

	"github.com/gorun-mpi/gorun/internal/list"
)

// Work is something that a layer above does in steps, between which it waits for peers.
type Work interface {
	// Ready reports whether the next step can be taken. It is called with the lock.
	Ready() bool
	// Resume takes the steps that need no waiting, without the lock. If any are left, it suspends the task again.
	Resume()
	// Finish takes all the steps, and may block. It has a goroutine to itself.
	Finish()
}

// A Task is work that has no goroutine, since waking one costs as much as dozens of messages. Whoever waits for
// it resumes it. If nobody does, or the wait turns slow, it is detached: a goroutine finishes it.
type Task struct {
	work      Work
	suspended list.Node[Task]
	urgency   Urgency
	// Since it was suspended, it has been ready in so many polls, and the background has seen it.
	neglect int
	seen    bool
	// parked counts the goroutines that sleep until it has got on.
	parked int
}

// An Urgency says how soon a suspended task is detached, if nobody resumes it.
type Urgency uint8

// The urgencies.
const (
	// Relaxed work holds up no peer. It can wait for the background's second look.
	Relaxed Urgency = iota
	// Awaited work has more to send. It can wait for the next look, or for maxNeglect polls once it is ready.
	Awaited
	// Brief work is Awaited, but runs none of the user's code and waits for no call of this rank's. So any caller that polls resumes it.
	Brief
	// Immediate work is detached at once.
	Immediate
)

// maxNeglect outlasts a short exchange, after which its caller is likely to wait for the task.
const maxNeglect = 64

// Init comes before the first use.
func (t *Task) Init(work Work) { t.work, t.suspended.Owner = work, t }

// Suspended reports whether the driver has the task. A nil one is never suspended.
func (t *Task) Suspended() bool { return t != nil && t.suspended.Listed() }

// Suspend leaves a task to the driver. Its work is then not to be touched, unless [Driver.Reclaim] succeeds.
func (d *Driver) Suspend(t *Task, urgency Urgency) {
	t.urgency, t.neglect, t.seen = urgency, 0, false
	d.tasks.Push(&t.suspended)
	if urgency == Immediate || t.parked > 0 || d.closed {
		d.Detach(t)
		return
	}
	if d.WakeBackground(); urgency >= Awaited {
		d.ExpectWork()
	}
}

// Reclaim takes a task back if it is suspended, and reports whether it was.
func (d *Driver) Reclaim(t *Task) bool {
	if !t.Suspended() {
		return false
	}
	d.tasks.Remove(&t.suspended)
	return true
}

// Detach gives a task a goroutine, if it is suspended.
func (d *Driver) Detach(t *Task) {
	if d.Reclaim(t) {
		d.woke = true
		go t.work.Finish()
	}
}

func (d *Driver) detachIf(due func(*Task) bool) {
	var few [4]*Task
	for _, t := range d.tasks.AppendTo(few[:0]) {
		if due(t) {
			d.Detach(t)
		}
	}
}

func (d *Driver) detachAll() {
	for !d.tasks.Empty() {
		d.Detach(d.tasks.First())
	}
}

// detachNeglected follows a poll by a caller that wants something else. That one resumes only a brief task, which is
// returned if there is one. The others run the user's code, which may take long, or wait for that very caller.
func (d *Driver) detachNeglected() (brief *Task) {
	d.detachIf(func(t *Task) bool {
		if t.urgency == Brief && brief == nil {
			brief = t
		} else if t.urgency == Awaited && t.work.Ready() {
			t.neglect++
		}
		return t.neglect > maxNeglect
	})
	return brief
}

// detachOverdue is part of the background's look.
func (d *Driver) detachOverdue() {
	d.detachIf(func(t *Task) bool {
		due := t.seen || t.urgency >= Awaited && !d.spinning
		t.seen = true
		return due
	})
}

func (t *Task) ready() bool { return t.Suspended() && t.work.Ready() }

// ResumeUnlocking resumes a task if it is suspended and ready, and reports whether it was.
func (d *Driver) ResumeUnlocking(t *Task) bool {
	ready := t.ready()
	if ready {
		d.resumeUnlocking(t)
	}
	return ready
}

func (d *Driver) resumeUnlocking(t *Task) {
	d.Reclaim(t)
	d.turns++
	d.Unlock()
	defer d.Lock()
	t.work.Resume()
}

// AttendUnlocking polls, and resumes these tasks whenever they are ready, until done holds or none of them
// is suspended. It leaves other tasks alone, for the reason that detachNeglected gives.
func (d *Driver) AttendUnlocking(ctx context.Context, done func() bool, tasks ...*Task) {
	ready := -1
	over := func() bool { return !slices.ContainsFunc(tasks, (*Task).Suspended) || done() }
	found := func() bool {
		ready = slices.IndexFunc(tasks, (*Task).ready)
		return ready >= 0 || over()
	}
	for !over() {
		result := displaced
		if found() {
			result = satisfied
		} else if !d.spinning {
			result = d.spinUnlocking(ctx, found)
		}
		switch {
		case result == diverted && ctx.Err() == nil:
		case result != satisfied:
			for _, t := range tasks {
				d.Detach(t)
			}
		case ready >= 0:
			d.resumeUnlocking(tasks[ready])
		}
	}
	if !d.standby.Empty() {
		d.passRole()
	}
}

// ExpectTask comes before a goroutine sleeps until a task has got on, and EndExpectingTask after.
// Meanwhile the task is never left suspended. It may be nil.
func (d *Driver) ExpectTask(t *Task) {
	if t != nil {
		t.parked++
		d.Detach(t)
	}
}

// EndExpectingTask undoes [Driver.ExpectTask].
func (*Driver) EndExpectingTask(t *Task) {
	if t != nil {
		t.parked--
	}
}
