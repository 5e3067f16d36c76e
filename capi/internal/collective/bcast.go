package collective

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/coll"
)

// Barrier implements MPI_Barrier.
func Barrier(comm *object.Comm) error {
	return new(call).barrier(comm).run()
}

// Ibarrier implements MPI_Ibarrier.
func Ibarrier(comm *object.Comm) (*object.Request, error) {
	return new(call).barrier(comm).start()
}

// BarrierInit implements MPI_Barrier_init.
func BarrierInit(comm *object.Comm, _ *object.Info) (*object.Request, error) {
	return new(call).barrier(comm).persist()
}

func (c *call) barrier(comm *object.Comm) *call {
	c.comm, c.Kind, c.Root = comm, coll.Barrier, coll.None
	return c
}

// Bcast implements MPI_Bcast.
func Bcast(buf abi.Address, count int, datatype abi.Handle, root int, comm *object.Comm) error {
	return new(call).bcast(buf, count, datatype, root, comm).run()
}

// Ibcast implements MPI_Ibcast.
func Ibcast(buf abi.Address, count int, datatype abi.Handle, root int, comm *object.Comm) (*object.Request, error) {
	return new(call).bcast(buf, count, datatype, root, comm).start()
}

// BcastInit implements MPI_Bcast_init.
func BcastInit(buf abi.Address, count int, datatype abi.Handle, root int, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	return new(call).bcast(buf, count, datatype, root, comm).persist()
}

func (c *call) bcast(buf abi.Address, count int, datatype abi.Handle, root int, comm *object.Comm) *call {
	if comm.IsInter() {
		return c.interVectors(c.fromRoot(coll.InterBcast, root, comm), buf, buf, count, datatype)
	}
	c.begin(coll.Bcast, comm)
	u := written
	if c.setRoot(root) {
		u = read
	}
	c.Recv = c.bytes(buf, count, c.datatype(datatype), u)
	c.Count = len(c.Recv)
	return c
}
