package mpi

import (
	"context"
	"reflect"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/core/window"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// A Window is memory that each rank of a communicator exposes to the others. They
// read and write it with no call by its owner, and no epoch need be open. Offsets
// count elements. Between ranks of one host an access is a plain load or store.
//
// A window has a communicator of its own, so the one it was made on may be freed.
// Revoking that one revokes the window, and ends the calls that wait on it. Only a
// [Window.Get] whose data has begun to arrive runs to its end, as a receive does.
type Window[T any] struct {
	untyped window.Window
}

// NewWindow exposes n zeroed elements on this rank; n may differ between ranks. It is collective.
// A rank that asks for more than its host will give gets [ErrArgument], and the others [ErrRevoked].
func NewWindow[T any](ctx context.Context, c *Comm, n int) (*Window[T], error) {
	const maxBytes = 1 << 46
	kind, unit := elem.Of[T](), elem.Size[T]()
	switch err := c.check(ctx, "NewWindow"); {
	case err != nil:
		return nil, err
	case !kind.Valid():
		return nil, pointerTypeError[T](c, "NewWindow")
	case n < 0 || n > maxBytes/max(1, unit):
		return nil, c.misuse("NewWindow", "a window cannot have %d elements of %d bytes", n, unit)
	}
	w := &Window[T]{}
	if err := w.untyped.Open(ctx, c.core(), kind, reflect.TypeFor[T]().String(), unit, n); err != nil {
		return nil, err
	}
	return w, nil
}

func (w *Window[T]) inner() *window.Window {
	if w == nil {
		return &noWindow
	}
	return &w.untyped
}

// noWindow stands for a nil Window. It is never written.
var noWindow window.Window

// do is the slow path of every call.
func (w *Window[T]) do(ctx context.Context, at *window.Access) (bits uint64, err error) {
	switch c := (*Comm)(w.inner().Comm()); {
	case c == nil:
		return 0, c.misuse(at.String(), "the window is nil")
	case ctx == nil:
		return 0, c.check(ctx, at.String())
	}
	return w.untyped.Do(ctx, at)
}

// access is do for a call that has no result. buf is nil if it moves no elements.
func (w *Window[T]) access(ctx context.Context, op window.Op, buf []T, rank, offset int) error {
	_, err := w.do(ctx, &window.Access{Op: op, Rank: rank, Offset: offset, Count: len(buf), Data: elem.Bytes(buf)})
	return err
}

// Local returns this rank's own elements. They are not to be used after [Window.Free] or [Comm.Finalize], when it returns nil.
func (w *Window[T]) Local() []T {
	switch memory, length := w.inner().Local(); {
	case memory == nil:
		return nil
	case elem.Size[T]() == 0:
		return make([]T, length)
	default:
		return elem.Slice[T](memory)
	}
}

// Put writes src at offset on a rank. It is visible after [Window.Flush], [Window.Unlock] or [Window.Fence].
func (w *Window[T]) Put(ctx context.Context, src []T, rank, offset int) error {
	remote := w.inner().Reached(rank)
	if remote == nil || core.ActiveTracer() != nil || !w.untyped.Holds(rank, offset, len(src)) || ctx == nil || ctx.Err() != nil {
		return w.access(ctx, window.Put, src, rank, offset)
	}
	if err := remote.Put(ctx, elem.Bytes(src), w.untyped.Address(offset)); err != nil {
		return w.untyped.Explain(ctx, &window.Access{Op: window.Put, Rank: rank}, err)
	}
	return nil
}

// Get fills dst from offset on a rank, and returns with the data.
func (w *Window[T]) Get(ctx context.Context, dst []T, rank, offset int) error {
	remote := w.inner().Reached(rank)
	if remote == nil || core.ActiveTracer() != nil || !w.untyped.Holds(rank, offset, len(dst)) || ctx == nil || ctx.Err() != nil {
		return w.access(ctx, window.Get, dst, rank, offset)
	}
	if err := remote.Get(ctx, elem.Bytes(dst), w.untyped.Address(offset)); err != nil {
		return w.untyped.Explain(ctx, &window.Access{Op: window.Get, Rank: rank}, err)
	}
	return nil
}

// Accumulate adds src to the numbers from offset on a rank, each atomically; of a
// complex number, each part. It is visible when a [Window.Put] would be.
func (w *Window[T]) Accumulate(ctx context.Context, src []T, rank, offset int) error {
	return w.access(ctx, window.Accumulate, src, rank, offset)
}

// FetchAdd adds delta to the integer or float at offset on a rank, atomically, and returns the old value.
func (w *Window[T]) FetchAdd(ctx context.Context, delta T, rank, offset int) (old T, err error) {
	remote := w.inner().Reached(rank)
	word, isScalar := w.inner().Scalar()
	if remote == nil || !isScalar || core.ActiveTracer() != nil || !w.untyped.Holds(rank, offset, 1) || ctx == nil || ctx.Err() != nil {
		return w.fetchAddSlow(ctx, delta, rank, offset)
	}
	bits, err := remote.FetchAdd(ctx, word, elem.Bits(delta), w.untyped.Address(offset))
	if err != nil {
		err = w.untyped.Explain(ctx, &window.Access{Op: window.FetchAdd, Rank: rank}, err)
	}
	return elem.FromBits[T](bits), err
}

func (w *Window[T]) fetchAddSlow(ctx context.Context, delta T, rank, offset int) (old T, err error) {
	bits, err := w.do(ctx, &window.Access{Op: window.FetchAdd, Rank: rank, Offset: offset, Count: 1, Operand: elem.Bits(delta)})
	return elem.FromBits[T](bits), err
}

// CompareAndSwap replaces the element at offset on a rank if it has the bits of old,
// atomically, and returns what was there. T must be 1, 2, 4 or 8 bytes long.
func (w *Window[T]) CompareAndSwap(ctx context.Context, old, new T, rank, offset int) (found T, err error) { //nolint:revive // the names of sync/atomic
	at := &window.Access{Op: window.CompareAndSwap, Rank: rank, Offset: offset, Count: 1, Operand: elem.Bits(new), Expected: elem.Bits(old)}
	bits, err := w.do(ctx, at)
	return elem.FromBits[T](bits), err
}

// Flush returns once this rank's puts and accumulates to a rank are visible there.
func (w *Window[T]) Flush(ctx context.Context, rank int) error {
	remote := w.inner().Reached(rank)
	if remote == nil || core.ActiveTracer() != nil || ctx == nil {
		return w.access(ctx, window.Flush, nil, rank, 0)
	}
	if err := remote.Flush(ctx); err != nil {
		return w.untyped.Explain(ctx, &window.Access{Op: window.Flush, Rank: rank}, err)
	}
	return nil
}

// Lock waits until no other holds the lock of a rank's part, and takes it. It keeps out
// other calls of Lock, not accesses. If the holder dies or finalizes, it gives that error.
func (w *Window[T]) Lock(ctx context.Context, rank int) error {
	return w.access(ctx, window.Lock, nil, rank, 0)
}

// Unlock flushes, and gives up the lock. With a context that has already ended, it does neither.
func (w *Window[T]) Unlock(ctx context.Context, rank int) error {
	return w.access(ctx, window.Unlock, nil, rank, 0)
}

// Fence returns once all that any rank did to the window before its own Fence is visible. It is collective.
func (w *Window[T]) Fence(ctx context.Context) error {
	return w.access(ctx, window.Fence, nil, 0, 0)
}

// Free is a [Window.Fence], after which the memory is gone, even if that failed.
// A call that races with it does no harm, but a use of [Window.Local]'s slice after it may crash.
// To tell that no such call is left, it runs the garbage collector once 64 MiB or more have been freed.
func (w *Window[T]) Free(ctx context.Context) error {
	return w.access(ctx, window.Free, nil, 0, 0)
}
