package object

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// A Request is work that was started without blocking, or that can be. Any layer's work is an [engine.Request].
// Package p2p completes and frees it. It is then used again, so its maker must not keep it.
type Request struct {
	Handle abi.Handle
	Kind   RequestKind
	// Active says that the work was started, and that no call has completed it yet.
	Active bool
	// Freed says that the program has given the request up, and that its work goes on.
	Freed bool
	// Pending is the work, and Also is any more of it.
	Pending *engine.Request
	Also    []*engine.Request
	// Comm is retained. It is nil if the request's errors go to no communicator.
	Comm *Comm
	// Steps is nil for a send or a receive that is not persistent.
	Steps *Steps
	// Outcome is set while a request is active although a call has seen its work done.
	Outcome *Outcome
	// Withdrawn says that the program has tried to cancel a send.
	Withdrawn atomic.Bool

	target Target // if it is no communicator
	spare  *Request
	steps  Steps // what Steps points to
}

// A RequestKind says how a request's work becomes its result.
type RequestKind uint8

// The kinds.
const (
	// Spare is that of a request that is not in use, and whose handle is therefore not valid.
	Spare RequestKind = iota
	// Sending and Receiving are those of one message, and need no step to finish.
	Sending
	Receiving
	// Working is that of all others.
	Working
)

// Steps are what a kind of request adds to its work. Each may be nil. They run on a thread of the program's, under no lock.
type Steps struct {
	// Start makes the request persistent, and begins its work once more. It returns nil if that is done.
	Start func() (*engine.Request, error)
	// Finish runs once for each run of the work, when that is first seen done, and gives its result.
	// It is the place to unpack. Without it the status is empty, and the error is the work's.
	Finish func(got engine.Status, err error) (Result, error)
	// Query makes the request a generalized one, and has the last word on each status that is asked for.
	Query func(abi.Status) error
	// Cancel is for MPI_Cancel, which is otherwise an error.
	Cancel func() error
	// Free runs last: when the handle has gone, and any work is finished.
	Free func() error
}

// A Result is what a status tells of a request.
type Result struct {
	Source, Tag, Bytes int
	Cancelled          bool
}

// An Outcome is what [Steps.Finish] has returned.
type Outcome struct {
	Result
	Err error
}

// Empty is the result of work that has received no message.
var Empty = Result{Source: abi.AnySource, Tag: abi.AnyTag}

// Requests holds the requests, the spare ones too.
var Requests = newTable[Request](&abi.RequestKind, abi.ErrRequest)

// spares keep their handles, so that a steady flow of requests allocates nothing, and leaves the table alone.
var spares struct {
	// The lock is taken only under MPI_THREAD_MULTIPLE. At the other levels the program's calls take turns.
	sync.Mutex
	first *Request
}

// noWork stands for work that was done at once.
var noWork = engine.Finished(engine.Status{}, nil)

// NewTransfer returns a request for a send or a receive that has begun. Only in NewRequest may c be nil.
func NewTransfer(kind RequestKind, c *Comm, work *engine.Request) *Request {
	shared := ThreadLevel == abi.ThreadMultiple
	if shared {
		spares.Lock()
	}
	r := spares.first
	if r != nil {
		spares.first = r.spare
	}
	if shared {
		spares.Unlock()
	}
	if r == nil {
		r = new(Request)
		r.Handle = Requests.Add(r)
	}
	if r.Kind, r.Active, r.Pending, r.Comm = kind, true, work, c; c.canBeFreed() {
		c.Retain()
	}
	return r
}

func (c *Comm) canBeFreed() bool { return c != nil && c.Handle >= abi.FirstSlot }

// NewRequest returns a request for work that has begun, or is done if it is nil. The target, which may be nil, gets its errors.
func NewRequest(target Target, work *engine.Request, steps Steps) *Request {
	c, isComm := target.(*Comm)
	r := NewTransfer(Working, c, nil)
	if r.steps, r.Steps = steps, &r.steps; !isComm {
		r.target = target
	}
	r.Begin(work)
	return r
}

// NewPersistent returns an inactive request, whose steps have a Start.
func NewPersistent(target Target, steps Steps) *Request {
	r := NewRequest(target, nil, steps)
	r.Active = false
	return r
}

// Begin makes the request active with this work, which is done if it is nil.
func (r *Request) Begin(work *engine.Request) {
	if r.Active, r.Pending = true, work; work == nil {
		r.Pending = noWork
	}
}

// IsPersistent reports whether the request can be started.
func (r *Request) IsPersistent() bool { return r.Steps != nil && r.Steps.Start != nil }

// Recycle ends a request whose last step has run.
func (r *Request) Recycle() {
	c := r.Comm
	if r.Steps != nil {
		r.Steps, r.steps, r.Also, r.target = nil, Steps{}, nil, nil
	}
	r.Kind, r.Active, r.Freed, r.Pending = Spare, false, false, nil
	shared := ThreadLevel == abi.ThreadMultiple
	if shared {
		spares.Lock()
	}
	r.spare, spares.first = spares.first, r
	if shared {
		spares.Unlock()
	}
	if c.canBeFreed() {
		c.Release()
	}
}

// Fail directs an error, which may be nil, to the request's handler.
func (r *Request) Fail(err error) error {
	if r.Comm != nil {
		return r.Comm.Fail(err)
	}
	return On(r.target, err)
}

// lastFailed is retained. A request may be all that holds its communicator, and is gone by the time that the handler is called.
var lastFailed atomic.Pointer[Comm]

// Fail directs an error, which may be nil, to the handler of a communicator that the caller is about to release.
func (c *Comm) Fail(err error) error {
	if err != nil && c.canBeFreed() {
		c.Retain()
		if old := lastFailed.Swap(c); old != nil {
			old.Release()
		}
	}
	return On(c, err)
}

// InStatus returns the error of a call on several requests, of which this is the first that has failed.
func InStatus(index int, err error) error {
	var target Target
	if e, ok := errors.AsType[*directedError](err); ok {
		target = e.target
	}
	return On(target, Errorf(abi.ErrInStatus, "request %d: %s", index, err.Error()))
}
