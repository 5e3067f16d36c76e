package p2p

import (
	"cmp"
	"context"
	"errors"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/record"
)

// A request's life, from the program's side:
//
//	inactive ──start──► active ──work is done──► described, any number of times ──► completed ──► inactive, or recycled

// find returns the request that a handle names.
func find(h abi.Handle) (*object.Request, error) {
	if r := object.Requests.Lookup(h); r != nil && r.Kind != object.Spare && !r.Freed {
		return r, nil
	}
	return nil, object.Requests.Invalid(h)
}

// findActive is find for the calls that skip a null or inactive request. It returns nil for those.
func findActive(h abi.Handle) (*object.Request, error) {
	if h == abi.RequestNull {
		return nil, nil
	}
	r, err := find(h)
	if err != nil || !r.Active {
		return nil, err
	}
	return r, nil
}

// unfinished returns a part of an active request's work that is not done, or nil. It makes no progress.
func unfinished(r *object.Request) *engine.Request {
	if _, done, _ := r.Pending.Peek(); !done {
		return r.Pending
	}
	for _, part := range r.Also {
		if _, done, _ := part.Peek(); !done {
			return part
		}
	}
	return nil
}

// poll makes progress if the work is not done, and reports whether it is then.
func poll(r *object.Request) bool {
	for part := unfinished(r); part != nil; part = unfinished(r) {
		if _, done, _ := part.Test(); !done {
			return false
		}
	}
	return true
}

// A call is one that waits for requests or tests them. It is empty unless the rank is traced.
type call struct {
	tracer *core.Tracer
	span   *record.Span
}

func begin() call {
	if t := core.ActiveTracer(); t != nil {
		return call{t, t.Begin()}
	}
	return call{}
}

func (c call) end() {
	if c.tracer != nil {
		c.span.End()
	}
}

func (c call) wait(work *engine.Request) (engine.Status, error) {
	got, err := work.Wait(context.Background())
	if c.tracer != nil {
		c.tracer.WaitedFor(c.span, work)
	}
	return got, err
}

// outcome waits for an active request's work, and returns what came of it.
func (c call) outcome(r *object.Request) (o object.Outcome) {
	if r.Outcome != nil {
		return *r.Outcome
	}
	got, err := c.wait(r.Pending)
	for _, part := range r.Also {
		_, _ = c.wait(part) // its error is for Finish to find
	}
	switch {
	case r.Kind == object.Receiving:
		o.Result, o.Err = resultOfReceive(r.Comm, got, err)
	case r.Kind == object.Sending:
		o.Result, o.Err = resultOfSend(r, err)
	case r.Steps.Finish != nil:
		o.Result, o.Err = r.Steps.Finish(got, err)
	default:
		o.Result, o.Err = object.Empty, err
	}
	return o
}

var cancelled = object.Result{Source: abi.AnySource, Tag: abi.AnyTag, Cancelled: true}

func resultOfReceive(c *object.Comm, got engine.Status, err error) (object.Result, error) {
	if err != nil && errors.Is(err, context.Canceled) {
		return cancelled, nil
	}
	return received(c, got), err
}

// resultOfSend counts a send as cancelled if the receiver has refused it, whether for the withdrawal or for its own end.
func resultOfSend(r *object.Request, err error) (object.Result, error) {
	if err != nil && r.Withdrawn.Load() && (errors.Is(err, context.Canceled) || core.ClassOf(err) == core.Finalized) {
		core.MarkReturned(err)
		return cancelled, nil
	}
	return object.Empty, err
}

// describe waits for an active request, fills in the status, and leaves the request active.
func (c call) describe(r *object.Request, status abi.Status) error {
	if r.Outcome == nil {
		o := c.outcome(r)
		r.Outcome = &o
	}
	return r.Fail(report(r, *r.Outcome, status))
}

func report(r *object.Request, o object.Outcome, status abi.Status) error {
	if setResult(status, o.Result); r.Steps != nil && r.Steps.Query != nil {
		return cmp.Or(o.Err, r.Steps.Query(status))
	}
	return o.Err
}

// complete is describe that ends the request's activity, even if it has failed. It returns what becomes of the handle.
func (c call) complete(r *object.Request, status abi.Status) (abi.Handle, error) {
	err := r.Fail(report(r, c.outcome(r), status))
	if deactivate(r); r.IsPersistent() {
		return r.Handle, err
	}
	return abi.RequestNull, cmp.Or(err, destroy(r))
}

func deactivate(r *object.Request) {
	if r.Active, r.Outcome = false, nil; r.Withdrawn.Load() {
		r.Withdrawn.Store(false)
	}
}

// destroy ends an inactive request.
func destroy(r *object.Request) (err error) {
	if r.Steps != nil && r.Steps.Free != nil {
		err = r.Fail(r.Steps.Free())
	}
	r.Recycle()
	return err
}

// completeTransfer is the fast path of complete. It takes any request or nil, and waits for it if it is an active send or receive.
// Unless that has succeeded, it is not ok, and has changed nothing.
func completeTransfer(r *object.Request, status abi.Status) (h abi.Handle, ok bool) {
	if r == nil || r.Kind == object.Working || !r.Active || r.Freed || core.ActiveTracer() != nil {
		return 0, false
	}
	if !status.Ignored() || !r.Pending.Succeeded() {
		switch got, err := r.Pending.Wait(context.Background()); {
		case err != nil:
			return 0, false
		case r.Kind == object.Receiving:
			setReceived(status, r.Comm, got)
		default:
			status.Set(abi.AnySource, abi.AnyTag, 0)
		}
	}
	if deactivate(r); r.Steps != nil {
		return r.Handle, true
	}
	r.Recycle()
	return abi.RequestNull, true
}

// Cancel implements MPI_Cancel.
func Cancel(h *abi.Handle) error {
	r, err := find(*h)
	switch {
	case err != nil || !r.Active:
		return err
	case r.Kind == object.Receiving:
		r.Pending.Cancel()
	case r.Kind == object.Sending:
		work := r.Pending // another thread may complete r meanwhile
		r.Withdrawn.Store(true)
		work.Withdraw()
		_, _, err := work.Peek()
		core.MarkReturned(err) // a refusal is nothing to warn of
	case r.Steps.Cancel != nil:
		return r.Fail(r.Steps.Cancel())
	default:
		return r.Fail(object.Errorf(abi.ErrRequest, "only a send, a receive or a generalized request can be cancelled"))
	}
	return nil
}
