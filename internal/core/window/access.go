package window

import (
	"context"
	"fmt"
	"reflect"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/elem"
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
	Flush          Op = "Flush"
	Lock           Op = "Lock"
	Unlock         Op = "Unlock"
	Fence          Op = "Fence"
	Free           Op = "Free"
)

// An Access is a call on Count elements from Offset, in the part of a rank.
type Access struct {
	Op                  Op
	Rank, Offset, Count int
	Data                []byte // of Put, Get and Accumulate
	// Operand is the bits that FetchAdd adds, or that CompareAndSwap puts in place of Expected.
	Operand, Expected uint64
}

func (at *Access) String() string {
	if at.Op == Fence || at.Op == Free {
		return "Window." + string(at.Op)
	}
	return at.atRank()
}

func (at *Access) atRank() string { return fmt.Sprintf("Window.%s at rank %d", at.Op, at.Rank) }

// Do carries out a call. For FetchAdd and CompareAndSwap it returns the bits that the element had.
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
	case CompareAndSwap:
		word := integerWord(w.unit)
		if word.Size() != w.unit {
			return 0, w.wrongType(at, "is not 1, 2, 4 or 8 bytes long")
		}
		old, err = remote.CompareAndSwap(ctx, word, at.Expected, at.Operand, address)
	case Lock:
		err = w.lock(ctx, at)
	case Unlock:
		err = w.unlock(ctx, at, remote)
	default:
		err = remote.Flush(ctx)
	}
	return old, w.explain(ctx, at, err)
}

// Scalar returns the word in which an element is added, and whether the element is one integer or float. It is inlined.
func (w *Window) Scalar() (rma.Word, bool) { return w.word, w.isNumber && w.word.Size() == w.unit }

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
