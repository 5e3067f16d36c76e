package window

import (
	"context"
	"fmt"
	"reflect"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/rma"
)

// An Op is the name of a call on a window.
type Op string

// The calls. Fence and Free are collective.
const (
	Put            Op = "Put"
	Get            Op = "Get"
	Accumulate     Op = "Accumulate"
	FetchAdd       Op = "FetchAdd"
	CompareAndSwap Op = "CompareAndSwap"
	Swap           Op = "Swap"
	Update         Op = "Update"
	Flush          Op = "Flush"
	Lock           Op = "Lock"
	Unlock         Op = "Unlock"
	RLock          Op = "RLock"
	RUnlock        Op = "RUnlock"
	Fence          Op = "Fence"
	Free           Op = "Free"
)

// An Access is a call on Count elements from Offset, in the part of a rank.
type Access struct {
	Op                  Op
	Rank, Offset, Count int
	Data                []byte  // of Put, Get, Accumulate and Update
	Combine             elem.Op // of Update
	// Operand is the bits that FetchAdd adds, that Swap stores, or that CompareAndSwap puts in place of Expected.
	Operand, Expected uint64
}

func (at *Access) String() string {
	if at.Op == Fence || at.Op == Free {
		return "Window." + string(at.Op)
	}
	return at.atRank()
}

func (at *Access) atRank() string { return fmt.Sprintf("Window.%s at rank %d", at.Op, at.Rank) }

// Do carries out a call. For FetchAdd, Swap and CompareAndSwap it returns the bits that the element had.
func (w *Window) Do(ctx context.Context, at *Access) (old uint64, err error) {
	switch at.Op { //nolint:exhaustive // the rest follow
	case Free:
		defer w.Close()
		fallthrough
	case Fence:
		return 0, w.fence(ctx, at)
	}
	if t := w.comm.Tracer(); t != nil {
		defer t.Accessing(w.comm, at.Rank, at.Count*w.unit, at.Op == Get).End()
	}
	remote, err := w.reach(ctx, at)
	if remote == nil {
		return 0, w.explain(ctx, at, err)
	}
	switch address := w.Address(at.Offset); at.Op {
	case Put:
		err = remote.Put(ctx, at.Data, address)
	case Get:
		err = remote.Get(ctx, at.Data, address)
	case Accumulate:
		if !w.isNumber {
			return 0, w.wrongType(at, "is not a number")
		}
		err = remote.Add(ctx, w.word, at.Data, address)
	case FetchAdd:
		if _, isScalar := w.Scalar(); !isScalar {
			return 0, w.wrongType(at, "is not an integer or a float")
		}
		old, err = remote.FetchAdd(ctx, w.word, at.Operand, address)
	case CompareAndSwap, Swap, Update:
		old, err = w.replace(ctx, at, remote)
	case Lock, RLock, Unlock, RUnlock:
		switch l := w.parts[at.Rank].lock.Load(); {
		case l == nil:
			err = engine.ErrClosed
		case at.Op == Lock:
			err = w.lock(ctx, at, l)
		case at.Op == RLock:
			err = w.rlock(ctx, at, l)
		default:
			err = w.unlock(ctx, at, l, remote)
		}
	default:
		err = remote.Flush(ctx)
	}
	return old, w.explain(ctx, at, err)
}

// Scalar returns the word in which an element is added, and whether the element is one integer or float. It is inlined.
func (w *Window) Scalar() (rma.Word, bool) { return w.word, w.isNumber && w.word.Size() == w.unit }

// Whole returns the word that holds all of an element's bits, and whether there is one. It is inlined.
func (w *Window) Whole() (rma.Word, bool) { return w.whole, w.isWord }

func (w *Window) atomics() rma.Atomics {
	if !w.isWord {
		return rma.Atomics{} // Go has aligned the parts of a complex128
	}
	return rma.Atomics{Widest: w.unit, Mixed: w.isNumber && w.word.Size() < w.unit}
}

// replace carries out the calls that take an element as mere bits.
func (w *Window) replace(ctx context.Context, at *Access, remote *rma.RemoteMemory) (old uint64, err error) {
	switch address := w.Address(at.Offset); {
	case !w.isWord:
		return 0, w.wrongType(at, "is not 1, 2, 4 or 8 bytes long")
	case at.Op == Swap:
		return remote.Swap(ctx, w.whole, at.Operand, address)
	case at.Op == Update:
		return 0, remote.Update(ctx, w.whole, at.Combine, at.Data, address)
	default:
		return remote.CompareAndSwap(ctx, w.whole, at.Expected, at.Operand, address)
	}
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
		return rma.IntegerWord(unit), kind >= elem.Type(reflect.Int) && kind <= elem.Type(reflect.Uintptr)
	}
}
