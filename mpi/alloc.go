package mpi

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// Alloc returns n zeroed elements that the ranks of this host can reach. They are ordinary buffers for every
// call, in whole or in part, and a long message from or into them is copied once instead of twice. If both
// buffers are from Alloc, the two ranks share that copy. Where memory cannot be shared, they are just memory.
//
// Alloc is local. The memory lasts until [Free] or [Comm.Finalize], whatever becomes of c, and a use after that may
// crash. Neither the garbage collector nor the race detector sees it. More than the host will give is [ErrArgument].
//
// A cancelled or revoked call whose buffer a peer is writing ends only after that piece, or that
// peer's death. So wait for a revoked receive before you use its buffer again.
func Alloc[T any](c *Comm, n int) ([]T, error) {
	unit := elem.Size[T]()
	switch err := c.check(context.Background(), "Alloc"); {
	case err != nil:
		return nil, err
	case !elem.Of[T]().Valid():
		return nil, pointerTypeError[T](c, "Alloc")
	case n < 0 || n > core.MaxAlloc/max(1, unit):
		return nil, c.misuse("Alloc", "there cannot be %d elements of %d bytes", n, unit)
	}
	memory, err := c.core().Alloc(n * unit)
	if err != nil {
		return nil, err
	}
	return elem.SliceOf[T](memory, n), nil
}

// Free gives back the whole of a slice from [Alloc], on any communicator of the same rank. Any other slice
// gives [ErrArgument], and so does one that a window exposes. It is local, but if a peer is writing the memory,
// it waits for that piece or for that peer's death.
//
// Calls on the memory should be done by then. An [Isend] that is not goes on from a copy, and an [Irecv] gives [ErrFinalized].
// A non-blocking collective that is pending on shared memory is ended by revoking its communicator.
func Free[T any](c *Comm, buf []T) error {
	switch err := c.check(context.Background(), "Free"); {
	case err != nil:
		return err
	case !elem.Of[T]().Valid():
		return c.misuse("Free", "elements that hold pointers cannot be from Alloc")
	}
	return c.core().FreeMemory(elem.Bytes(buf))
}
