package engine

import (
	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/race"
)

// A Task is a [progress.Task] that completes the external requests of one channel. Waiting for them or testing them resumes it.
type Task struct {
	channel *Channel
	task    progress.Task
}

// Init comes before the first use.
func (t *Task) Init(ch *Channel, work progress.Work) {
	t.channel, ch.task = ch, &t.task
	t.task.Init(work)
}

// NewRequest is [Channel.NewRequest] for the task's work. It also takes the task back if it is suspended, and reports that.
func (t *Task) NewRequest(claim race.Claim) (_ *Request, reclaimed bool) {
	ch, w := t.channel, t.channel.worker
	claim.Begin(ch.claims, w.claims)
	w.driver.Lock()
	defer w.driver.Unlock()
	return w.newRequest(ch.newOperation(external, nil, Envelope{}, nil), claim), w.driver.Reclaim(&t.task)
}

// Suspend leaves the task to the worker.
func (t *Task) Suspend(urgency progress.Urgency) {
	d := &t.channel.worker.driver
	d.Lock()
	d.Suspend(&t.task, urgency)
	d.Unlock()
}

// Detach gives the task a goroutine, if it is suspended.
func (t *Task) Detach() {
	d := &t.channel.worker.driver
	d.Lock()
	d.Detach(&t.task)
	d.Unlock()
}
