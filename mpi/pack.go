package mpi

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// Pack copies a block of array to the start of buf, in row-major order or that of its [Pick], and returns that part of buf.
// It allocates only if buf's capacity is too small, so pass nil at first and the last result after that.
func Pack[T any](buf, array []T, b Block) ([]T, error) {
	if err := b.fits(len(array)); err != nil {
		return nil, noComm.misuse("Pack", "%v", err)
	}
	buf = slices.Grow(buf[:0], b.count)[:b.count]
	if _, overlap := elem.Offset(elem.Bytes(buf), elem.Bytes(array)); overlap {
		return nil, noComm.misuse("Pack", "the buffer overlaps the array")
	}
	transfer(datatype.Packing, buf, array, &b)
	return buf, nil
}

// Unpack copies buf, which must hold b.Len() elements, into a block of array. It undoes [Pack].
func Unpack[T any](array, buf []T, b Block) error {
	if err := b.fitsForWriting(len(array)); err != nil {
		return noComm.misuse("Unpack", "%v", err)
	}
	if len(buf) != b.count {
		return noComm.misuse("Unpack", "the buffer has %d elements, but a block of shape %v has %d", len(buf), b.shape(), b.count)
	}
	if _, overlap := elem.Offset(elem.Bytes(buf), elem.Bytes(array)); overlap {
		return noComm.misuse("Unpack", "the buffer overlaps the array")
	}
	transfer(datatype.Unpacking, buf, array, &b)
	return nil
}

// SendBlock is [Send] of a block of array. The message is what [Pack] would make, so the peer may use any call.
// It is packed as it leaves, and needs no buffer.
func SendBlock[T any](ctx context.Context, c *Comm, array []T, b Block, dest, tag int) error {
	var out core.Block
	to := core.To("SendBlock", dest, tag)
	if err := checkAndLocate(ctx, c, to, array, &b, &out); err != nil {
		return err
	}
	return c.core().SendBlock(ctx, to, &out)
}

// RecvBlock is [Recv] into a block of array. The message may come from any call, and is unpacked as it arrives.
//
// It must fill the block: a longer one gives [ErrTruncated], and a shorter one [ErrType]. Such a message is consumed, as
// is one of another type, and nothing is written. A death or a revocation may leave the block partly written.
func RecvBlock[T any](ctx context.Context, c *Comm, array []T, b Block, source, tag int) (Status, error) {
	var in core.Block
	from := core.From("RecvBlock", source, tag)
	if err := checkAndLocate(ctx, c, from, array, &b, &in); err != nil {
		return Status{}, err
	}
	got, err := c.core().RecvBlock(ctx, from, &in)
	return statusOf(got), err
}

// IsendBlock starts a [SendBlock]. The request owns the block until it is done, but not the rest of array.
func IsendBlock[T any](c *Comm, array []T, b Block, dest, tag int) *Request {
	var out core.Block
	to := core.To("IsendBlock", dest, tag)
	if err := checkAndLocate(context.Background(), c, to, array, &b, &out); err != nil {
		return c.failedRequest(err)
	}
	return (*Request)(c.core().IsendBlock(to, &out))
}

// IrecvBlock starts a [RecvBlock]. The request owns the block until it is done, but not the rest of array.
func IrecvBlock[T any](c *Comm, array []T, b Block, source, tag int) *Request {
	var in core.Block
	from := core.From("IrecvBlock", source, tag)
	if err := checkAndLocate(context.Background(), c, from, array, &b, &in); err != nil {
		return c.failedRequest(err)
	}
	return (*Request)(c.core().IrecvBlock(from, &in))
}

// checkAndLocate checks the arguments of a call that sends or receives one block, and says where that lies.
func checkAndLocate[T any](ctx context.Context, c *Comm, t *core.Target, array []T, b *Block, into *core.Block) (err error) {
	kind := elem.Of[T]()
	switch {
	case !c.accepts(ctx, t, kind):
		return refuse[T](ctx, c, t)
	case t.Receiving:
		err = b.fitsForWriting(len(array))
	default:
		err = b.fits(len(array))
	}
	if err != nil {
		return c.misuse(t.String(), "%v", err)
	}
	b.locate(into, elem.Bytes(array), kind, elem.Size[T]())
	return nil
}

// SendrecvBlock is [Sendrecv] between two blocks of one array, which may overlap: one step of a halo exchange.
// The message is what [Pack] would make, so the peer may use any call.
//
// The message must fill recv: a longer one gives [ErrTruncated], and a shorter one [ErrType].
// After any error, or if source is [ProcNull], the array is as it was. So a message that comes in pieces,
// as one of over 16 KiB does, is gathered in a buffer and then unpacked. A shorter one is usually unpacked in place.
func SendrecvBlock[T any](ctx context.Context, c *Comm, array []T, send Block, dest, sendTag int, recv Block, source, recvTag int) (Status, error) {
	const call = "SendrecvBlock"
	kind := elem.Of[T]()
	if !kind.Valid() {
		return Status{}, pointerTypeError[T](c, call)
	}
	if err := send.fits(len(array)); err != nil {
		return Status{}, c.misuse(call, "the block to send: %v", err)
	}
	if err := recv.fitsForWriting(len(array)); err != nil {
		return Status{}, c.misuse(call, "the block to receive: %v", err)
	}
	to, from := core.To(call, dest, sendTag), core.From(call, source, recvTag)
	switch {
	case !c.accepts(ctx, to, kind):
		return Status{}, refuse[T](ctx, c, to)
	case !c.accepts(ctx, from, kind):
		return Status{}, refuse[T](ctx, c, from)
	}
	var out, in core.Block
	send.locate(&out, elem.Bytes(array), kind, elem.Size[T]())
	recv.locate(&in, elem.Bytes(array), kind, elem.Size[T]())
	got, err := c.core().SendrecvBlock(ctx, to, &out, from, &in)
	return statusOf(got), err
}

// Bytes returns the memory of s, not a copy: write it to a file to save s, or read into it to restore s.
// The layout is this machine's, with any padding. A T that holds pointers gives [ErrType].
func Bytes[T any](s []T) ([]byte, error) {
	if !elem.Of[T]().Valid() {
		what := fmt.Sprintf("%v holds pointers, so its memory means nothing to another process; use encoding/gob", reflect.TypeFor[T]())
		return nil, noComm.fail("Bytes", what, ErrType)
	}
	return elem.Bytes(s), nil
}
