package collective

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/coll"
)

// ReduceScatter implements MPI_Reduce_scatter.
func ReduceScatter(send, recv abi.Address, counts abi.Ints, t *object.Datatype, op *object.Op, comm *object.Comm) error {
	return new(call).reduceScatter(send, recv, counts, t, op, comm).run()
}

// IreduceScatter implements MPI_Ireduce_scatter.
func IreduceScatter(send, recv abi.Address, counts abi.Ints, t *object.Datatype, op *object.Op, comm *object.Comm) (*object.Request, error) {
	return new(call).reduceScatter(send, recv, counts, t, op, comm).start()
}

// ReduceScatterInit implements MPI_Reduce_scatter_init.
func ReduceScatterInit(send, recv abi.Address, counts abi.Ints, t *object.Datatype, op *object.Op, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	return new(call).reduceScatter(send, recv, counts, t, op, comm).persist()
}

// ReduceScatterBlock implements MPI_Reduce_scatter_block.
func ReduceScatterBlock(send, recv abi.Address, count int, t *object.Datatype, op *object.Op, comm *object.Comm) error {
	return new(call).reduceScatterBlock(send, recv, count, t, op, comm).run()
}

// IreduceScatterBlock implements MPI_Ireduce_scatter_block.
func IreduceScatterBlock(send, recv abi.Address, count int, t *object.Datatype, op *object.Op, comm *object.Comm) (*object.Request, error) {
	return new(call).reduceScatterBlock(send, recv, count, t, op, comm).start()
}

// ReduceScatterBlockInit implements MPI_Reduce_scatter_block_init.
func ReduceScatterBlockInit(send, recv abi.Address, count int, t *object.Datatype, op *object.Op, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	return new(call).reduceScatterBlock(send, recv, count, t, op, comm).persist()
}

func (c *call) reduceScatter(send, recv abi.Address, counts abi.Ints, t *object.Datatype, op *object.Op, comm *object.Comm) *call {
	if !counts.Address.Valid() {
		c.fail(object.Null(abi.ErrArg, "the array of counts"))
		return c
	}
	return c.reduceScatterBy(counts.At, send, recv, t, op, comm)
}

func (c *call) reduceScatterBlock(send, recv abi.Address, count int, t *object.Datatype, op *object.Op, comm *object.Comm) *call {
	return c.reduceScatterBy(func(int) int { return count }, send, recv, t, op, comm)
}

func (c *call) reduceScatterBy(countOf func(rank int) int, send, recv abi.Address, t *object.Datatype, op *object.Op, comm *object.Comm) *call {
	total := 0
	for rank := range comm.Size() {
		count := countOf(rank)
		if total += count; count < 0 || total < 0 {
			c.fail(object.Errorf(abi.ErrCount, "the count for rank %d is %d", rank, count))
			return c
		}
	}
	result := written
	if comm.IsInter() {
		c.between(coll.InterReduceScatter, comm)
	} else if c.begin(coll.ReduceScatter, comm); send == abi.InPlace {
		send, result = recv, written|apart // it goes to the start of the operand
	}
	c.Send, c.Recv = c.bytes(send, total, t, read), c.bytes(recv, countOf(comm.Rank()), t, result)
	c.refuseAlias(c.Send, c.Recv)
	if c.setOp(op, t); c.err != nil {
		return c
	}
	h, hash := c.hold(), uint64(0)
	for rank := range comm.Size() {
		h.counts = append(h.counts, countOf(rank)*(t.Size/c.Unit))
		hash = coll.Hash(hash, uint64(h.counts[rank]))
	}
	if c.Counts = h.counts; !comm.IsInter() { // whose groups have different counts
		c.Extra += hash
	}
	return c
}
