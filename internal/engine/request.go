package engine

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/race"
)

// A Request is the handle of an operation that was started without blocking. A nil or zero one is done.
type Request struct {
	// A handle may be kept for ever, so it cannot be pooled. It is three words,
	// since allocating more would cost as much as a message.

	claim race.Claim // empty without the detector
	// op never changes. After a success it is in use elsewhere, and only its worker may be read.
	// After a failure it keeps the error.
	op          *operation
	source, tag int32
	// outcome is 0 while the request is pending, and is stored last: 1+count for success, or else failed.
	outcome atomic.Int64
}

const failed = -1

// sentAtOnce is shared by all sends that were done before they returned.
var sentAtOnce = Finished(Status{}, nil)

// Finished returns a request that is done already.
func Finished(status Status, err error) *Request {
	r := &Request{source: status.Source, tag: status.Tag}
	if err != nil {
		r.op = &operation{status: status, err: err}
		r.outcome.Store(failed)
	} else {
		r.outcome.Store(1 + int64(status.Count))
	}
	return r
}

// A slab is what handles are cut from. With the allocator's header it is just under 4 KiB.
type slab [170]Request

// newRequest cuts a handle for op.
func (w *Worker) newRequest(op *operation, claim race.Claim) *Request {
	p := &w.pools
	if p.uncut == 0 {
		p.slab, p.uncut = new(slab), len(slab{})
		p.slabsMade++
	}
	r := &p.slab[len(slab{})-p.uncut]
	p.uncut--
	r.claim, r.op, op.request = claim, op, r
	return r
}

// withClaim returns a handle of its own for a send that is done, or only held back.
func (r *Request) withClaim(claim race.Claim) *Request {
	claim.Complete(0)
	own := &Request{claim: claim, op: r.op}
	own.outcome.Store(r.outcome.Load())
	return own
}

func (r *Request) finished() bool { return r == nil || r.outcome.Load() != 0 || r.op == nil }

func (r *Request) result() (Status, error) {
	if r == nil {
		return Status{}, nil
	}
	r.claim.Release()
	outcome := r.outcome.Load()
	if outcome == failed {
		return r.op.status, r.op.err
	}
	return Status{Source: r.source, Tag: r.tag, Count: int(max(0, outcome-1))}, nil
}

// isHeldBack reports whether r stands for sends that are done but for their batch, and pushes that out.
func (r *Request) isHeldBack() bool {
	w := r.op.worker
	if r.op != w.pools.heldBack.op {
		return false
	}
	w.driver.Lock()
	defer w.driver.Unlock()
	w.driver.PushBacklog()
	return true
}

// Succeeded reports whether the request is known to be done, without error. It costs one load, and makes no progress.
func (r *Request) Succeeded() bool {
	if race.Enabled && r != nil {
		if r.outcome.Load() <= 0 {
			return false
		}
		r.claim.Release()
	}
	return r == nil || r.outcome.Load() > 0
}

// Wait returns the result, as often as it is asked. If ctx ends first it returns
// the context's bare error, and the request stays pending.
func (r *Request) Wait(ctx context.Context) (Status, error) {
	if !r.finished() && !r.isHeldBack() {
		if err := r.waitSlow(ctx); err != nil {
			return Status{}, err
		}
	}
	return r.result()
}

func (r *Request) waitSlow(ctx context.Context) error {
	w := r.op.worker
	w.driver.Lock()
	defer w.driver.Unlock()
	switch {
	case r.finished():
		return nil
	case r.op.direction == external:
		if w.driver.AttendUnlocking(ctx, r.finished, r.op.channel.task); r.finished() {
			return nil
		}
		return r.parkUnlocking(ctx)
	default:
		return w.driver.WaitUnlocking(ctx, &r.op.waiters, r.finished, r.op)
	}
}

// parkUnlocking waits for work that has a goroutine. That drives the worker, and a second spinner would only be in the way.
func (r *Request) parkUnlocking(ctx context.Context) error {
	d, task := &r.op.worker.driver, r.op.channel.task
	d.ExpectTask(task)
	defer d.EndExpectingTask(task)
	for wait := (progress.Wait{Subject: r.op, Since: progress.Now()}); !r.finished(); {
		if err := d.ParkUnlocking(ctx, &r.op.waiters, wait); err != nil && !r.finished() {
			return err
		}
	}
	return nil
}

// Test is Wait that does not block.
func (r *Request) Test() (status Status, done bool, err error) {
	if !r.finished() && !r.isHeldBack() && !r.poll() {
		return Status{}, false, nil
	}
	status, err = r.result()
	return status, true, err
}

// poll polls once for a pending request, and reports whether it is done.
func (r *Request) poll() bool {
	w := r.op.worker
	w.driver.Lock()
	defer w.driver.Unlock()
	if !r.resumeUnlocking() {
		w.driver.PollUnlocking()
		r.resumeUnlocking()
	}
	if r.finished() {
		return true
	}
	w.inspector.notePoll(r.op)
	return false
}

// Resume lets the request's task go on, if it has one that can. It is for a caller that has just polled for another request.
func (r *Request) Resume() {
	if !r.finished() {
		d := &r.op.worker.driver
		d.Lock()
		defer d.Unlock()
		r.resumeUnlocking()
	}
}

// resumeUnlocking reports whether the request waits for a task, which could go on.
func (r *Request) resumeUnlocking() bool {
	return r.op.direction == external && !r.finished() && r.op.worker.driver.ResumeUnlocking(r.op.channel.task)
}

var alreadyDone = func() chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}()

func (r *Request) closedChannel() <-chan struct{} {
	if !race.Enabled || r == nil {
		return alreadyDone
	}
	done := make(chan struct{})
	r.claim.ReleaseBy(done)
	return done
}

// Done returns a channel that is closed when the request is done.
func (r *Request) Done() <-chan struct{} {
	if r.finished() || r.isHeldBack() {
		return r.closedChannel()
	}
	w := r.op.worker
	w.driver.Lock()
	defer w.driver.Unlock()
	if r.finished() {
		return r.closedChannel()
	}
	if r.op.done == nil {
		r.op.done = make(chan struct{})
	}
	if r.op.direction == external {
		w.driver.Detach(r.op.channel.task)
	}
	if w.inspector.selected[r.op] == nil {
		w.inspector.noteSelected(r.op)
		w.driver.HandOver()
	}
	return r.op.done
}

// Cancel withdraws a receive that has not matched, which then fails with
// [context.Canceled]. It reports whether it did.
func (r *Request) Cancel() bool {
	if r.finished() || r.isHeldBack() {
		return false
	}
	r.op.worker.driver.Lock()
	defer r.op.worker.driver.Unlock()
	if r.finished() {
		return false
	}
	r.op.worker.inspector.notePoll(r.op)
	return r.op.unpost(context.Canceled)
}

// WaitAny returns the index of a request that is done, of the n that at yields.
// It skips nil ones, and returns -1 if all are nil. They must belong to one worker.
func WaitAny(ctx context.Context, n int, at func(int) *Request) (int, error) {
	var pending *Request
	found := -1
	scan := func() bool {
		for i := range n {
			switch r := at(i); {
			case r == nil:
			case r.finished() || r.op == r.op.worker.pools.heldBack.op:
				r.claim.Release()
				found = i
				return true
			default:
				pending = r
			}
		}
		return false
	}
	if scan() || pending == nil {
		return found, nil
	}
	w := pending.op.worker
	w.driver.Lock()
	defer w.driver.Unlock()
	tasks := make([]*progress.Task, 0, 4)
	for i := range n {
		if r := at(i); !r.finished() && r.op.direction == external && !slices.Contains(tasks, r.op.channel.task) {
			tasks = append(tasks, r.op.channel.task)
		}
	}
	if w.driver.AttendUnlocking(ctx, scan, tasks...); scan() {
		return found, nil
	}
	err := w.driver.WaitUnlocking(ctx, &w.driver.Events, scan, pending.op)
	return found, err
}

// external marks an operation that its maker finishes.
const external = Receiving + 1

// NewRequest returns a request for work that a layer above carries out, and ends by [Request.Complete].
func (ch *Channel) NewRequest(claim race.Claim) *Request {
	w := ch.worker
	claim.Begin(ch.claims, w.claims)
	w.driver.Lock()
	defer w.driver.Unlock()
	w.driver.NoteWoken() // the goroutine that will do the work
	return w.newRequest(ch.newOperation(external, nil, Envelope{}, nil), claim)
}

// Complete gives a request from [Channel.NewRequest] its result. It is called once.
func (r *Request) Complete(status Status, err error) {
	op := r.op
	op.worker.driver.Lock()
	defer op.worker.driver.Unlock()
	op.status, op.err = status, err
	op.finish()
}

// Peek is Test for an onlooker: it makes no progress, and does not count as the program's having seen the result.
func (r *Request) Peek() (status Status, done bool, err error) {
	switch outcome := r.outcome.Load(); {
	case outcome == failed:
		return r.op.status, true, r.op.err
	case outcome > 0:
		return Status{Source: r.source, Tag: r.tag, Count: int(outcome - 1)}, true, nil
	default:
		return Status{}, r.op == nil || r.op == r.op.worker.pools.heldBack.op, nil
	}
}

// OnDone has f called once the request is done, perhaps at once. It must not call the worker.
func (r *Request) OnDone(f func(Status, error)) {
	if _, done, _ := r.Peek(); !done {
		r.op.worker.driver.Lock()
		defer r.op.worker.driver.Unlock()
	}
	if status, done, err := r.Peek(); done {
		f(status, err)
		return
	}
	// The channel makes finish call signalDone, so requests that nobody watches pay for no further test.
	if r.op.watcher = f; r.op.done == nil {
		r.op.done = make(chan struct{})
	}
}

// signalDone tells those who asked to hear of the end of op's request.
func (op *operation) signalDone(r *Request) {
	if op.step != nil {
		op.step.onPartDone(op)
		return
	}
	if watcher := op.watcher; watcher != nil {
		status, _, err := r.Peek()
		watcher(status, err)
	}
	r.claim.ReleaseBy(op.done)
	op.done, op.watcher = nil, nil
	if w := op.worker; w.inspector.selected[op] != nil {
		delete(w.inspector.selected, op)
		w.driver.NoteWoken()
	}
}
