package mpi

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/engine"
)

// A Request is an operation that was started without blocking. It owns the operation's
// buffers until a call has seen it done, which the race detector checks. An error that no
// call returns is logged once some wait turns slow, and [Comm.Finalize] warns of it.
// A nil Request is done, with a zero [Status].
type Request engine.Request

func (r *Request) inner() *engine.Request { return (*engine.Request)(r) }

func finished(s Status, err error) *Request {
	return (*Request)(engine.Finished(engine.Status{Source: int32(s.Source), Tag: int32(s.Tag), Count: s.Count}, err))
}

// Wait returns the operation's result, and may be repeated. A send's [Status] is zero.
// If ctx ends first, the request stays pending.
func (r *Request) Wait(ctx context.Context) (Status, error) {
	if ctx == nil {
		return Status{}, (*Comm)(nil).check(ctx, "Wait")
	}
	if t := rolling.Load(); t != nil {
		defer t.endWait(t.Begin(), r)
	}
	status, err := r.inner().Wait(ctx)
	if err != nil {
		err = returned(err)
	}
	return statusOf(status), err
}

// Test is [Request.Wait] that does not block. It reports whether the request is done.
func (r *Request) Test() (Status, bool, error) {
	if t := rolling.Load(); t != nil {
		defer t.endWait(t.Begin(), r)
	}
	status, done, err := r.inner().Test()
	if err != nil {
		err = returned(err)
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
		return (*Comm)(nil).check(ctx, "WaitAll")
	}
	if t := rolling.Load(); t != nil {
		defer t.endWait(t.Begin(), reqs...)
	}
	var errs []error
	for i, r := range reqs {
		if r.inner().Succeeded() {
			continue
		}
		if _, err := r.inner().Wait(ctx); err != nil {
			errs = append(errs, err)
			if err == ctx.Err() { //nolint:errorlint // Wait returns it bare, and a request's own error is never that
				return joinReturned(appendFailures(errs, reqs[i+1:]))
			}
		}
	}
	if errs == nil {
		return nil
	}
	return joinReturned(errs)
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

// WaitAny waits for one of the requests, which must all be this rank's. It sets that
// entry to nil, and returns its index and result. If all are nil it returns [Undefined].
func WaitAny(ctx context.Context, reqs []*Request) (int, Status, error) {
	if ctx == nil {
		return Undefined, Status{}, (*Comm)(nil).check(ctx, "WaitAny")
	}
	var first *Request
	if t := rolling.Load(); t != nil {
		span := t.Begin()
		defer func() { t.endWait(span, first) }()
	}
	index, err := engine.WaitAny(ctx, len(reqs), func(i int) *engine.Request { return reqs[i].inner() })
	if index < 0 {
		return Undefined, Status{}, err
	}
	first, reqs[index] = reqs[index], nil
	status, err := first.inner().Wait(ctx)
	return index, statusOf(status), returned(err)
}
