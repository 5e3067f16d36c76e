package onesided

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core/onesided"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/operator"
)

// An access gathers a call's arguments, and keeps the first fault in them.
type access struct {
	onesided.Access
	window *object.Win
	// hasTarget is false for MPI_PROC_NULL.
	hasTarget bool
	err       error
}

func (a *access) note(err error) {
	if a.err == nil {
		a.err = err
	}
}

// begin comes before the other steps.
func (a *access) begin(verb onesided.Verb, rank, displacement, count int, t *object.Datatype, w *object.Win) {
	a.window, a.Verb, a.Target = w, verb, onesided.Target{Rank: rank, Displacement: displacement, Type: t.Map, Count: count}
	if a.hasTarget, a.err = checkRank(w, rank); count < 0 || !t.Committed() {
		_, err := t.SizeOf(count)
		a.note(err)
	}
	if displacement < 0 && a.hasTarget && w.Flavor != abi.WinFlavorDynamic {
		a.note(object.Errorf(abi.ErrDisp, "the target's displacement is %d", displacement))
	}
}

func (a *access) buffer(at abi.Address, count int, t *object.Datatype) onesided.Buffer {
	memory, ok := t.Plain(at, count)
	if !ok {
		b, err := t.Buffer(at, count)
		if memory = b.Memory; a.hasTarget || object.ClassOf(err) != abi.ErrBuffer {
			a.note(err)
		}
	}
	return onesided.Buffer{Memory: memory, Type: t.Map, Count: count}
}

func (a *access) setOp(op *object.Op) {
	switch a.Op = op.Kind; {
	case op.User != nil:
		a.note(object.Errorf(abi.ErrOp, "a one-sided call takes only a predefined operation"))
	case op.Kind == operator.NoOp && a.Verb == onesided.Accumulate:
		a.note(object.Errorf(abi.ErrOp, "MPI_NO_OP is only for the calls that have a result"))
	}
}

// setFetching sets the operation and the operand of a call that has a result. With MPI_NO_OP the operand is not significant.
func (a *access) setFetching(op *object.Op, origin abi.Address, count int, datatype abi.Handle) {
	if a.setOp(op); a.Op == operator.NoOp {
		return
	}
	t, err := object.Datatypes.Get(datatype)
	if a.note(err); err == nil {
		a.Operand = a.buffer(origin, count, t)
	}
}

func (a *access) do() error {
	if a.err != nil || !a.hasTarget {
		return a.err
	}
	return classify(a.window.Core.Do(&a.Access))
}

func (a *access) request() (*object.Request, error) {
	var fetch *onesided.Fetch
	if a.err == nil && a.hasTarget {
		fetch, a.err = a.window.Core.Request(&a.Access)
	}
	switch {
	case a.err != nil:
		return nil, classify(a.err)
	case fetch == nil:
		return object.NewRequest(a.window, nil, object.Steps{}), nil
	}
	finish := func(engine.Status, error) (object.Result, error) { return object.Empty, classify(fetch.Finish()) }
	return object.NewRequest(a.window, fetch.Request, object.Steps{Finish: finish}), nil
}

// Put implements MPI_Put.
func Put(origin abi.Address, count int, t *object.Datatype, rank, displacement, targetCount int, target *object.Datatype, w *object.Win) error {
	var a access
	a.begin(onesided.Put, rank, displacement, targetCount, target, w)
	a.Operand = a.buffer(origin, count, t)
	return a.do()
}

// Rput implements MPI_Rput.
func Rput(origin abi.Address, count int, t *object.Datatype, rank, displacement, targetCount int, target *object.Datatype, w *object.Win) (*object.Request, error) {
	var a access
	a.begin(onesided.Put, rank, displacement, targetCount, target, w)
	a.Operand = a.buffer(origin, count, t)
	return a.request()
}

// Get implements MPI_Get.
func Get(origin abi.Address, count int, t *object.Datatype, rank, displacement, targetCount int, target *object.Datatype, w *object.Win) error {
	var a access
	a.begin(onesided.Get, rank, displacement, targetCount, target, w)
	a.Result = a.buffer(origin, count, t)
	return a.do()
}

// Rget implements MPI_Rget.
func Rget(origin abi.Address, count int, t *object.Datatype, rank, displacement, targetCount int, target *object.Datatype, w *object.Win) (*object.Request, error) {
	var a access
	a.begin(onesided.Get, rank, displacement, targetCount, target, w)
	a.Result = a.buffer(origin, count, t)
	return a.request()
}

// Accumulate implements MPI_Accumulate.
func Accumulate(origin abi.Address, count int, t *object.Datatype,
	rank, displacement, targetCount int, target *object.Datatype, op *object.Op, w *object.Win,
) error {
	var a access
	a.begin(onesided.Accumulate, rank, displacement, targetCount, target, w)
	a.setOp(op)
	a.Operand = a.buffer(origin, count, t)
	return a.do()
}

// Raccumulate implements MPI_Raccumulate.
func Raccumulate(origin abi.Address, count int, t *object.Datatype,
	rank, displacement, targetCount int, target *object.Datatype, op *object.Op, w *object.Win,
) (*object.Request, error) {
	var a access
	a.begin(onesided.Accumulate, rank, displacement, targetCount, target, w)
	a.setOp(op)
	a.Operand = a.buffer(origin, count, t)
	return a.request()
}

// GetAccumulate implements MPI_Get_accumulate.
func GetAccumulate(origin abi.Address, count int, datatype abi.Handle, result abi.Address, resultCount int, resultType *object.Datatype,
	rank, displacement, targetCount int, target *object.Datatype, op *object.Op, w *object.Win,
) error {
	var a access
	a.begin(onesided.GetAccumulate, rank, displacement, targetCount, target, w)
	a.setFetching(op, origin, count, datatype)
	a.Result = a.buffer(result, resultCount, resultType)
	return a.do()
}

// RgetAccumulate implements MPI_Rget_accumulate.
func RgetAccumulate(origin abi.Address, count int, datatype abi.Handle, result abi.Address, resultCount int, resultType *object.Datatype,
	rank, displacement, targetCount int, target *object.Datatype, op *object.Op, w *object.Win,
) (*object.Request, error) {
	var a access
	a.begin(onesided.GetAccumulate, rank, displacement, targetCount, target, w)
	a.setFetching(op, origin, count, datatype)
	a.Result = a.buffer(result, resultCount, resultType)
	return a.request()
}

// FetchAndOp implements MPI_Fetch_and_op.
func FetchAndOp(origin, result abi.Address, t *object.Datatype, rank, displacement int, op *object.Op, w *object.Win) error {
	if !t.Predefined() {
		return object.Errorf(abi.ErrType, "the datatype must be predefined; MPI_Get_accumulate takes any")
	}
	return GetAccumulate(origin, 1, t.Handle, result, 1, t, rank, displacement, 1, t, op, w)
}

// CompareAndSwap implements MPI_Compare_and_swap.
func CompareAndSwap(origin, compare, result abi.Address, t *object.Datatype, rank, displacement int, w *object.Win) error {
	if !t.Predefined() || !onesided.IsComparable(t.Map) {
		return object.Errorf(abi.ErrType, "%v is not a predefined integer, logical or byte", t)
	}
	var a access
	a.begin(onesided.CompareAndSwap, rank, displacement, 1, t, w)
	a.Operand, a.Result, a.Expected = a.buffer(origin, 1, t), a.buffer(result, 1, t), a.buffer(compare, 1, t).Memory
	return a.do()
}
