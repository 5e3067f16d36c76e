package types

import (
	"math"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
)

// OpCreate implements MPI_Op_create.
func OpCreate(f abi.UserFunction, commutative bool) (*object.Op, error) {
	if f.Address == 0 {
		return nil, object.Null(abi.ErrArg, "user_fn")
	}
	return object.NewOp(f.Call, commutative, nil), nil
}

// OpCreateX implements MPIX_Op_create_x.
func OpCreateX(f abi.UserFunctionX, destructor abi.Destructor, commutative bool, extra abi.Address) (*object.Op, error) {
	if f == 0 {
		return nil, object.Null(abi.ErrArg, "user_fn")
	}
	call := func(in, inout abi.Address, count int, datatype abi.Handle) { f.Call(in, inout, count, datatype, extra) }
	return object.NewOp(call, commutative, func() { destructor.Call(extra) }), nil
}

// OpFree implements MPI_Op_free.
func OpFree(op *object.Op) error {
	if op.User == nil {
		return object.Errorf(abi.ErrOp, "%v is predefined, and cannot be freed", op.Kind)
	}
	op.Free()
	return nil
}

// OpCommutative implements MPI_Op_commutative.
func OpCommutative(op *object.Op) bool { return op.Commutative }

// ReduceLocal implements MPI_Reduce_local.
func ReduceLocal(in, inout abi.Address, count int, t *object.Datatype, op *object.Op) error {
	a, err := t.Buffer(in, count)
	if err != nil {
		return err
	}
	b, err := t.Buffer(inout, count)
	if err != nil {
		return err
	}
	if in == inout && b.Size() > 0 {
		return object.Errorf(abi.ErrBuffer, "the two buffers are the same")
	}
	if op.User != nil { // it takes the items where they lie
		for done := 0; done < count; done += math.MaxInt32 {
			offset := done * t.Map.Extent()
			op.User(in.Add(offset), inout.Add(offset), min(count-done, math.MaxInt32), t.Handle)
		}
		return nil
	}
	r, err := op.For(t)
	if err != nil {
		return err
	}
	operand, _ := a.Packed()
	result, copied := b.Packed()
	if r.Apply(result, operand, result); copied {
		b.Unpack(result)
	}
	return nil
}
