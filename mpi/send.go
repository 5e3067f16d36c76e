package mpi

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// Send sends buf to rank dest, and returns once buf may be reused. Up to 16 KiB it
// needs no receive, while dest has less than about 64 MiB unmatched. A longer one may wait for its receive.
func Send[T any](ctx context.Context, c *Comm, buf []T, dest, tag int) error {
	ep, kind := c.core().Connected(dest), elem.Recent[T]()
	if ep == nil || !isTag(tag) || !kind.Valid() || core.ActiveTracer() != nil || ctx == nil {
		return sendSlow(ctx, c, buf, dest, tag)
	}
	if err := c.core().Channel().Send(ctx, ep, c.core().Envelope(tag, kind, len(buf)), elem.Bytes(buf)); err != nil {
		return c.core().ExplainAt(core.To("Send", dest, tag), err)
	}
	return nil
}

// sendSlow is a send that may be the first of its kind, misused or traced.
func sendSlow[T any](ctx context.Context, c *Comm, buf []T, dest, tag int) error {
	to, b := core.To("Send", dest, tag), bufferOf(buf, elem.Of[T]())
	if !c.accepts(ctx, to, b.Type) {
		return refuse[T](ctx, c, to)
	}
	return c.core().Send(ctx, to, b)
}

// Ssend is [Send] that returns only once a receive has matched the message.
func Ssend[T any](ctx context.Context, c *Comm, buf []T, dest, tag int) error {
	to, b := core.To("Ssend", dest, tag), bufferOf(buf, elem.Of[T]())
	if !c.accepts(ctx, to, b.Type) {
		return refuse[T](ctx, c, to)
	}
	return c.core().Ssend(ctx, to, b)
}

// Isend starts a [Send]. The request owns buf until it is done, and carries any error.
func Isend[T any](c *Comm, buf []T, dest, tag int) *Request {
	ep, kind := c.core().Connected(dest), elem.Recent[T]()
	if ep == nil || !isTag(tag) || !kind.Valid() || core.ActiveTracer() != nil {
		return isendSlow(c, buf, dest, tag)
	}
	return (*Request)(c.core().Channel().Isend(ep, c.core().Envelope(tag, kind, len(buf)), elem.Bytes(buf)))
}

func isendSlow[T any](c *Comm, buf []T, dest, tag int) *Request {
	to, b := core.To("Isend", dest, tag), bufferOf(buf, elem.Of[T]())
	if !c.accepts(context.Background(), to, b.Type) {
		return c.failedRequest(refuse[T](context.Background(), c, to))
	}
	return (*Request)(c.core().Isend(to, b))
}

// Issend starts an [Ssend]: the request is done only once a receive has matched the message. It owns buf until then.
func Issend[T any](c *Comm, buf []T, dest, tag int) *Request {
	to, b := core.To("Issend", dest, tag), bufferOf(buf, elem.Of[T]())
	if !c.accepts(context.Background(), to, b.Type) {
		return c.failedRequest(refuse[T](context.Background(), c, to))
	}
	return (*Request)(c.core().Issend(to, b))
}
