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
	if err := w.untyped.Open(ctx, c.core(), windowElements[T](n)); err != nil {
		return nil, err
	}
	return w, nil
}

// ExposeWindow is [NewWindow] over the program's own memory, which [Window.Free] leaves intact. It is collective.
// Ranks may differ in the length and the kind of their memory, and may have none.
//
// The ranks of a host map memory from [Alloc], or any part of it, and [Free] refuses that until the window is freed.
// The owner's worker serves every access to other memory, as it does between hosts.
func ExposeWindow[T any](ctx context.Context, c *Comm, memory []T) (*Window[T], error) {
	switch err := c.check(ctx, "ExposeWindow"); {
	case err != nil:
		return nil, err
	case !elem.Of[T]().Valid():
		return nil, pointerTypeError[T](c, "ExposeWindow")
	}
	w := &Window[T]{}
	if err := w.untyped.Expose(ctx, c.core(), windowElements[T](len(memory)), elem.Bytes(memory)); err != nil {
		return nil, err
	}
	return w, nil
}

func windowElements[T any](n int) window.Elements {
	return window.Elements{Type: elem.Of[T](), TypeName: reflect.TypeFor[T]().String(), Unit: elem.Size[T](), Length: n}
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
	case at.Op == window.Update && at.Combine.IsNil():
		return 0, c.misuse(at.String(), "the Op is nil")
	}
	return w.untyped.Do(ctx, at)
}

// access is do for a call that has no result. buf is nil if it moves no elements.
func (w *Window[T]) access(ctx context.Context, op window.Op, buf []T, rank, offset int) error {
	_, err := w.do(ctx, &window.Access{Op: op, Rank: rank, Offset: offset, Count: len(buf), Data: elem.Bytes(buf)})
	return err
}

// Local returns this rank's own elements. They are not to be used after [Window.Free] or [Comm.Finalize], when it returns nil.
func (w *Window[T]) Local() []T { return windowSlice[T](w.inner().Local()) }

// Shared returns a rank's elements, to load and store: [Window.Local] for this one, and nil if they cannot be mapped.
// Order such accesses by [Window.Fence] or a lock, or make them with sync/atomic. The first call may wait for that rank's process.
//
// For another rank it is also nil once that has died, or the window is revoked. A slice that was returned
// outlasts both, but is not to be used after [Window.Free] on either rank, or after [Comm.Finalize].
func (w *Window[T]) Shared(rank int) []T { return windowSlice[T](w.inner().Shared(rank)) }

func windowSlice[T any](memory []byte, length int) []T {
	switch {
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

// Swap replaces the element at offset on a rank, atomically, and returns what was there. T must be 1, 2, 4 or 8 bytes long.
func (w *Window[T]) Swap(ctx context.Context, new T, rank, offset int) (old T, err error) { //nolint:revive // the names of sync/atomic
	remote := w.inner().Reached(rank)
	word, isWord := w.inner().Whole()
	if remote == nil || !isWord || core.ActiveTracer() != nil || !w.untyped.Holds(rank, offset, 1) || ctx == nil || ctx.Err() != nil {
		bits, err := w.do(ctx, &window.Access{Op: window.Swap, Rank: rank, Offset: offset, Count: 1, Operand: elem.Bits(new)})
		return elem.FromBits[T](bits), err
	}
	bits, err := remote.Swap(ctx, word, elem.Bits(new), w.untyped.Address(offset))
	if err != nil {
		err = w.untyped.Explain(ctx, &window.Access{Op: window.Swap, Rank: rank}, err)
	}
	return elem.FromBits[T](bits), err
}

// Update sets target = op(target, src) for the elements from offset on a rank. T must be 1, 2, 4 or 8 bytes long.
// Each element changes atomically, also with respect to [Window.Accumulate], [Window.FetchAdd], [Window.Swap] and
// [Window.CompareAndSwap]. It is visible when a [Window.Put] would be. After an error, some elements may have changed.
//
// op runs on the caller, on a copy of the target, and again wherever another rank was quicker. It must not keep its
// slices. Between hosts Update takes two round trips or more, so to add numbers there, Accumulate is faster.
func (w *Window[T]) Update(ctx context.Context, src []T, rank, offset int, op Op[T]) error {
	remote := w.inner().Reached(rank)
	word, isWord := w.inner().Whole()
	if remote == nil || !isWord || op == nil || core.ActiveTracer() != nil || !w.untyped.Holds(rank, offset, len(src)) || ctx == nil || ctx.Err() != nil {
		_, err := w.do(ctx, &window.Access{Op: window.Update, Rank: rank, Offset: offset, Count: len(src), Data: elem.Bytes(src), Combine: elem.OpOf(op)})
		return err
	}
	if err := remote.Update(ctx, word, elem.OpOf(op), elem.Bytes(src), w.untyped.Address(offset)); err != nil {
		return w.untyped.Explain(ctx, &window.Access{Op: window.Update, Rank: rank}, err)
	}
	return nil
}

// Flush returns once this rank's puts, accumulates and updates to a rank are visible there.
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

// Lock waits until no other holds the lock of a rank's part, and takes it. It keeps out other calls
// of Lock and [Window.RLock], not accesses. If a holder of either kind dies or finalizes, it gives that error.
func (w *Window[T]) Lock(ctx context.Context, rank int) error {
	return w.access(ctx, window.Lock, nil, rank, 0)
}

// Unlock flushes, and gives up the lock. With a context that has already ended, it does neither.
func (w *Window[T]) Unlock(ctx context.Context, rank int) error {
	return w.access(ctx, window.Unlock, nil, rank, 0)
}

// RLock is [Window.Lock] for a lock that any number of ranks and goroutines may share. It also waits for a Lock that
// is waiting, which is thus never starved. So, as with [sync.RWMutex], one who holds it must not wait to take it again.
func (w *Window[T]) RLock(ctx context.Context, rank int) error {
	return w.access(ctx, window.RLock, nil, rank, 0)
}

// RUnlock is [Window.Unlock] for one [Window.RLock] of this rank's.
func (w *Window[T]) RUnlock(ctx context.Context, rank int) error {
	return w.access(ctx, window.RUnlock, nil, rank, 0)
}

// Fence returns once all that any rank did to the window before its own Fence is visible. It is collective.
func (w *Window[T]) Fence(ctx context.Context) error {
	return w.access(ctx, window.Fence, nil, 0, 0)
}

// Free is a [Window.Fence], after which the memory is gone, even if that failed.
// A call that races with it does no harm, but a use of [Window.Local]'s slice after it may crash.
// To tell that no such call is left, it runs the garbage collector once 64 MiB or more have been freed.
//
// The memory of [ExposeWindow] keeps its contents instead, and no call writes it once Free has returned.
// So if a peer is in the middle of a write, even a Free that fails waits for that write, or for the peer's death.
func (w *Window[T]) Free(ctx context.Context) error {
	return w.access(ctx, window.Free, nil, 0, 0)
}
