package mpi

import (
	"context"
	"fmt"
)

// Handle sets the handler for the active messages with this id on c. A second call
// replaces it, and nil removes it. Messages wait while their id has no handler.
//
// Handlers run without any call on this rank, on other goroutines, so guard what they share. They run
// one at a time for each id, in each sender's order. They may send, even with a blocking [Send].
// The payload is valid until the handler returns.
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
