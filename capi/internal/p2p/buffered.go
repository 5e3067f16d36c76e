package p2p

import (
	"cmp"
	"errors"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/core/buffered"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// processBuffer serves the communicators that have no buffer of their own.
var processBuffer atomic.Pointer[object.Attached]

// Bsend implements MPI_Bsend.
func Bsend(buf abi.Address, count int, t *object.Datatype, dest, tag int, c *object.Comm) error {
	x, err := outgoing("Bsend", buf, count, t, dest, tag, c)
	if err != nil {
		return err
	}
	return x.bsend()
}

// Ibsend implements MPI_Ibsend.
func Ibsend(buf abi.Address, count int, t *object.Datatype, dest, tag int, c *object.Comm) (*object.Request, error) {
	if err := Bsend(buf, count, t, dest, tag, c); err != nil {
		return nil, err
	}
	return object.NewTransfer(object.Sending, c, engine.Finished(engine.Status{}, nil)), nil
}

// BsendInit implements MPI_Bsend_init.
func BsendInit(buf abi.Address, count int, t *object.Datatype, dest, tag int, c *object.Comm) (*object.Request, error) {
	x, err := outgoing("Ibsend", buf, count, t, dest, tag, c)
	if err != nil {
		return nil, err
	}
	return persistent(object.Sending, c, func() (*engine.Request, error) { return nil, x.bsend() }), nil
}

func (x *transfer) bsend() error {
	if x.peer.Rank == core.ProcNull {
		return nil
	}
	b := cmp.Or(x.comm.Attached.Load(), processBuffer.Load())
	if b == nil {
		return object.Errorf(abi.ErrBuffer, "a buffered send needs a buffer; call MPI_Buffer_attach first")
	}
	err := b.Send(x.comm.Core, &x.peer, x.block(new(core.Block)))
	if full, ok := errors.AsType[*buffered.FullError](err); ok {
		return object.Errorf(abi.ErrBuffer, "%w", full)
	}
	return err
}

// BufferAttach implements MPI_Buffer_attach.
func BufferAttach(at abi.Address, size int) error { return attach(&processBuffer, at, size) }

// CommAttachBuffer implements MPI_Comm_attach_buffer.
func CommAttachBuffer(c *object.Comm, at abi.Address, size int) error {
	return attach(&c.Attached, at, size)
}

func attach(place *atomic.Pointer[object.Attached], at abi.Address, size int) error {
	b := &object.Attached{Address: at, Size: size, Buffer: buffered.Buffer{Capacity: size}}
	switch {
	case at == abi.BufferAutomatic:
		b.Size, b.Capacity = 0, buffered.Unlimited
	case size < 0:
		return object.Errorf(abi.ErrArg, "the size is %d", size)
	case size > 0 && !at.Valid():
		return object.Null(abi.ErrBuffer, "the buffer")
	}
	if !place.CompareAndSwap(nil, b) {
		return object.Errorf(abi.ErrOther, "a buffer is attached already")
	}
	return nil
}

// BufferDetach implements MPI_Buffer_detach.
func BufferDetach() (abi.Address, int, error) { return detach(nil, &processBuffer) }

// CommDetachBuffer implements MPI_Comm_detach_buffer.
func CommDetachBuffer(c *object.Comm) (abi.Address, int, error) { return detach(c, &c.Attached) }

func detach(c *object.Comm, place *atomic.Pointer[object.Attached]) (abi.Address, int, error) {
	b := cmp.Or(place.Swap(nil), new(object.Attached))
	return b.Address, b.Size, flush(c, b)
}

// BufferFlush implements MPI_Buffer_flush.
func BufferFlush() error { return flush(nil, processBuffer.Load()) }

// CommFlushBuffer implements MPI_Comm_flush_buffer.
func CommFlushBuffer(c *object.Comm) error { return flush(c, c.Attached.Load()) }

// BufferIflush implements MPI_Buffer_iflush.
func BufferIflush() *object.Request { return startFlush(nil, processBuffer.Load()) }

// CommIflushBuffer implements MPI_Comm_iflush_buffer.
func CommIflushBuffer(c *object.Comm) *object.Request { return startFlush(c, c.Attached.Load()) }

func flush(c *object.Comm, b *object.Attached) error {
	h := startFlush(c, b).Handle
	return Wait(&h, 0)
}

// startFlush takes a nil communicator, and a nil buffer.
func startFlush(c *object.Comm, b *object.Attached) *object.Request {
	if b == nil {
		return object.NewRequest(c, nil, object.Steps{})
	}
	finish := func(engine.Status, error) (object.Result, error) { return object.Empty, b.TakeFailure() }
	r := object.NewRequest(c, nil, object.Steps{Finish: finish})
	r.Also = b.Pending()
	return r
}
