package mpi

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/core/mailbox"
	"github.com/gorun-mpi/gorun/internal/core/window"
)

// A generic function is compiled in the package that uses it, where a function of a third package is
// inlined only if this package has inlined it too. So this names all that the generic fast paths count on.
var _ = func(ctx context.Context, c *core.Comm, w *window.Window, m *mailbox.Mailbox) {
	_, _, _, _ = c.Connected(0), c.Channel(), c.Envelope(0, 0, 0), core.Wanted(0, 0, 0, 0)
	_, _, _ = core.To("", 0, 0), core.From("", 0, 0), c.IsReadyWildcard(0)
	_, _ = w.Holds(0, 0, 0), w.Address(0)
	word, _ := w.Scalar()
	_, _ = w.Reached(0).FetchAdd(ctx, word, 0, 0)
	word, _ = w.Whole()
	_, _ = w.Reached(0).Swap(ctx, word, 0, 0)
	_ = m.Outbox(0).BatchLocked()
	_ = m.Outbox(0).TryLock()
	m.Outbox(0).Unlock()
}
