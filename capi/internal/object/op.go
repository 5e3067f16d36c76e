package object

import (
	"sync/atomic"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/internal/operator"
)

// An Op is a reduction: a predefined one, or a function of the program's.
type Op struct {
	Handle abi.Handle
	// Kind says which it is, if User is nil.
	Kind        operator.Kind
	User        UserFunction
	Commutative bool

	// users counts the program, until it frees the Op, and the reductions. destroy, unless it is nil, is called when none is left.
	users   atomic.Int32
	destroy func()
}

// A UserFunction sets inout to in ∘ inout. count fits an int.
type UserFunction func(in, inout abi.Address, count int, datatype abi.Handle)

// Ops holds the reductions.
var Ops = newTable[Op](&abi.OpKind, abi.ErrOp)

func init() {
	for kind, h := range [...]abi.Handle{
		operator.Sum: abi.OpSum, operator.Prod: abi.OpProd, operator.Min: abi.OpMin, operator.Max: abi.OpMax,
		operator.BitAnd: abi.OpBand, operator.BitOr: abi.OpBor, operator.BitXor: abi.OpBxor,
		operator.And: abi.OpLand, operator.Or: abi.OpLor, operator.Xor: abi.OpLxor,
		operator.MinLoc: abi.OpMinloc, operator.MaxLoc: abi.OpMaxloc, operator.Replace: abi.OpReplace, operator.NoOp: abi.OpNoOp,
	} {
		op := &Op{Handle: h, Kind: operator.Kind(kind)}
		op.Commutative = !op.onlyForWindows()
		Ops.Define(h, op)
	}
}

// NewOp gives a function of the program's a handle. destroy may be nil.
func NewOp(f UserFunction, commutative bool, destroy func()) *Op {
	op := &Op{User: f, Commutative: commutative, destroy: destroy}
	op.users.Store(1)
	op.Handle = Ops.Add(op)
	return op
}

// Free takes back the handle of an Op that is not predefined. Reductions that are under way go on.
func (op *Op) Free() {
	Ops.Remove(op.Handle)
	op.release()
}

func (op *Op) release() {
	if op.users.Add(-1) == 0 && op.destroy != nil {
		op.destroy()
	}
}

func (op *Op) onlyForWindows() bool { return op.Kind == operator.Replace || op.Kind == operator.NoOp }

// A Reduction is an Op on the packed items of a datatype. It is for one call or request.
type Reduction struct {
	operator.Func
	// These are set if the Op is the program's.
	op    *Op
	items *Datatype
	free  func()
}

// For returns op on the items of t, for a collective. The caller must release it.
func (op *Op) For(t *Datatype) (Reduction, error) {
	if op.User != nil {
		return op.userReduction(t)
	}
	if op.onlyForWindows() {
		return Reduction{}, Errorf(abi.ErrOp, "%v is only for one-sided calls", op.Kind)
	}
	f, err := op.Predefined(t)
	return Reduction{Func: f}, err
}

// Predefined returns op on the elements of t, for a one-sided call. It refuses an Op of the program's.
func (op *Op) Predefined(t *Datatype) (operator.Func, error) {
	if op.User != nil {
		return operator.Func{}, Errorf(abi.ErrOp, "only a predefined operation will do here")
	}
	kind := op.Kind
	element, one := t.Map.Element()
	if !one && t.Size == 0 {
		kind = operator.NoOp
	}
	f, ok := kind.For(element)
	if !ok {
		return f, Errorf(abi.ErrOp, "%v is not defined on %v", kind, t)
	}
	return f, nil
}

func (op *Op) userReduction(t *Datatype) (Reduction, error) {
	f, free, err := operator.User(t.Map, func(in, inout uintptr, count int) { op.User(abi.Address(in), abi.Address(inout), count, t.Handle) })
	if err != nil {
		return Reduction{}, Errorf(abi.ErrNoMem, "%w", err)
	}
	op.users.Add(1)
	t.Retain()
	return Reduction{f, op, t, free}, nil
}

// Release frees r's scratch memory, and ends its hold on its Op and on its datatype's handle, which the program may have freed meanwhile.
// It may call the program, so no lock may be held. It does nothing to the zero Reduction, or the second time.
func (r *Reduction) Release() {
	if op := r.op; op != nil {
		r.op = nil
		r.free()
		r.items.Release()
		op.release()
	}
}
