package mpi

import (
	"context"
	"math"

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

func bufferOf[T any](buf []T, kind elem.Type) core.Buffer {
	return core.Buffer{Bytes: elem.Bytes(buf), Type: kind, Count: len(buf), Unit: elem.Size[T]()}
}

// accepts reports that the arguments of a point-to-point call are sound. If they are not, refuse says why.
func (c *Comm) accepts(ctx context.Context, t *core.Target, kind elem.Type) bool {
	return c.usable(ctx) && c.hasPeer(t) && hasTag(t) && kind.Valid()
}

func (c *Comm) hasPeer(t *core.Target) bool {
	return c.core().Has(t.Rank) || t.Rank == ProcNull || t.Receiving && t.Rank == AnySource
}

func isTag(tag int) bool { return uint(tag) <= math.MaxInt32 }

func hasTag(t *core.Target) bool {
	return isTag(t.Tag) || t.Receiving && t.Tag == AnyTag
}

func refuse[T any](ctx context.Context, c *Comm, t *core.Target) error {
	switch {
	case !c.usable(ctx):
		return c.check(ctx, t.String())
	case !c.hasPeer(t):
		return c.core().NoSuchRank(t.String(), t.Rank)
	case !hasTag(t):
		return c.misuse(t.String(), "tags are 0 to %d", math.MaxInt32)
	default:
		return pointerTypeError[T](c, t.String())
	}
}
