package mpi

import (
	"context"
	"slices"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// Allreduce combines all ranks' send with op, element by element, into every rank's
// recv. Passing one slice as both works in place.
//
// It combines in rank order, along a tree that depends on the number of ranks alone.
// So the result has the same bits on every rank and in every run, whatever the
// transport, placement or length. [Reduce] and [ReduceScatter] share that tree.
func Allreduce[T any](ctx context.Context, c *Comm, send, recv []T, op Op[T]) error {
	return reduceAll(new(collective), c, coll.Allreduce, send, recv, op).run(ctx)
}

// Iallreduce starts an [Allreduce].
func Iallreduce[T any](c *Comm, send, recv []T, op Op[T]) *Request {
	return reduceAll(new(collective), c, coll.Allreduce, send, recv, op).start()
}

// Reduce is [Allreduce] into the root's recv alone. Other ranks may pass nil for it.
func Reduce[T any](ctx context.Context, c *Comm, send, recv []T, op Op[T], root int) error {
	return reduce(new(collective), c, send, recv, op, root).run(ctx)
}

// Ireduce starts a [Reduce].
func Ireduce[T any](c *Comm, send, recv []T, op Op[T], root int) *Request {
	return reduce(new(collective), c, send, recv, op, root).start()
}

// Scan combines the send of ranks 0 to r into rank r's recv. Passing one slice as both works in place.
func Scan[T any](ctx context.Context, c *Comm, send, recv []T, op Op[T]) error {
	return reduceAll(new(collective), c, coll.Scan, send, recv, op).run(ctx)
}

// Iscan starts a [Scan].
func Iscan[T any](c *Comm, send, recv []T, op Op[T]) *Request {
	return reduceAll(new(collective), c, coll.Scan, send, recv, op).start()
}

// Exscan is [Scan] over ranks 0 to r-1. Rank 0's recv is left alone, and may be nil.
func Exscan[T any](ctx context.Context, c *Comm, send, recv []T, op Op[T]) error {
	return reduceAll(new(collective), c, coll.Exscan, send, recv, op).run(ctx)
}

// Iexscan starts an [Exscan].
func Iexscan[T any](c *Comm, send, recv []T, op Op[T]) *Request {
	return reduceAll(new(collective), c, coll.Exscan, send, recv, op).start()
}

// ReduceScatter is [Allreduce] in which rank r gets only the r-th block of the result,
// of counts[r] elements. Its recv may be that block of send.
func ReduceScatter[T any](ctx context.Context, c *Comm, send, recv []T, counts []int, op Op[T]) error {
	return reduceScatter(new(collective), c, send, recv, counts, op).run(ctx)
}

// IreduceScatter starts a [ReduceScatter].
func IreduceScatter[T any](c *Comm, send, recv []T, counts []int, op Op[T]) *Request {
	return reduceScatter(new(collective), c, send, recv, slices.Clone(counts), op).start()
}

func reduceAll[T any](call *collective, c *Comm, kind coll.Kind, send, recv []T, op Op[T]) *collective {
	if begin[T](call, c, kind, coll.None, len(send)) {
		call.setOperands(elem.Bytes(send), elem.OpOf(op))
		if kind != coll.Exscan || c.core().Rank() > 0 {
			call.setResult(elem.Bytes(recv), len(recv))
		}
	}
	return call
}

func reduce[T any](call *collective, c *Comm, send, recv []T, op Op[T], root int) *collective {
	if beginRooted[T](call, c, coll.Reduce, root, len(send)) {
		call.setOperands(elem.Bytes(send), elem.OpOf(op))
		if call.atRoot() {
			call.setResult(elem.Bytes(recv), len(recv))
		}
	}
	return call
}

func (call *collective) setOperands(send []byte, op elem.Op) {
	if call.Send, call.Op = send, op; op.IsNil() {
		call.misuse("the Op is nil")
	}
}

// setResult takes a recv that is as long as send.
func (call *collective) setResult(recv []byte, length int) {
	call.Recv = recv
	if offset, overlap := elem.Offset(call.Send, recv); length != call.Count || overlap && offset != 0 {
		call.needLength("recv", length, call.Count, 1)
		call.needApart(call.Send, recv, 0)
	}
}

func reduceScatter[T any](call *collective, c *Comm, send, recv []T, counts []int, op Op[T]) *collective {
	if !begin[T](call, c, coll.ReduceScatter, coll.None, len(send)) {
		return call
	}
	if len(counts) != c.Size() {
		call.misuse("counts has %d entries, but there are %d ranks", len(counts), c.Size())
		return call
	}
	total, before := 0, 0
	for rank, count := range counts {
		if count < 0 || count > len(send) {
			call.misuse("counts[%d] is %d, and send has %d elements", rank, count, len(send))
		}
		if rank == c.core().Rank() {
			before = total
		}
		total += count
		call.Extra = coll.Hash(call.Extra, uint64(count))
	}
	call.setOperands(elem.Bytes(send), elem.OpOf(op))
	call.Recv, call.Counts = elem.Bytes(recv), counts
	call.needLength("send", len(send), total, 1)
	call.needLength("recv", len(recv), counts[c.core().Rank()], 1)
	call.needApart(call.Send, call.Recv, before*call.Unit)
	return call
}
