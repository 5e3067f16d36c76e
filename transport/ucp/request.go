package ucp

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/engine"
)

// A Request is the handle of an operation that was started without blocking. It
// owns the operation's buffer until it is done. Any goroutine may use it. A nil or
// zero Request is done.
type Request engine.Request

func (r *Request) inner() *engine.Request { return (*engine.Request)(r) }

// Wait returns the result, as often as it is asked. If ctx ends first it returns
// the context's bare error, and the request stays pending.
func (r *Request) Wait(ctx context.Context) (Status, error) { return result(r.inner().Wait(ctx)) }

// Test is Wait that does not block.
func (r *Request) Test() (status Status, done bool, err error) {
	got, done, err := r.inner().Test()
	return Status(got), done, err
}

// Done returns a channel that is closed when the request is done.
func (r *Request) Done() <-chan struct{} { return r.inner().Done() }

// Cancel withdraws a receive that has not matched, which then fails with
// [context.Canceled]. It reports whether it did.
func (r *Request) Cancel() bool { return r.inner().Cancel() }
