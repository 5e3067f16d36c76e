package mpi

import (
	"context"
	"slices"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/race"
)

// Gatherv is [Gather] of blocks that differ in length. The root's recv has an entry
// for each rank. A nil entry is allocated to the length that was sent, so no counts
// need be exchanged first. Any other must have exactly that length, so a loop
// whose lengths change calls clear(recv) before each turn.
func Gatherv[T any](ctx context.Context, c *Comm, send []T, recv [][]T, root int) error {
	return gatherv(new(collective), c, coll.Gatherv, send, recv, root).run(ctx)
}

// Igatherv starts a [Gatherv].
func Igatherv[T any](c *Comm, send []T, recv [][]T, root int) *Request {
	return gatherv(new(collective), c, coll.Gatherv, send, recv, root).start()
}

// Scatterv is [Scatter] of blocks that differ in length. Each rank's recv must be exactly as long as its entry in the root's send.
func Scatterv[T any](ctx context.Context, c *Comm, send [][]T, recv []T, root int) error {
	return scatterv(new(collective), c, coll.Scatterv, send, exactly(recv), root).run(ctx)
}

// Iscatterv starts a [Scatterv].
func Iscatterv[T any](c *Comm, send [][]T, recv []T, root int) *Request {
	return scatterv(new(collective), c, coll.Scatterv, send, exactly(recv), root).start()
}

// Allgatherv is [Gatherv] into every rank's recv.
func Allgatherv[T any](ctx context.Context, c *Comm, send []T, recv [][]T) error {
	return allgatherv(new(collective), c, coll.Allgatherv, send, recv).run(ctx)
}

// Iallgatherv starts an [Allgatherv].
func Iallgatherv[T any](c *Comm, send []T, recv [][]T) *Request {
	return allgatherv(new(collective), c, coll.Allgatherv, send, recv).start()
}

// Alltoallv is [Alltoall] of blocks that differ in length: send[r] goes to rank r, and
// recv[r] comes from it. Entries of recv are allocated or checked as in [Gatherv].
func Alltoallv[T any](ctx context.Context, c *Comm, send, recv [][]T) error {
	return alltoallv(new(collective), c, send, recv).run(ctx)
}

// Ialltoallv starts an [Alltoallv].
func Ialltoallv[T any](c *Comm, send, recv [][]T) *Request {
	return alltoallv(new(collective), c, send, recv).start()
}

// exactly returns a list of one block that is not to be allocated.
func exactly[T any](block []T) [][]T {
	if block == nil {
		block = []T{}
	}
	return [][]T{block}
}

func setSendBlocks[T any](call *collective, send [][]T, entries int) {
	call.needEntries("send", len(send), entries)
	call.Uneven.Send = slices.Grow(call.Uneven.Send[:0], len(send))[:len(send)]
	for i, block := range send {
		call.Uneven.Send[i] = coll.Block{Bytes: elem.Bytes(block), Count: len(block)}
	}
}

func setRecvBlocks[T any](call *collective, recv [][]T, entries int) {
	call.needEntries("recv", len(recv), entries)
	call.Uneven.Recv = slices.Grow(call.Uneven.Recv[:0], len(recv))[:len(recv)]
	allocates := false
	for i, block := range recv {
		call.Uneven.Recv[i] = coll.Block{Bytes: elem.Bytes(block), Count: len(block)}
		if block == nil {
			call.Uneven.Recv[i].Count, allocates = coll.None, true
		}
		if block == nil && race.Enabled {
			call.Uneven.Unset = append(call.Uneven.Unset, elem.Bytes(recv[i:i+1]))
		}
	}
	if !allocates {
		return
	}
	call.Uneven.Allocate = func(index, count int) []byte {
		block := make([]T, count)
		race.Store(&recv[index], block)
		return elem.Bytes(block)
	}
}

func (call *collective) needEntries(name string, length, entries int) {
	if call.Uneven == nil {
		call.Uneven = &coll.Uneven{}
	}
	if length != entries {
		call.misuse("%s has %d entries, but there are %d ranks", name, length, entries)
	}
}

func gatherv[T any](call *collective, c *Comm, kind coll.Kind, send []T, recv [][]T, root int) *collective {
	if beginRooted[T](call, c, kind, root, coll.None) {
		if setSendBlocks(call, [][]T{send}, 1); call.atRoot() {
			setRecvBlocks(call, recv, c.Size())
		}
	}
	return call
}

func scatterv[T any](call *collective, c *Comm, kind coll.Kind, send, recv [][]T, root int) *collective {
	if beginRooted[T](call, c, kind, root, coll.None) {
		if setRecvBlocks(call, recv, 1); call.atRoot() {
			setSendBlocks(call, send, c.Size())
		}
	}
	return call
}

func allgatherv[T any](call *collective, c *Comm, kind coll.Kind, send []T, recv [][]T) *collective {
	if begin[T](call, c, kind, coll.None, coll.None) {
		setSendBlocks(call, [][]T{send}, 1)
		setRecvBlocks(call, recv, c.Size())
	}
	return call
}

func alltoallv[T any](call *collective, c *Comm, send, recv [][]T) *collective {
	if !begin[T](call, c, coll.Alltoallv, coll.None, coll.None) {
		return call
	}
	setSendBlocks(call, send, c.Size())
	setRecvBlocks(call, recv, c.Size())
	for rank := 0; rank < c.Size() && call.err == nil; rank++ {
		// A block that is replaced in place might arrive before it has left.
		out := &call.Uneven.Send[rank].Bytes
		if _, overlap := elem.Offset(*out, call.Uneven.Recv[rank].Bytes); overlap {
			*out = slices.Clone(*out)
		}
	}
	return call
}
