package mpi

import (
	"context"
	"reflect"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/rma"
)

// A Window is memory that each rank of a communicator exposes to the others. They
// read and write it with no call by its owner, and no epoch need be open. Offsets
// count elements. Between ranks of one host an access is a plain load or store.
//
// A window has a communicator of its own, so the one it was made on may be freed.
// Revoking that one revokes the window, and ends the calls that wait on it. Only a
// [Window.Get] whose data has begun to arrive runs to its end, as a receive does.
type Window[T any] struct {
	window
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
	if err := w.open(ctx, c, kind, unit, n); err != nil {
		return nil, err
	}
	return w, nil
}

func (w *Window[T]) inner() *window {
	if w == nil {
		return &noWindow
	}
	return &w.window
}

// noWindow stands for a nil Window. It is never written.
var noWindow window

// Local returns this rank's own elements. They are not to be used after [Window.Free] or [Comm.Finalize], when it returns nil.
func (w *Window[T]) Local() []T {
	if w.inner().memory == nil {
		return nil
	}
	switch bytes := w.memory.Bytes(); {
	case bytes == nil:
		return nil
	case w.unit == 0:
		return make([]T, w.parts[w.comm.rank].length)
	default:
		return elem.Slice[T](bytes[windowHeader:])
	}
}

// Put writes src at offset on a rank. It is visible after [Window.Flush], [Window.Unlock] or [Window.Fence].
func (w *Window[T]) Put(ctx context.Context, src []T, rank, offset int) error {
	remote := w.inner().reached(rank)
	if remote == nil || rolling.Load() != nil || !w.parts[rank].holds(offset, len(src)) || ctx == nil || ctx.Err() != nil {
		return w.putWithCare(ctx, src, rank, offset)
	}
	if err := remote.Put(ctx, elem.Bytes(src), w.address(offset)); err != nil {
		return w.explainError(ctx, &access{call: "Put", rank: rank}, err)
	}
	return nil
}

func (w *Window[T]) putWithCare(ctx context.Context, src []T, rank, offset int) error {
	if t := w.inner().comm.tape(); t != nil {
		defer t.accessing(w.comm, rank, len(src)*w.unit, false).End()
	}
	at := &access{"Put", rank, offset, len(src)}
	remote, err := w.inner().reach(ctx, at)
	if remote != nil {
		err = remote.Put(ctx, elem.Bytes(src), w.address(offset))
	}
	return w.inner().explain(ctx, at, err)
}

// Get fills dst from offset on a rank, and returns with the data.
func (w *Window[T]) Get(ctx context.Context, dst []T, rank, offset int) error {
	if t := w.inner().comm.tape(); t != nil {
		defer t.accessing(w.comm, rank, len(dst)*w.unit, true).End()
	}
	at := access{"Get", rank, offset, len(dst)}
	remote, err := w.inner().reach(ctx, &at)
	if remote != nil {
		err = remote.Get(ctx, elem.Bytes(dst), w.address(offset))
	}
	return w.inner().explain(ctx, &at, err)
}

// Accumulate adds src to the numbers from offset on a rank, each atomically; of a
// complex number, each part. It is visible when a [Window.Put] would be.
func (w *Window[T]) Accumulate(ctx context.Context, src []T, rank, offset int) error {
	if t := w.inner().comm.tape(); t != nil {
		defer t.accessing(w.comm, rank, len(src)*w.unit, false).End()
	}
	at := access{"Accumulate", rank, offset, len(src)}
	remote, err := w.inner().reach(ctx, &at)
	if remote == nil {
		return w.inner().explain(ctx, &at, err)
	}
	if !w.isNumber {
		return w.wrongType(&at, "is not a number")
	}
	return w.explain(ctx, &at, remote.Add(ctx, w.word, elem.Bytes(src), w.address(offset)))
}

// FetchAdd adds delta to the integer or float at offset on a rank, atomically, and returns the old value.
func (w *Window[T]) FetchAdd(ctx context.Context, delta T, rank, offset int) (old T, err error) {
	if t := w.inner().comm.tape(); t != nil {
		defer t.accessing(w.comm, rank, w.unit, false).End()
	}
	var at access // set field by field, which spares a stall on the copy
	at.call, at.rank, at.offset, at.count = "FetchAdd", rank, offset, 1
	remote := w.inner().reached(rank)
	if remote == nil || !w.parts[rank].holds(offset, 1) || ctx == nil || ctx.Err() != nil {
		if remote, err = w.inner().connect(ctx, &at); remote == nil {
			return old, w.inner().explain(ctx, &at, err)
		}
	}
	if !w.isNumber || w.word.Size() != w.unit {
		return old, w.wrongType(&at, "is not an integer or a float")
	}
	bits, err := remote.FetchAdd(ctx, w.word, elem.Bits(delta), w.address(offset))
	return elem.FromBits[T](bits), w.explain(ctx, &at, err)
}

// CompareAndSwap replaces the element at offset on a rank if it has the bits of old,
// atomically, and returns what was there. T must be 1, 2, 4 or 8 bytes long.
func (w *Window[T]) CompareAndSwap(ctx context.Context, old, new T, rank, offset int) (found T, err error) { //nolint:revive // the names of sync/atomic
	if t := w.inner().comm.tape(); t != nil {
		defer t.accessing(w.comm, rank, w.unit, false).End()
	}
	at := access{"CompareAndSwap", rank, offset, 1}
	remote, err := w.inner().reach(ctx, &at)
	if remote == nil {
		return found, w.inner().explain(ctx, &at, err)
	}
	word := integerWord(w.unit)
	if word.Size() != w.unit {
		return found, w.wrongType(&at, "is not 1, 2, 4 or 8 bytes long")
	}
	bits, err := remote.CompareAndSwap(ctx, word, elem.Bits(old), elem.Bits(new), w.address(offset))
	return elem.FromBits[T](bits), w.explain(ctx, &at, err)
}

// Flush returns once this rank's puts and accumulates to a rank are visible there.
func (w *Window[T]) Flush(ctx context.Context, rank int) error {
	remote := w.inner().reached(rank)
	if remote == nil || rolling.Load() != nil || ctx == nil {
		return w.inner().flushWithCare(ctx, rank)
	}
	if err := remote.Flush(ctx); err != nil {
		return w.explainError(ctx, &access{call: "Flush", rank: rank}, err)
	}
	return nil
}

func (w *window) flushWithCare(ctx context.Context, rank int) (err error) {
	if t := w.comm.tape(); t != nil {
		defer t.accessing(w.comm, rank, 0, false).End()
	}
	at, remote := &access{call: "Flush", rank: rank}, w.reached(rank)
	if remote == nil || ctx == nil {
		remote, err = w.connect(ctx, at)
	}
	if remote != nil {
		err = remote.Flush(ctx)
	}
	return w.explain(ctx, at, err)
}

// Lock waits until no other holds the lock of a rank's part, and takes it. It keeps out
// other calls of Lock, not accesses. If the holder dies or finalizes, it gives that error.
func (w *Window[T]) Lock(ctx context.Context, rank int) error { return w.inner().lock(ctx, rank) }

// Unlock flushes, and gives up the lock. With a context that has already ended, it does neither.
func (w *Window[T]) Unlock(ctx context.Context, rank int) error { return w.inner().unlock(ctx, rank) }

// Fence returns once all that any rank did to the window before its own Fence is visible. It is collective.
func (w *Window[T]) Fence(ctx context.Context) error { return w.inner().fence(ctx, "Fence") }

// Free is a [Window.Fence], after which the memory is gone, even if that failed.
// A call that races with it does no harm, but a use of [Window.Local]'s slice after it may crash.
// To tell that no such call is left, it runs the garbage collector once 64 MiB or more have been freed.
func (w *Window[T]) Free(ctx context.Context) error {
	err := w.inner().fence(ctx, "Free")
	if w.inner().comm != nil && ctx != nil {
		w.close()
	}
	return err
}

func (w *Window[T]) wrongType(at *access, complaint string) error {
	return w.comm.fail(at.String(), reflect.TypeFor[T]().String()+" "+complaint, ErrType)
}

// numberWord returns the word in which a type is added: for a complex number, that of its parts.
func numberWord(kind elem.Type, unit int) (word rma.Word, isNumber bool) {
	switch reflect.Kind(kind) {
	case reflect.Float32, reflect.Complex64:
		return rma.Float32, true
	case reflect.Float64, reflect.Complex128:
		return rma.Float64, true
	default:
		return integerWord(unit), kind >= elem.Type(reflect.Int) && kind <= elem.Type(reflect.Uintptr)
	}
}

// integerWord returns the smallest word that is this long, or else the longest.
func integerWord(size int) rma.Word {
	word := rma.Int8
	for word < rma.Int64 && word.Size() < size {
		word++
	}
	return word
}
