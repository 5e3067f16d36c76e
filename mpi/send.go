package mpi

import (
	"context"
	"math"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// Send sends buf to rank dest, and returns once buf may be reused. Up to 16 KiB it
// needs no receive, while dest has less than about 64 MiB unmatched. A longer one may wait for its receive.
func Send[T any](ctx context.Context, c *Comm, buf []T, dest, tag int) error {
	ep, kind := c.connected(dest, tag), elem.Recent[T]()
	if ep == nil || !kind.Valid() || ctx == nil {
		return sendWithCare(ctx, c, buf, target{"Send", engine.Sending, dest, tag}, (*engine.Channel).Send)
	}
	if err := c.channel.Send(ctx, ep, c.envelope(tag, kind, len(buf)), elem.Bytes(buf)); err != nil {
		return c.explainAt(target{"Send", engine.Sending, dest, tag}, err)
	}
	return nil
}

// Ssend is [Send] that returns only once a receive has matched the message.
func Ssend[T any](ctx context.Context, c *Comm, buf []T, dest, tag int) error {
	return sendWithCare(ctx, c, buf, target{"Ssend", engine.Sending, dest, tag}, (*engine.Channel).Ssend)
}

// sendWithCare is a send that may be the first of its kind, misused or recorded.
func sendWithCare[T any](ctx context.Context, c *Comm, buf []T, to target,
	send func(*engine.Channel, context.Context, *engine.Endpoint, engine.Envelope, []byte) error,
) error {
	ep, kind := c.route(ctx, to.rank, to.tag), elem.Of[T]()
	if ep == nil || !kind.Valid() {
		return refuse[T](ctx, c, to)
	}
	if t := c.tape(); t != nil {
		defer t.sending(c, to.rank, to.tag, len(elem.Bytes(buf))).End()
	}
	return c.explainAt(to, send(c.channel, ctx, ep, c.envelope(to.tag, kind, len(buf)), elem.Bytes(buf)))
}

// Isend starts a [Send]. The request owns buf until it is done, and carries any error.
func Isend[T any](c *Comm, buf []T, dest, tag int) *Request {
	ep, kind := c.connected(dest, tag), elem.Recent[T]()
	if ep == nil || !kind.Valid() {
		return isendWithCare(c, buf, dest, tag)
	}
	return (*Request)(c.channel.Isend(ep, c.envelope(tag, kind, len(buf)), elem.Bytes(buf)))
}

func isendWithCare[T any](c *Comm, buf []T, dest, tag int) *Request {
	ep, kind := c.route(context.Background(), dest, tag), elem.Of[T]()
	if ep == nil || !kind.Valid() {
		return finished(Status{}, c.noteFailure(refuse[T](context.Background(), c, target{"Isend", engine.Sending, dest, tag})))
	}
	if t := c.tape(); t != nil {
		span := t.sending(c, dest, tag, len(elem.Bytes(buf)))
		return t.started(span, c.channel.Isend(ep, c.envelope(tag, kind, len(buf)), elem.Bytes(buf)))
	}
	return (*Request)(c.channel.Isend(ep, c.envelope(tag, kind, len(buf)), elem.Bytes(buf)))
}

func (c *Comm) envelope(tag int, kind elem.Type, count int) engine.Envelope {
	return engine.Envelope{Source: int32(c.rank), Tag: int32(tag), Type: uint64(kind), Count: count}
}

// connected is route and origin for a rank that has been used before, while no tape rolls. It is inlined.
func (c *Comm) connected(rank, tag int) *engine.Endpoint {
	if c == nil || uint(rank) >= uint(len(c.worldRanks)) || uint(tag) > math.MaxInt32 || rolling.Load() != nil {
		return nil
	}
	return c.process.endpoints[c.worldRanks[rank]].Load()
}

// route returns the endpoint for a send, or nil if there is none or an argument is bad.
func (c *Comm) route(ctx context.Context, dest, tag int) *engine.Endpoint {
	if !c.has(dest) || uint(tag) > math.MaxInt32 || ctx == nil {
		return nil
	}
	ep, _ := c.process.endpoint(c.worldRanks[dest])
	return ep
}

// refuse says why a call has no route or no type. It returns nil for ProcNull.
func refuse[T any](ctx context.Context, c *Comm, to target) error {
	if err := c.checkTarget(ctx, to); err != nil {
		return err
	}
	if !elem.Of[T]().Valid() {
		return pointerTypeError[T](c, to.String())
	}
	return c.explainAt(to, c.obstacle(to.rank))
}

func (c *Comm) checkTarget(ctx context.Context, t target) error {
	receiving := t.direction == engine.Receiving
	switch {
	case !c.usable(ctx):
		return c.check(ctx, t.String())
	case !c.has(t.rank) && t.rank != ProcNull && (!receiving || t.rank != AnySource):
		return c.noSuchRank(t.String(), t.rank)
	case uint(t.tag) > math.MaxInt32 && (!receiving || t.tag != AnyTag):
		return c.misuse(t.String(), "tags are 0 to %d", math.MaxInt32)
	default:
		return nil
	}
}

// obstacle says, as the channel would, why a call that never gets that far cannot deal with a rank or ProcNull.
func (c *Comm) obstacle(rank int) (err error) {
	switch {
	case c.freed.Load() || c.process.closed.Load():
		err = engine.ErrClosed
	case c.revoked.Load():
		err = engine.ErrRevoked
	case c.has(rank):
		_, err = c.process.endpoint(c.worldRanks[rank])
	}
	return err
}

func (c *Comm) explainAt(t target, err error) error {
	if err == nil {
		return nil
	}
	return c.explain(t.String(), t.rank, err)
}
