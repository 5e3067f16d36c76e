package mpi

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/core/mailbox"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// A Mailbox sends small values to handlers on any rank, and gathers them into batches on the way, so that
// a value costs far less than a message. It suits irregular work, such as a search of a graph: post each
// value to the rank that owns it, let the handlers post in turn, and call [Mailbox.Quiesce] to learn that all is done.
//
// A mailbox has a communicator of its own, so the one it was made on may be freed, and may have any
// number of mailboxes and handlers. Revoking that one revokes the mailbox.
type Mailbox[T any] struct {
	untyped mailbox.Mailbox
}

// NewMailbox makes a mailbox whose values go to handle. It is collective, and gives [ErrMismatch] if T differs between ranks.
//
// handle runs as a handler of [Comm.Handle] does: on another goroutine, with no call on this rank, one
// batch at a time, and perhaps before NewMailbox has returned. The batch is never empty, and is valid until handle returns.
func NewMailbox[T any](ctx context.Context, c *Comm, handle func(m *Mailbox[T], source int, batch []T)) (*Mailbox[T], error) {
	kind := elem.Of[T]()
	switch err := c.check(ctx, "NewMailbox"); {
	case err != nil:
		return nil, err
	case !kind.Valid():
		return nil, pointerTypeError[T](c, "NewMailbox")
	case handle == nil:
		return nil, c.misuse("NewMailbox", "the handler is nil")
	}
	m := &Mailbox[T]{}
	untyped := func(source int, batch []byte, count int) { handle(m, source, elem.SliceOf[T](batch, count)) }
	if err := m.untyped.Open(ctx, c.core(), kind, elem.Size[T](), untyped); err != nil {
		return nil, err
	}
	return m, nil
}

// Post sends v to the handler on rank dest, which may be this one. The value leaves within a few
// milliseconds, with no further call. Values from one goroutine to one rank keep their order.
//
// Post waits only while dest holds about 64 MiB that nothing has taken. A handler may call it, and then never
// deadlocks: handlers that wait for each other go past that bound. If Post returns an error, v was not posted.
// Values for a rank that dies are lost, and later calls give [ErrRankFailed].
func (m *Mailbox[T]) Post(ctx context.Context, v T, dest int) error {
	if m == nil || ctx == nil {
		return m.postSlow(ctx, v, dest)
	}
	if ctx.Err() != nil || core.ActiveTracer() != nil {
		return m.postSlow(ctx, v, dest)
	}
	if outbox := m.untyped.Outbox(dest); outbox != nil && outbox.TryLock() {
		if elem.Append(outbox.BatchLocked(), v) {
			outbox.Unlock()
			return nil
		}
		outbox.Unlock()
	}
	return m.postSlow(ctx, v, dest)
}

func (m *Mailbox[T]) postSlow(ctx context.Context, v T, dest int) error {
	switch c := m.comm(); {
	case !c.usable(ctx):
		return m.check(ctx, mailbox.PostCall(dest))
	case !c.core().Has(dest) && dest != ProcNull:
		return c.core().NoSuchRank(mailbox.PostCall(dest), dest)
	}
	return m.untyped.Post(ctx, elem.Bytes([]T{v}), dest)
}

// Quiesce returns once every rank has called it, and every value posted to m has been handled, with
// all that the handlers posted to m in turn. It is collective, and a handler that calls it gets [ErrArgument].
// If handlers post from one mailbox to another, use [Comm.Quiesce], which waits for all of them.
//
// A rank that returns first may post again at once, so a handler can get such values before its own rank has returned.
// Cancelling Quiesce revokes the mailbox, but not the communicator that it was made on.
func (m *Mailbox[T]) Quiesce(ctx context.Context) error {
	if err := m.check(ctx, "Mailbox.Quiesce"); err != nil {
		return err
	}
	return m.untyped.Quiesce(ctx)
}

// Free is a [Mailbox.Quiesce], after which the mailbox is gone, even if that failed. Later calls
// give [ErrFinalized]. A mailbox need not be freed: [Comm.Finalize] also delivers all that was posted.
func (m *Mailbox[T]) Free(ctx context.Context) error {
	if err := m.check(ctx, "Mailbox.Free"); err != nil {
		return err
	}
	return m.untyped.Free(ctx)
}

// comm returns nil unless m came from NewMailbox.
func (m *Mailbox[T]) comm() *Comm {
	if m == nil {
		return nil
	}
	return (*Comm)(m.untyped.Comm())
}

func (m *Mailbox[T]) check(ctx context.Context, call string) error {
	if m.comm() == nil {
		return noComm.misuse(call, "the mailbox is nil")
	}
	return m.comm().check(ctx, call)
}
