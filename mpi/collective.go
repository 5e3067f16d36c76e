package mpi

import (
	"context"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// A collective is a call whose arguments have been checked. Each kind has one
// function that fills it in, which its blocking and non-blocking forms share.
type collective struct {
	coll.Call
	comm *Comm
	err  error
}

// begin checks what all kinds have in common, and reports whether to go on. The root is coll.None if there is none.
func begin[T any](call *collective, c *Comm, kind coll.Kind, root, count int) bool {
	call.comm, call.Kind, call.Root, call.Count = c, kind, root, count
	call.Type, call.Unit = elem.Recent[T](), max(1, elem.Size[T]())
	return c.Size() > 0 && call.Type.Valid() || beginSlow[T](call)
}

func beginSlow[T any](call *collective) bool {
	c := call.comm
	switch call.Type = elem.Of[T](); {
	case c.Size() == 0:
		call.err = c.check(context.Background(), call.Kind.String())
	case !call.Type.Valid():
		call.err = pointerTypeError[T](c, call.Kind.String())
	}
	return call.err == nil
}

// beginRooted is begin for a kind that has a root.
func beginRooted[T any](call *collective, c *Comm, kind coll.Kind, root, count int) bool {
	if begin[T](call, c, kind, root, count) && !c.core().Has(root) {
		call.err = c.core().NoSuchRank(fmt.Sprintf("%v with root %d", kind, root), root)
	}
	return call.err == nil
}

func (call *collective) atRoot() bool { return call.comm.core().Rank() == call.Root }

func (call *collective) misuse(format string, values ...any) {
	if call.err == nil {
		call.err = call.comm.misuse(call.Kind.String(), format, values...)
	}
}

// needLength checks the length of a buffer, which should be count elements for each of some ranks.
func (call *collective) needLength(name string, length, count, ranks int) {
	switch {
	case length == count*ranks:
	case ranks == 1:
		call.misuse("%s has %d elements, but must have %d", name, length, count)
	default:
		call.misuse("%s has %d elements, but must have %d: %d for each of %d ranks", name, length, count*ranks, count, ranks)
	}
}

// needApart checks that two buffers share no memory, unless part lies exactly at this offset in whole.
func (call *collective) needApart(whole, part []byte, inPlace int) {
	if offset, overlap := elem.Offset(whole, part); overlap && offset != inPlace {
		call.misuse("send and recv overlap, but not in the way that means in place")
	}
}

func (call *collective) run(ctx context.Context) error {
	if call.err != nil || ctx == nil || core.ActiveTracer() != nil {
		return call.runSlow(ctx)
	}
	return call.comm.core().Team().Run(ctx, &call.Call)
}

func (call *collective) runSlow(ctx context.Context) error {
	switch {
	case call.err != nil:
		return call.err
	case ctx == nil:
		return call.comm.check(ctx, call.Kind.String())
	}
	return call.comm.core().Run(ctx, &call.Call)
}

func (call *collective) start() *Request {
	if call.err != nil {
		return call.comm.failedRequest(call.err)
	}
	return (*Request)(call.comm.core().Start(&call.Call))
}

// Barrier returns once every rank of c has called it.
func (c *Comm) Barrier(ctx context.Context) error { return new(collective).barrier(c).run(ctx) }

// Ibarrier starts a [Comm.Barrier].
func (c *Comm) Ibarrier() *Request { return new(collective).barrier(c).start() }

func (call *collective) barrier(c *Comm) *collective {
	call.comm, call.Kind, call.Root = c, coll.Barrier, coll.None
	if c.Size() == 0 {
		call.err = c.check(context.Background(), "Barrier")
	}
	return call
}

// Bcast copies the root's buf into every other rank's, which must be as long.
func Bcast[T any](ctx context.Context, c *Comm, buf []T, root int) error {
	return bcast(new(collective), c, buf, root).run(ctx)
}

// Ibcast starts a [Bcast].
func Ibcast[T any](c *Comm, buf []T, root int) *Request {
	return bcast(new(collective), c, buf, root).start()
}

func bcast[T any](call *collective, c *Comm, buf []T, root int) *collective {
	if beginRooted[T](call, c, coll.Bcast, root, len(buf)) {
		call.Recv = elem.Bytes(buf)
	}
	return call
}
