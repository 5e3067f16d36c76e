package mpi

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// Gather puts every rank's send, in rank order, into the root's recv. Other ranks may
// pass nil for recv. The root's send may be its own block of recv.
func Gather[T any](ctx context.Context, c *Comm, send, recv []T, root int) error {
	return gather(new(collective), c, send, recv, root).run(ctx)
}

// Igather starts a [Gather].
func Igather[T any](c *Comm, send, recv []T, root int) *Request {
	return gather(new(collective), c, send, recv, root).start()
}

// Scatter deals the root's send out in equal blocks, one to each rank's recv. Other
// ranks may pass nil for send. The root's recv may be its own block of send.
func Scatter[T any](ctx context.Context, c *Comm, send, recv []T, root int) error {
	return scatter(new(collective), c, send, recv, root).run(ctx)
}

// Iscatter starts a [Scatter].
func Iscatter[T any](c *Comm, send, recv []T, root int) *Request {
	return scatter(new(collective), c, send, recv, root).start()
}

// Allgather is [Gather] into every rank's recv.
func Allgather[T any](ctx context.Context, c *Comm, send, recv []T) error {
	return allgather(new(collective), c, send, recv).run(ctx)
}

// Iallgather starts an [Allgather].
func Iallgather[T any](c *Comm, send, recv []T) *Request {
	return allgather(new(collective), c, send, recv).start()
}

// Alltoall sends the r-th block of send to rank r, and receives that rank's into the
// r-th block of recv. Passing one slice as both works in place.
func Alltoall[T any](ctx context.Context, c *Comm, send, recv []T) error {
	return alltoall(new(collective), c, send, recv).run(ctx)
}

// Ialltoall starts an [Alltoall].
func Ialltoall[T any](c *Comm, send, recv []T) *Request {
	return alltoall(new(collective), c, send, recv).start()
}

// allBlocks checks the buffer that has a block for each rank, of which own may be one, and returns its bytes.
func allBlocks[T any](call *collective, name string, all []T, own []byte) []byte {
	call.needLength(name, len(all), call.Count, call.comm.Size())
	call.needApart(elem.Bytes(all), own, call.comm.core().Rank()*len(own))
	return elem.Bytes(all)
}

func gather[T any](call *collective, c *Comm, send, recv []T, root int) *collective {
	if beginRooted[T](call, c, coll.Gather, root, len(send)) {
		if call.Send = elem.Bytes(send); call.atRoot() {
			call.Recv = allBlocks(call, "recv", recv, call.Send)
		}
	}
	return call
}

func scatter[T any](call *collective, c *Comm, send, recv []T, root int) *collective {
	if beginRooted[T](call, c, coll.Scatter, root, len(recv)) {
		if call.Recv = elem.Bytes(recv); call.atRoot() {
			call.Send = allBlocks(call, "send", send, call.Recv)
		}
	}
	return call
}

func allgather[T any](call *collective, c *Comm, send, recv []T) *collective {
	if begin[T](call, c, coll.Allgather, coll.None, len(send)) {
		call.Send = elem.Bytes(send)
		call.Recv = allBlocks(call, "recv", recv, call.Send)
	}
	return call
}

func alltoall[T any](call *collective, c *Comm, send, recv []T) *collective {
	if begin[T](call, c, coll.Alltoall, coll.None, len(send)/max(1, c.Size())) {
		call.Send, call.Recv = elem.Bytes(send), elem.Bytes(recv)
		if call.Count*c.Size() != len(send) {
			call.misuse("send has %d elements, which is no multiple of the %d ranks", len(send), c.Size())
		}
		call.needLength("recv", len(recv), call.Count, c.Size())
		call.needApart(call.Send, call.Recv, 0)
	}
	return call
}
