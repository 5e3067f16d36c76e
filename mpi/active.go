package mpi

import (
	"context"
	"errors"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/report"
)

// Handle sets the handler for the active messages with this id on c. A second call
// replaces it, and nil removes it. Messages wait while their id has no handler.
//
// Handlers run without any call on this rank, on other goroutines, so guard what they share. They run
// one at a time for each id, in each sender's order. They may send, even with a blocking [Send].
// The payload is valid until the handler returns.
func (c *Comm) Handle(id int, h func(source int, payload []byte)) {
	switch {
	case c.Size() == 0:
	case h == nil:
		c.channel.Handle(int64(id), nil)
	default:
		c.channel.Handle(int64(id), func(m engine.ActiveMessage) { h(int(m.Source), m.Payload) })
	}
}

// SendActive sends payload, of up to 64 GiB, to the handler for id on rank dest. It
// returns once payload may be reused, and waits only if dest has no room.
func (c *Comm) SendActive(ctx context.Context, payload []byte, dest, id int) error {
	call := func() string { return fmt.Sprintf("SendActive to %d, id %d", dest, id) }
	switch ep := c.route(ctx, dest, 0); {
	case ep != nil:
		if t := c.tape(); t != nil {
			defer t.sending(c, dest, report.NoTag, len(payload)).End()
		}
		if err := c.channel.SendActive(ctx, ep, int32(c.rank), int64(id), payload); err != nil {
			return c.explain(call(), dest, err)
		}
		return nil
	case !c.usable(ctx):
		return c.check(ctx, call())
	case !c.has(dest) && dest != ProcNull:
		return c.noSuchRank(call(), dest)
	}
	if err := c.obstacle(dest); err != nil {
		return c.explain(call(), dest, err)
	}
	return nil
}

// FlushActive returns once all the active messages that this rank has sent on c have been handled.
func (c *Comm) FlushActive(ctx context.Context) error {
	if err := c.check(ctx, "FlushActive"); err != nil {
		return err
	}
	if t := c.tape(); t != nil {
		defer t.Begin().End()
	}
	err := c.channel.FlushActive(ctx)
	if failure, ok := errors.AsType[*engine.OpError](err); ok {
		return c.explain("FlushActive", c.rankOf(failure.Endpoint), err)
	}
	return err
}
