package mpi

import (
	"context"
	"errors"
	"math"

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
// consumes nothing: even what the dead rank had sent can still be received.
func Recv[T any](ctx context.Context, c *Comm, buf []T, source, tag int) (Status, error) {
	ep, kind := c.connected(source, tag), elem.Recent[T]()
	if ep == nil || !kind.Valid() || ctx == nil {
		return recvWithCare(ctx, c, buf, source, tag)
	}
	got, err := c.channel.Recv(ctx, ep, wanted(source, tag, kind, len(buf)), elem.Bytes(buf))
	if err != nil {
		err = c.explainAt(target{"Recv", engine.Receiving, source, tag}, err)
	}
	return statusOf(got), err
}

// recvWithCare is a receive that may have a wildcard, or be the first of its kind, misused or recorded.
func recvWithCare[T any](ctx context.Context, c *Comm, buf []T, source, tag int) (status Status, err error) {
	from, kind := target{"Recv", engine.Receiving, source, tag}, elem.Of[T]()
	ep, ok := c.origin(ctx, source, tag)
	if !ok || !kind.Valid() {
		if status, over, err := screen[T](ctx, c, from); over {
			return status, err
		}
	}
	if t := c.tape(); t != nil {
		defer c.endReceive(t.naming(c, source, tag), elem.Size[T](), &status, &err)
	}
	got, err := c.channel.Recv(ctx, ep, wanted(source, tag, kind, len(buf)), elem.Bytes(buf))
	return statusOf(got), c.explainAt(from, err)
}

// Irecv starts a [Recv]. The request owns buf until it is done, and carries any error.
func Irecv[T any](c *Comm, buf []T, source, tag int) *Request {
	ep, kind := c.connected(source, tag), elem.Recent[T]()
	if ep == nil || !kind.Valid() {
		return irecvWithCare(c, buf, source, tag)
	}
	return (*Request)(c.channel.Irecv(ep, wanted(source, tag, kind, len(buf)), elem.Bytes(buf)))
}

func irecvWithCare[T any](c *Comm, buf []T, source, tag int) *Request {
	kind := elem.Of[T]()
	ep, ok := c.origin(context.Background(), source, tag)
	if !ok || !kind.Valid() {
		if status, over, err := screen[T](context.Background(), c, target{"Irecv", engine.Receiving, source, tag}); over {
			return finished(status, c.noteFailure(err))
		}
	}
	if t := c.tape(); t != nil {
		return t.irecv(c, ep, wanted(source, tag, kind, len(buf)), elem.Bytes(buf), elem.Size[T]())
	}
	return (*Request)(c.channel.Irecv(ep, wanted(source, tag, kind, len(buf)), elem.Bytes(buf)))
}

// RecvAlloc is [Recv] into a new slice of the message's length. Unlike a probe
// and then a receive, it is safe when several goroutines receive.
func RecvAlloc[T any](ctx context.Context, c *Comm, source, tag int) ([]T, Status, error) {
	return recvAlloc[T](ctx, c, target{"RecvAlloc", engine.Receiving, source, tag}, elem.Of[T]())
}

func recvAlloc[T any](ctx context.Context, c *Comm, from target, kind elem.Type) (buf []T, status Status, err error) {
	ep, ok := c.origin(ctx, from.rank, from.tag)
	if !ok || !kind.Valid() {
		if status, over, err := screen[T](ctx, c, from); over {
			return nil, status, err
		}
	}
	if t := c.tape(); t != nil {
		defer c.endReceive(t.naming(c, from.rank, from.tag), elem.Size[T](), &status, &err)
	}
	result, err := c.channel.RecvAlloc(ctx, ep, wanted(from.rank, from.tag, kind, 0), func(got engine.Envelope, size int) []byte {
		count := max(0, got.Count)
		if unit := elem.Size[T](); unit > 0 {
			count = size / unit
		}
		buf = make([]T, count)
		return elem.Bytes(buf)
	})
	if err != nil {
		return nil, statusOf(result), c.explainAt(from, err)
	}
	return buf, statusOf(result), nil
}

// Sendrecv sends and receives at once, so ranks that all call it cannot deadlock. The buffers must not overlap.
func Sendrecv[T any](ctx context.Context, c *Comm, send []T, dest, sendTag int, recv []T, source, recvTag int) (status Status, err error) {
	to, from := target{"Sendrecv", engine.Sending, dest, sendTag}, target{"Sendrecv", engine.Receiving, source, recvTag}
	kind, out := elem.Of[T](), c.route(ctx, dest, sendTag)
	if out == nil || !kind.Valid() {
		if err := refuse[T](ctx, c, to); err != nil {
			return Status{}, err
		}
		return Recv(ctx, c, recv, source, recvTag)
	}
	in, ok := c.origin(ctx, source, recvTag)
	if !ok {
		if status, over, err := screen[T](ctx, c, from); over {
			if err == nil || errors.Is(err, ErrRankFailed) {
				err = errors.Join(Send(ctx, c, send, dest, sendTag), err)
			}
			return status, err
		}
	}
	if _, overlap := elem.Offset(elem.Bytes(send), elem.Bytes(recv)); overlap {
		return Status{}, c.misuse(to.String(), "the send and receive buffers overlap")
	}
	if t := c.tape(); t != nil {
		defer c.endReceive(t.sending(c, dest, sendTag, len(elem.Bytes(send))), elem.Size[T](), &status, &err)
	}
	got, sendErr, recvErr := c.channel.Sendrecv(ctx,
		out, c.envelope(sendTag, kind, len(send)), elem.Bytes(send),
		in, wanted(source, recvTag, kind, len(recv)), elem.Bytes(recv))
	if sendErr != nil || recvErr != nil {
		return statusOf(got), errors.Join(c.explainAt(to, sendErr), c.explainAt(from, recvErr))
	}
	return statusOf(got), nil
}

// Probe waits for a message from source with this tag, and leaves it to be received.
func (c *Comm) Probe(ctx context.Context, source, tag int) (Status, error) {
	from := target{"Probe", engine.Receiving, source, tag}
	ep, ok := c.origin(ctx, source, tag)
	if !ok {
		if status, over, err := screen[byte](ctx, c, from); over {
			return status, err
		}
	}
	if t := c.tape(); t != nil {
		defer t.naming(c, source, tag).End()
	}
	status, err := c.channel.Probe(ctx, ep, wanted(source, tag, elem.Byte, 0))
	return statusOf(status), c.explainAt(from, err)
}

// Iprobe is [Comm.Probe] that does not wait. It reports whether there is such a message.
func (c *Comm) Iprobe(source, tag int) (Status, bool, error) {
	from := target{"Iprobe", engine.Receiving, source, tag}
	ep, ok := c.origin(context.Background(), source, tag)
	if !ok {
		if status, over, err := screen[byte](context.Background(), c, from); over {
			return status, err == nil, err
		}
	}
	if t := c.tape(); t != nil {
		defer t.naming(c, source, tag).End()
	}
	status, found, err := c.channel.Iprobe(ep, wanted(source, tag, elem.Byte, 0))
	return statusOf(status), found, c.explainAt(from, err)
}

func wanted(source, tag int, kind elem.Type, count int) engine.Envelope {
	if kind == elem.Byte {
		kind = engine.AnyType
	}
	return engine.Envelope{Source: int32(source), Tag: int32(tag), Type: uint64(kind), Count: count}
}

// origin returns the endpoint that a receive depends on, which is nil for AnySource.
// It reports false if the receive must go through screen.
func (c *Comm) origin(ctx context.Context, source, tag int) (*engine.Endpoint, bool) {
	switch {
	case tag < AnyTag || tag > math.MaxInt32 || ctx == nil:
		return nil, false
	case c.has(source):
		ep, _ := c.process.endpoint(c.worldRanks[source])
		return ep, ep != nil
	case source == AnySource && c.Size() > 0:
		return nil, c.wildcardIsPlain()
	default:
		return nil, false
	}
}

// screen gives the result of a receive that is over before it starts: a bad argument, ProcNull, or a death that is due.
func screen[T any](ctx context.Context, c *Comm, from target) (status Status, over bool, err error) {
	switch err := refuse[T](ctx, c, from); {
	case err != nil:
		return Status{}, true, err
	case from.rank != AnySource:
		return Status{Source: ProcNull, Tag: AnyTag}, true, nil
	}
	status, err = c.dueDeath()
	return status, err != nil, c.explainAt(from, err)
}
