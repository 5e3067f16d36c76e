package mpi

import (
	"context"
	"errors"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// A Status describes a message.
type Status struct {
	Source, Tag int
	// Count is the elements received, or from a probe the elements sent.
	Count int
}

func statusOf(s engine.Status) Status { return Status{int(s.Source), int(s.Tag), s.Count} }

// Recv receives into buf the oldest message from source with this tag. Either may be
// a wildcard. If buf is too short it gives [ErrTruncated], and the message is consumed.
//
// Each death fails one receive or probe from [AnySource] on c, the oldest that is pending
// or else the next, with [ErrRankFailed] and the dead rank as the status's source. That
// consumes nothing: even what the dead rank had sent can still be received. A message
// that it had not finished sending is lost, and fails its receive rather than be overtaken.
func Recv[T any](ctx context.Context, c *Comm, buf []T, source, tag int) (Status, error) {
	ep, kind := c.core().Connected(source), elem.Recent[T]()
	if ep == nil && !c.core().IsReadyWildcard(source) || !isTagOrAny(tag) || !kind.Valid() || core.ActiveTracer() != nil || ctx == nil {
		return recvSlow(ctx, c, buf, source, tag)
	}
	got, err := c.core().Channel().Recv(ctx, ep, core.Wanted(source, tag, kind, len(buf)), elem.Bytes(buf))
	if err != nil {
		err = c.core().ExplainAt(core.From("Recv", source, tag), err)
	}
	return statusOf(got), err
}

// recvSlow is a receive that may be the first of its kind, misused or traced.
func recvSlow[T any](ctx context.Context, c *Comm, buf []T, source, tag int) (Status, error) {
	from, b := core.From("Recv", source, tag), bufferOf(buf, elem.Of[T]())
	if !c.accepts(ctx, from, b.Type) {
		return Status{}, refuse[T](ctx, c, from)
	}
	got, err := c.core().Recv(ctx, from, b)
	return statusOf(got), err
}

// Irecv starts a [Recv]. The request owns buf until it is done, and carries any error.
func Irecv[T any](c *Comm, buf []T, source, tag int) *Request {
	ep, kind := c.core().Connected(source), elem.Recent[T]()
	if ep == nil && !c.core().IsReadyWildcard(source) || !isTagOrAny(tag) || !kind.Valid() || core.ActiveTracer() != nil {
		return irecvSlow(c, buf, source, tag)
	}
	return (*Request)(c.core().Channel().Irecv(ep, core.Wanted(source, tag, kind, len(buf)), elem.Bytes(buf)))
}

func irecvSlow[T any](c *Comm, buf []T, source, tag int) *Request {
	from, b := core.From("Irecv", source, tag), bufferOf(buf, elem.Of[T]())
	if !c.accepts(context.Background(), from, b.Type) {
		return c.failedRequest(refuse[T](context.Background(), c, from))
	}
	return (*Request)(c.core().Irecv(from, b))
}

// RecvAlloc is [Recv] into a new slice of the message's length. Unlike a probe
// and then a receive, it is safe when several goroutines receive.
func RecvAlloc[T any](ctx context.Context, c *Comm, source, tag int) ([]T, Status, error) {
	return recvAlloc[T](ctx, c, core.From("RecvAlloc", source, tag), elem.Of[T]())
}

func recvAlloc[T any](ctx context.Context, c *Comm, from *core.Target, kind elem.Type) ([]T, Status, error) {
	var buf []T
	allocate := func(got engine.Envelope, size int) []byte {
		count := max(0, got.Count)
		if unit := elem.Size[T](); unit > 0 {
			count = size / unit
		}
		buf = make([]T, count)
		return elem.Bytes(buf)
	}
	var result engine.Status
	var err error
	switch ep := c.core().Connected(from.Rank); {
	case (ep != nil || c.core().IsReadyWildcard(from.Rank)) && isTagOrAny(from.Tag) && kind.Valid() && core.ActiveTracer() == nil && ctx != nil:
		if result, err = c.core().Channel().RecvAlloc(ctx, ep, core.Wanted(from.Rank, from.Tag, kind, 0), allocate); err != nil {
			err = c.core().ExplainAt(from, err)
		}
	case c.accepts(ctx, from, kind):
		result, err = c.core().RecvAlloc(ctx, from, core.Buffer{Type: kind, Unit: elem.Size[T]()}, allocate)
	default:
		err = refuse[T](ctx, c, from)
	}
	if err != nil {
		return nil, statusOf(result), err
	}
	return buf, statusOf(result), nil
}

// Sendrecv sends and receives at once, so ranks that all call it cannot deadlock. The buffers must not overlap.
func Sendrecv[T any](ctx context.Context, c *Comm, send []T, dest, sendTag int, recv []T, source, recvTag int) (status Status, err error) {
	out, in, kind := c.core().Connected(dest), c.core().Connected(source), elem.Recent[T]()
	_, overlap := elem.Offset(elem.Bytes(send), elem.Bytes(recv))
	if out == nil || in == nil && !c.core().IsReadyWildcard(source) || !isTag(sendTag) || !isTagOrAny(recvTag) ||
		!kind.Valid() || core.ActiveTracer() != nil || ctx == nil || overlap {
		return sendrecvSlow(ctx, c, send, dest, sendTag, recv, source, recvTag)
	}
	got, sendErr, recvErr := c.core().Channel().Sendrecv(ctx,
		out, c.core().Envelope(sendTag, kind, len(send)), elem.Bytes(send),
		in, core.Wanted(source, recvTag, kind, len(recv)), elem.Bytes(recv))
	if sendErr != nil || recvErr != nil {
		err = errors.Join(c.core().ExplainAt(core.To("Sendrecv", dest, sendTag), sendErr), c.core().ExplainAt(core.From("Sendrecv", source, recvTag), recvErr))
	}
	return statusOf(got), err
}

func sendrecvSlow[T any](ctx context.Context, c *Comm, send []T, dest, sendTag int, recv []T, source, recvTag int) (Status, error) {
	to, from := core.To("Sendrecv", dest, sendTag), core.From("Sendrecv", source, recvTag)
	if dest == ProcNull {
		from.Call = "Recv" // which is all that is left of it
	}
	out, in := bufferOf(send, elem.Of[T]()), bufferOf(recv, elem.Of[T]())
	switch _, overlap := elem.Offset(out.Bytes, in.Bytes); {
	case !c.accepts(ctx, to, out.Type):
		return Status{}, refuse[T](ctx, c, to)
	case !c.accepts(ctx, from, in.Type):
		return Status{}, refuse[T](ctx, c, from)
	case overlap && dest != ProcNull && source != ProcNull:
		return Status{}, c.misuse(to.String(), "the send and receive buffers overlap")
	}
	got, err := c.core().Sendrecv(ctx, to, out, from, in)
	return statusOf(got), err
}

// Probe waits for a message from source with this tag, and leaves it to be received.
func (c *Comm) Probe(ctx context.Context, source, tag int) (Status, error) {
	ep := c.core().Connected(source)
	if ep == nil && !c.core().IsReadyWildcard(source) || !isTagOrAny(tag) || core.ActiveTracer() != nil || ctx == nil {
		status, _, err := c.probeSlow(ctx, core.From("Probe", source, tag), true)
		return status, err
	}
	got, err := c.core().Channel().Probe(ctx, ep, core.Wanted(source, tag, elem.Byte, 0))
	if err != nil {
		err = c.core().ExplainAt(core.From("Probe", source, tag), err)
	}
	return statusOf(got), err
}

// Iprobe is [Comm.Probe] that does not wait. It reports whether there is such a message.
func (c *Comm) Iprobe(source, tag int) (Status, bool, error) {
	ep := c.core().Connected(source)
	if ep == nil && !c.core().IsReadyWildcard(source) || !isTagOrAny(tag) || core.ActiveTracer() != nil {
		return c.probeSlow(context.Background(), core.From("Iprobe", source, tag), false)
	}
	got, found, err := c.core().Channel().Iprobe(ep, core.Wanted(source, tag, elem.Byte, 0))
	if err != nil {
		err = c.core().ExplainAt(core.From("Iprobe", source, tag), err)
	}
	return statusOf(got), found, err
}

func (c *Comm) probeSlow(ctx context.Context, from *core.Target, wait bool) (Status, bool, error) {
	if !c.accepts(ctx, from, elem.Byte) {
		return Status{}, false, refuse[byte](ctx, c, from)
	}
	got, found, err := c.core().Probe(ctx, from, wait)
	return statusOf(got), found, err
}
