package mpi

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// Pack copies a block of array to the start of buf, in row-major order, and returns that part of buf.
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
	if err := b.fits(len(array)); err != nil {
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

// SendrecvBlock is [Sendrecv] between two blocks of one array, which may overlap: one step of a halo exchange.
// The message is what [Pack] would make, so the peer may use any call.
//
// The message must fill recv: a longer one gives [ErrTruncated], and a shorter one [ErrType].
// After any error, or if source is [ProcNull], the array is as it was.
func SendrecvBlock[T any](ctx context.Context, c *Comm, array []T, send Block, dest, sendTag int, recv Block, source, recvTag int) (Status, error) {
	const call = "SendrecvBlock"
	if !elem.Of[T]().Valid() {
		return Status{}, pointerTypeError[T](c, call)
	}
	if err := send.fits(len(array)); err != nil {
		return Status{}, c.misuse(call, "the block to send: %v", err)
	}
	if err := recv.fits(len(array)); err != nil {
		return Status{}, c.misuse(call, "the block to receive: %v", err)
	}

	scratch := blockScratches.Get().(*blockScratch)
	defer blockScratches.Put(scratch)
	var status Status
	var err error
	in := carve[T](&scratch.in, recv.count)
	if send.count*elem.Size[T]() <= longestPackedWhole {
		out := carve[T](&scratch.out, send.count)
		if dest != ProcNull {
			transfer(datatype.Packing, out, array, &send)
		}
		status, err = Sendrecv(ctx, c, out, dest, sendTag, in, source, recvTag)
	} else {
		out := bufferOf(array, elem.Of[T]())
		out.Count, out.Layout = send.count, &scratch.layout
		out.Layout.SetStrided(out.Unit, send.offset, send.axes[:send.dims])
		status, err = sendrecvSlow(ctx, c, out, dest, sendTag, in, source, recvTag)
	}
	if err != nil || source == ProcNull {
		return status, err
	}
	if status.Count != recv.count {
		what := fmt.Sprintf("got %d elements, but a block of shape %v has %d", status.Count, recv.shape(), recv.count)
		return status, c.fail(core.From(call, status.Source, status.Tag).String(), what, ErrType)
	}
	transfer(datatype.Unpacking, in, array, &recv)
	return status, nil
}

// A longer block is packed as it leaves, in pieces that stay in the cache.
const longestPackedWhole = 256 << 10

// A blockScratch holds words, which are aligned for any element.
type blockScratch struct {
	out, in []uint64
	layout  datatype.Layout
}

var blockScratches = sync.Pool{New: func() any { return new(blockScratch) }}

// carve returns n elements in the memory of words, which it grows if need be.
func carve[T any](words *[]uint64, n int) []T {
	size := elem.Size[T]()
	if size == 0 {
		return make([]T, n)
	}
	if need := (n*size + 7) / 8; len(*words) < need {
		*words = make([]uint64, need)
	}
	return elem.Slice[T](elem.Bytes(*words))[:n]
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
