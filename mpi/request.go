package mpi

import (
	"context"
	"errors"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/record"
)

// A Request is an operation that was started without blocking. It owns the operation's
// buffers until a call has seen it done, which the race detector checks. An error that no
// call returns is logged once some wait turns slow, and [Comm.Finalize] warns of it.
// A nil Request is done, with a zero [Status].
type Request engine.Request

func (r *Request) inner() *engine.Request { return (*engine.Request)(r) }

// failedRequest returns a request that is done, with an error. c may be nil.
func (c *Comm) failedRequest(err error) *Request {
	return (*Request)(c.core().Finished(engine.Status{}, err))
}

// Wait returns the operation's result, and may be repeated. A send's [Status] is zero.
// If ctx ends first, the request stays pending.
func (r *Request) Wait(ctx context.Context) (Status, error) {
	if ctx == nil {
		return Status{}, noComm.check(ctx, "Wait")
	}
	if t := core.ActiveTracer(); t != nil {
		defer endWait(t, t.Begin(), r)
	}
	status, err := r.inner().Wait(ctx)
	if err != nil {
		core.MarkReturned(err)
	}
	return statusOf(status), err
}

// Test is [Request.Wait] that does not block. It reports whether the request is done.
func (r *Request) Test() (Status, bool, error) {
	if t := core.ActiveTracer(); t != nil {
		defer endWait(t, t.Begin(), r)
	}
	status, done, err := r.inner().Test()
	if err != nil {
		core.MarkReturned(err)
	}
	return statusOf(status), done, err
}

// Done returns a channel that is closed when the request is done, for use in a select.
func (r *Request) Done() <-chan struct{} { return r.inner().Done() }

// Cancel withdraws a receive that has not matched, and then [Request.Wait] gives
// [context.Canceled]. It reports false for any other request, which goes on.
func (r *Request) Cancel() bool { return r.inner().Cancel() }

// WaitAll waits for all the requests, skipping nil ones, and joins their errors. Only ctx ends it early.
// A death or a revocation is said once, however many requests it failed.
func WaitAll(ctx context.Context, reqs ...*Request) error {
	if ctx == nil {
		return noComm.check(ctx, "WaitAll")
	}
	if t := core.ActiveTracer(); t != nil {
		defer endWait(t, t.Begin(), reqs...)
	}
	var errs []error
	for i, r := range reqs {
		if r.inner().Succeeded() {
			continue
		}
		if _, err := r.inner().Wait(ctx); err != nil {
			errs = append(errs, err)
			if err == ctx.Err() { //nolint:errorlint // Wait returns it bare, and a request's own error is never that
				errs = appendFailures(errs, reqs[i+1:])
				core.MarkTimedOut(errs)
				return joinFailures(errs)
			}
		}
	}
	if errs == nil {
		return nil
	}
	for _, err := range errs {
		core.MarkReturned(err)
	}
	return joinFailures(errs)
}

func appendFailures(errs []error, reqs []*Request) []error {
	for _, r := range reqs {
		if r != nil {
			if _, _, err := r.inner().Peek(); err != nil {
				errs = append(errs, err)
			}
		}
	}
	return errs
}

// joinFailures joins the errors of several requests. It says once what failed many of them.
func joinFailures(errs []error) error {
	var joined []error
	type repeat struct {
		first     error
		at, count int
	}
	repeats := map[string]*repeat{}
	for _, err := range errs {
		if e, ok := errors.AsType[*core.Error](err); ok && e.Shared() {
			if r := repeats[e.Cause]; r != nil {
				r.count++
				continue
			}
			repeats[e.Cause] = &repeat{first: err, at: len(joined), count: 1}
		}
		joined = append(joined, err)
	}
	for _, r := range repeats {
		if r.count > 1 {
			joined[r.at] = fmt.Errorf("%w (which failed %d requests)", r.first, r.count)
		}
	}
	return errors.Join(joined...)
}

// WaitAny waits for one of the requests, which must all be this rank's. It sets that
// entry to nil, and returns its index and result. If all are nil it returns [Undefined].
func WaitAny(ctx context.Context, reqs []*Request) (int, Status, error) {
	if ctx == nil {
		return Undefined, Status{}, noComm.check(ctx, "WaitAny")
	}
	var first *Request
	if t := core.ActiveTracer(); t != nil {
		span := t.Begin()
		defer func() { endWait(t, span, first) }()
	}
	index, err := engine.WaitAny(ctx, len(reqs), func(i int) *engine.Request { return reqs[i].inner() })
	if index < 0 {
		return Undefined, Status{}, err
	}
	first, reqs[index] = reqs[index], nil
	status, err := first.inner().Wait(ctx)
	if err != nil {
		core.MarkReturned(err)
	}
	return index, statusOf(status), err
}

// endWait ends a traced call that may have seen some of these requests finish.
func endWait(t *core.Tracer, span *record.Span, reqs ...*Request) {
	for _, r := range reqs {
		t.WaitedFor(span, r.inner())
	}
	span.End()
}
