package collective

import (
	"slices"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/coll"
)

// NeighborAllgather implements MPI_Neighbor_allgather.
func NeighborAllgather(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, comm *object.Comm) error {
	return new(call).neighbours(single(send, sendCount, sendType), even(recv, recvCount, recvType), comm).run()
}

// IneighborAllgather implements MPI_Ineighbor_allgather.
func IneighborAllgather(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, comm *object.Comm) (*object.Request, error) {
	return new(call).neighbours(single(send, sendCount, sendType), even(recv, recvCount, recvType), comm).start()
}

// NeighborAllgatherInit implements MPI_Neighbor_allgather_init.
func NeighborAllgatherInit(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	return new(call).neighbours(single(send, sendCount, sendType), even(recv, recvCount, recvType), comm).persist()
}

// NeighborAllgatherv implements MPI_Neighbor_allgatherv.
func NeighborAllgatherv(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCounts, recvDispls abi.Ints, recvType abi.Handle, comm *object.Comm) error {
	return new(call).neighbours(single(send, sendCount, sendType), varying(recv, recvCounts, recvDispls, recvType), comm).run()
}

// IneighborAllgatherv implements MPI_Ineighbor_allgatherv.
func IneighborAllgatherv(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCounts, recvDispls abi.Ints, recvType abi.Handle, comm *object.Comm) (*object.Request, error) {
	return new(call).neighbours(single(send, sendCount, sendType), varying(recv, recvCounts, recvDispls, recvType), comm).start()
}

// NeighborAllgathervInit implements MPI_Neighbor_allgatherv_init.
func NeighborAllgathervInit(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCounts, recvDispls abi.Ints, recvType abi.Handle, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	return new(call).neighbours(single(send, sendCount, sendType), varying(recv, recvCounts, recvDispls, recvType), comm).persist()
}

// NeighborAlltoall implements MPI_Neighbor_alltoall.
func NeighborAlltoall(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, comm *object.Comm) error {
	return new(call).neighbours(even(send, sendCount, sendType), even(recv, recvCount, recvType), comm).run()
}

// IneighborAlltoall implements MPI_Ineighbor_alltoall.
func IneighborAlltoall(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, comm *object.Comm) (*object.Request, error) {
	return new(call).neighbours(even(send, sendCount, sendType), even(recv, recvCount, recvType), comm).start()
}

// NeighborAlltoallInit implements MPI_Neighbor_alltoall_init.
func NeighborAlltoallInit(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	return new(call).neighbours(even(send, sendCount, sendType), even(recv, recvCount, recvType), comm).persist()
}

// NeighborAlltoallv implements MPI_Neighbor_alltoallv.
func NeighborAlltoallv(send abi.Address, sendCounts, sendDispls abi.Ints, sendType abi.Handle, recv abi.Address, recvCounts, recvDispls abi.Ints, recvType abi.Handle, comm *object.Comm) error {
	return new(call).neighbours(varying(send, sendCounts, sendDispls, sendType), varying(recv, recvCounts, recvDispls, recvType), comm).run()
}

// IneighborAlltoallv implements MPI_Ineighbor_alltoallv.
func IneighborAlltoallv(send abi.Address, sendCounts, sendDispls abi.Ints, sendType abi.Handle, recv abi.Address, recvCounts, recvDispls abi.Ints, recvType abi.Handle, comm *object.Comm) (*object.Request, error) {
	return new(call).neighbours(varying(send, sendCounts, sendDispls, sendType), varying(recv, recvCounts, recvDispls, recvType), comm).start()
}

// NeighborAlltoallvInit implements MPI_Neighbor_alltoallv_init.
func NeighborAlltoallvInit(send abi.Address, sendCounts, sendDispls abi.Ints, sendType abi.Handle, recv abi.Address, recvCounts, recvDispls abi.Ints, recvType abi.Handle, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	return new(call).neighbours(varying(send, sendCounts, sendDispls, sendType), varying(recv, recvCounts, recvDispls, recvType), comm).persist()
}

// NeighborAlltoallw implements MPI_Neighbor_alltoallw.
func NeighborAlltoallw(send abi.Address, sendCounts, sendDispls abi.Ints, sendTypes abi.Handles, recv abi.Address, recvCounts, recvDispls abi.Ints, recvTypes abi.Handles, comm *object.Comm) error {
	return new(call).neighbours(typed(send, sendCounts, sendDispls, sendTypes), typed(recv, recvCounts, recvDispls, recvTypes), comm).run()
}

// IneighborAlltoallw implements MPI_Ineighbor_alltoallw.
func IneighborAlltoallw(send abi.Address, sendCounts, sendDispls abi.Ints, sendTypes abi.Handles, recv abi.Address, recvCounts, recvDispls abi.Ints, recvTypes abi.Handles, comm *object.Comm) (*object.Request, error) {
	return new(call).neighbours(typed(send, sendCounts, sendDispls, sendTypes), typed(recv, recvCounts, recvDispls, recvTypes), comm).start()
}

// NeighborAlltoallwInit implements MPI_Neighbor_alltoallw_init.
func NeighborAlltoallwInit(send abi.Address, sendCounts, sendDispls abi.Ints, sendTypes abi.Handles, recv abi.Address, recvCounts, recvDispls abi.Ints, recvTypes abi.Handles, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	return new(call).neighbours(typed(send, sendCounts, sendDispls, sendTypes), typed(recv, recvCounts, recvDispls, recvTypes), comm).persist()
}

func (c *call) neighbours(send, recv *layout, comm *object.Comm) *call {
	c.begin(coll.NeighborAlltoallv, comm)
	t := comm.Topology
	if t == nil {
		c.fail(object.Errorf(abi.ErrTopology, "the communicator has no topology"))
		return c
	}
	if comm.Neighbours == nil {
		comm.Neighbours = coll.NewRepeatingNeighbours(t.Dests, inOrderOfArrival(t, slices.Clone(t.Sources)))
	}
	u := c.uneven()
	u.Neighbours, c.Extra = comm.Neighbours, coll.Hash(uint64(send.form), uint64(recv.form))
	u.Send = c.appendBlocks(u.Send, send, len(t.Dests), read, func(i int) bool { return t.Dests[i] == abi.ProcNull })
	u.Recv = c.appendBlocks(u.Recv, recv, len(t.Sources), written, func(i int) bool { return t.Sources[i] == abi.ProcNull })
	inOrderOfArrival(t, u.Recv)
	return c
}

// inOrderOfArrival reorders a list that has an entry for each source. In a grid, what a rank sends backwards, and so first,
// comes to its neighbour from ahead. That matters in a periodic dimension of size 1 or 2, where one rank is on both sides.
func inOrderOfArrival[T any](t *object.Topology, list []T) []T {
	for i := 0; t.Kind == abi.Cart && i < len(list); i += 2 {
		list[i], list[i+1] = list[i+1], list[i]
	}
	return list
}
