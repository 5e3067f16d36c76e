package window

import (
	"context"
	"reflect"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/rma"
)

// Put writes src to another rank's part, or to this one's.
func (w *Window) Put(ctx context.Context, src []byte, at *Access) error {
	if t := w.comm.Tracer(); t != nil {
		defer t.Accessing(w.comm, at.Rank, len(src), false).End()
	}
	remote, err := w.reach(ctx, at)
	if remote != nil {
		err = remote.Put(ctx, src, w.Address(at.Offset))
	}
	return w.explain(ctx, at, err)
}

// Get fills dst, and returns with the data.
func (w *Window) Get(ctx context.Context, dst []byte, at *Access) error {
	if t := w.comm.Tracer(); t != nil {
		defer t.Accessing(w.comm, at.Rank, len(dst), true).End()
	}
	remote, err := w.reach(ctx, at)
	if remote != nil {
		err = remote.Get(ctx, dst, w.Address(at.Offset))
	}
	return w.explain(ctx, at, err)
}

// Accumulate adds the numbers in src, each atomically.
func (w *Window) Accumulate(ctx context.Context, src []byte, at *Access) error {
	if t := w.comm.Tracer(); t != nil {
		defer t.Accessing(w.comm, at.Rank, len(src), false).End()
	}
	remote, err := w.reach(ctx, at)
	if remote == nil {
		return w.explain(ctx, at, err)
	}
	if !w.isNumber {
		return w.wrongType(at, "is not a number")
	}
	return w.explain(ctx, at, remote.Add(ctx, w.word, src, w.Address(at.Offset)))
}

// Scalar returns the word in which an element is added, and whether the element is one integer or float. It is inlined.
func (w *Window) Scalar() (rma.Word, bool) { return w.word, w.isNumber && w.word.Size() == w.unit }

// FetchAdd adds the element that has the bits of delta, atomically, and returns the bits of the old one.
func (w *Window) FetchAdd(ctx context.Context, delta uint64, at *Access) (uint64, error) {
	if t := w.comm.Tracer(); t != nil {
		defer t.Accessing(w.comm, at.Rank, w.unit, false).End()
	}
	remote, err := w.reach(ctx, at)
	if remote == nil {
		return 0, w.explain(ctx, at, err)
	}
	if _, isScalar := w.Scalar(); !isScalar {
		return 0, w.wrongType(at, "is not an integer or a float")
	}
	old, err := remote.FetchAdd(ctx, w.word, delta, w.Address(at.Offset))
	return old, w.explain(ctx, at, err)
}

// CompareAndSwap replaces an element if it has the bits of old, atomically, and returns the bits that it had.
func (w *Window) CompareAndSwap(ctx context.Context, old, next uint64, at *Access) (uint64, error) {
	if t := w.comm.Tracer(); t != nil {
		defer t.Accessing(w.comm, at.Rank, w.unit, false).End()
	}
	remote, err := w.reach(ctx, at)
	if remote == nil {
		return 0, w.explain(ctx, at, err)
	}
	word := integerWord(w.unit)
	if word.Size() != w.unit {
		return 0, w.wrongType(at, "is not 1, 2, 4 or 8 bytes long")
	}
	found, err := remote.CompareAndSwap(ctx, word, old, next, w.Address(at.Offset))
	return found, w.explain(ctx, at, err)
}

// Flush returns once this rank's puts and accumulates to a rank are visible there.
func (w *Window) Flush(ctx context.Context, at *Access) (err error) {
	if t := w.comm.Tracer(); t != nil {
		defer t.Accessing(w.comm, at.Rank, 0, false).End()
	}
	remote := w.Reached(at.Rank)
	if remote == nil {
		remote, err = w.connect(ctx, at)
	}
	if remote != nil {
		err = remote.Flush(ctx)
	}
	return w.explain(ctx, at, err)
}

func (w *Window) wrongType(at *Access, complaint string) error {
	return w.comm.Fail(core.WrongType, at.String(), w.typeName+" "+complaint)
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
