package mpi

import (
	"context"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/coll"
)

// Handle sets the handler for the active messages with this id on c. A second call
// replaces it, and nil removes it. Messages wait while their id has no handler.
//
// Handlers run without any call on this rank, on other goroutines, so guard what they share. They run
// one at a time for each id, in each sender's order. They may send, even with a blocking [Send].
// The payload is valid until the handler returns. Of a rank that dies, a handler gets the messages up to some point, with no gap.
func (c *Comm) Handle(id int, h func(source int, payload []byte)) {
	if c.Size() > 0 {
		c.core().Handle(id, h)
	}
}

// SendActive sends payload, of up to 64 GiB, to the handler for id on rank dest. It
// returns once payload may be reused, and waits only while dest holds about 64 MiB that nothing has taken.
func (c *Comm) SendActive(ctx context.Context, payload []byte, dest, id int) error {
	call := func() string { return fmt.Sprintf("SendActive to %d, id %d", dest, id) }
	switch {
	case !c.usable(ctx):
		return c.check(ctx, call())
	case !c.core().Has(dest) && dest != ProcNull:
		return c.core().NoSuchRank(call(), dest)
	}
	if err := c.core().SendActive(ctx, payload, dest, id); err != nil {
		return c.core().Explain(call(), dest, err)
	}
	return nil
}

// FlushActive returns once all the active messages that this rank has sent on c have been handled.
func (c *Comm) FlushActive(ctx context.Context) error {
	if err := c.check(ctx, "FlushActive"); err != nil {
		return err
	}
	return c.core().FlushActive(ctx)
}

// Quiesce returns once every rank of c has called it, and every active message on c has been handled, with all that
// those handlers sent on c in turn. That includes the values of each [Mailbox] that was made on c, unless that has been
// revoked. It is collective, and a handler that calls it gets [ErrArgument].
//
// A rank that returns first may send again at once, so a handler can get such messages before its own rank has returned.
func (c *Comm) Quiesce(ctx context.Context) error {
	err := c.check(ctx, "Quiesce")
	if err == nil {
		err = c.core().RefuseHandler("Quiesce")
	}
	if err == nil {
		_, err = c.core().Quiesce(ctx, coll.Quiesce)
	}
	return err
}
