package collective

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/operator"
)

// Allreduce implements MPI_Allreduce.
func Allreduce(send, recv abi.Address, count int, t *object.Datatype, op *object.Op, comm *object.Comm) error {
	return new(call).allreduce(send, recv, count, t, op, comm).run()
}

// Iallreduce implements MPI_Iallreduce.
func Iallreduce(send, recv abi.Address, count int, t *object.Datatype, op *object.Op, comm *object.Comm) (*object.Request, error) {
	return new(call).allreduce(send, recv, count, t, op, comm).start()
}

// AllreduceInit implements MPI_Allreduce_init.
func AllreduceInit(send, recv abi.Address, count int, t *object.Datatype, op *object.Op, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	return new(call).allreduce(send, recv, count, t, op, comm).persist()
}

func (c *call) allreduce(send, recv abi.Address, count int, t *object.Datatype, op *object.Op, comm *object.Comm) *call {
	if comm.IsInter() {
		return c.interAllreduce(send, recv, count, t, op, comm)
	}
	c.begin(coll.Allreduce, comm)
	return c.reduceHere(send, recv, count, t, op)
}

func (c *call) interAllreduce(send, recv abi.Address, count int, t *object.Datatype, op *object.Op, comm *object.Comm) *call {
	c.interVectors(c.between(coll.InterAllreduce, comm), send, recv, count, t.Handle)
	c.refuseAlias(c.Send, c.Recv)
	return c.setOp(op, t)
}

// reduceHere is for a rank that gets a result as long as its operand.
func (c *call) reduceHere(send, recv abi.Address, count int, t *object.Datatype, op *object.Op) *call {
	operand := send
	if send == abi.InPlace {
		operand = recv
	}
	element, _ := t.Map.Element()
	f := operator.Kind.ForBasic(op.Kind, element) // which is inlined only where its package is imported
	result, plain := t.Plain(recv, count)
	if !plain || !operand.Valid() || send == recv || op.User != nil || f.Op.IsNil() {
		return c.reduceHereSlow(send, recv, count, t, op)
	}
	c.Send, c.Recv, c.Count = operand.Bytes(len(result)), result, len(result)
	c.Op, c.Unit, c.Extra = f.Op, f.Unit, c.extraOf(op, f.Unit)
	return c
}

func (c *call) reduceHereSlow(send, recv abi.Address, count int, t *object.Datatype, op *object.Op) *call {
	if send == abi.InPlace {
		c.Recv = c.bytes(recv, count, t, read|written)
		c.Send = c.Recv
	} else if c.Send, c.Recv = c.bytes(send, count, t, read), c.bytes(recv, count, t, written); send == recv && len(c.Send) > 0 {
		c.aliased()
	}
	return c.setOp(op, t)
}

// setOp follows the setting of Send, and completes the signature.
func (c *call) setOp(op *object.Op, t *object.Datatype) *call {
	if c.err != nil {
		return c
	}
	r, err := op.For(t)
	if op.User != nil {
		c.hold().reduction = r
	}
	c.Op, c.Unit, c.err = r.Op, r.Unit, err
	c.Count, c.Extra = len(c.Send), c.extraOf(op, r.Unit)
	return c
}

// extraOf returns a reduction's part of the signature. That names a predefined operation, unless a rank of Go's,
// to which it is only a function, is in the team. The two groups of an intercommunicator may have different ones.
func (c *call) extraOf(op *object.Op, unit int) uint64 {
	if op.User != nil || c.comm.IsInter() || !c.comm.Core.Team().AllUntyped {
		return uint64(unit)
	}
	return uint64(unit) + uint64(op.Kind+1)<<56
}

// Reduce implements MPI_Reduce.
func Reduce(send, recv abi.Address, count int, datatype, op abi.Handle, root int, comm *object.Comm) error {
	return new(call).reduce(send, recv, count, datatype, op, root, comm).run()
}

// Ireduce implements MPI_Ireduce.
func Ireduce(send, recv abi.Address, count int, datatype, op abi.Handle, root int, comm *object.Comm) (*object.Request, error) {
	return new(call).reduce(send, recv, count, datatype, op, root, comm).start()
}

// ReduceInit implements MPI_Reduce_init.
func ReduceInit(send, recv abi.Address, count int, datatype, op abi.Handle, root int, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	return new(call).reduce(send, recv, count, datatype, op, root, comm).persist()
}

func (c *call) reduce(send, recv abi.Address, count int, datatype, op abi.Handle, root int, comm *object.Comm) *call {
	if comm.IsInter() {
		if c.interVectors(c.toRoot(coll.InterReduce, root, comm), send, recv, count, datatype); root != abi.ProcNull {
			c.setOp(c.op(op), c.datatype(datatype))
			c.Count, c.Extra = coll.None, 0 // which the ranks beside the root do not know
		}
		return c
	}
	c.begin(coll.Reduce, comm)
	t, reduction := c.datatype(datatype), c.op(op)
	if c.setRoot(root) && c.err == nil {
		return c.reduceHere(send, recv, count, t, reduction)
	}
	c.Send = c.bytes(send, count, t, read)
	return c.setOp(reduction, t)
}

// op returns nil for a bad handle, and fails the call.
func (c *call) op(h abi.Handle) *object.Op {
	op, err := object.Ops.Get(h)
	c.fail(err)
	return op
}

// Scan implements MPI_Scan.
func Scan(send, recv abi.Address, count int, t *object.Datatype, op *object.Op, comm *object.Comm) error {
	return new(call).scan(coll.Scan, send, recv, count, t, op, comm).run()
}

// Iscan implements MPI_Iscan.
func Iscan(send, recv abi.Address, count int, t *object.Datatype, op *object.Op, comm *object.Comm) (*object.Request, error) {
	return new(call).scan(coll.Scan, send, recv, count, t, op, comm).start()
}

// ScanInit implements MPI_Scan_init.
func ScanInit(send, recv abi.Address, count int, t *object.Datatype, op *object.Op, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	return new(call).scan(coll.Scan, send, recv, count, t, op, comm).persist()
}

// Exscan implements MPI_Exscan.
func Exscan(send, recv abi.Address, count int, t *object.Datatype, op *object.Op, comm *object.Comm) error {
	return new(call).scan(coll.Exscan, send, recv, count, t, op, comm).run()
}

// Iexscan implements MPI_Iexscan.
func Iexscan(send, recv abi.Address, count int, t *object.Datatype, op *object.Op, comm *object.Comm) (*object.Request, error) {
	return new(call).scan(coll.Exscan, send, recv, count, t, op, comm).start()
}

// ExscanInit implements MPI_Exscan_init.
func ExscanInit(send, recv abi.Address, count int, t *object.Datatype, op *object.Op, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	return new(call).scan(coll.Exscan, send, recv, count, t, op, comm).persist()
}

func (c *call) scan(kind coll.Kind, send, recv abi.Address, count int, t *object.Datatype, op *object.Op, comm *object.Comm) *call {
	c.begin(kind, comm)
	switch c.err = comm.RefuseInter(); {
	case kind == coll.Scan || comm.Rank() > 0 || send == recv:
		return c.reduceHere(send, recv, count, t, op)
	case send == abi.InPlace:
		send = recv
	}
	c.Send = c.bytes(send, count, t, read) // the first rank of an Exscan gets nothing
	return c.setOp(op, t)
}
