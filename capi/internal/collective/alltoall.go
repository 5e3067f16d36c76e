package collective

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/coll"
)

// Alltoall implements MPI_Alltoall.
func Alltoall(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, comm *object.Comm) error {
	return new(call).alltoall(send, sendCount, sendType, recv, recvCount, recvType, comm).run()
}

// Ialltoall implements MPI_Ialltoall.
func Ialltoall(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, comm *object.Comm) (*object.Request, error) {
	return new(call).alltoall(send, sendCount, sendType, recv, recvCount, recvType, comm).start()
}

// AlltoallInit implements MPI_Alltoall_init.
func AlltoallInit(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	return new(call).alltoall(send, sendCount, sendType, recv, recvCount, recvType, comm).persist()
}

func (c *call) alltoall(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, comm *object.Comm) *call {
	if comm.IsInter() {
		return c.alltoallv(even(send, sendCount, sendType), even(recv, recvCount, recvType), comm)
	}
	c.begin(coll.Alltoall, comm)
	if all := times(recvCount, comm.Peers); send == abi.InPlace {
		c.Recv = c.bytes(recv, all, c.datatype(recvType), read|written)
		c.Send = c.Recv
	} else {
		c.Send = c.bytes(send, times(sendCount, comm.Peers), c.datatype(sendType), read)
		c.Recv = c.bytes(recv, all, c.datatype(recvType), written)
		c.matchOwn(c.ownBlock(c.Send), c.ownBlock(c.Recv))
	}
	c.Count = len(c.Recv) / comm.Peers
	return c
}

// Alltoallv implements MPI_Alltoallv.
func Alltoallv(send abi.Address, sendCounts, sendDispls abi.Ints, sendType abi.Handle, recv abi.Address, recvCounts, recvDispls abi.Ints, recvType abi.Handle, comm *object.Comm) error {
	return new(call).alltoallv(varying(send, sendCounts, sendDispls, sendType), varying(recv, recvCounts, recvDispls, recvType), comm).run()
}

// Ialltoallv implements MPI_Ialltoallv.
func Ialltoallv(send abi.Address, sendCounts, sendDispls abi.Ints, sendType abi.Handle, recv abi.Address, recvCounts, recvDispls abi.Ints, recvType abi.Handle, comm *object.Comm) (*object.Request, error) {
	return new(call).alltoallv(varying(send, sendCounts, sendDispls, sendType), varying(recv, recvCounts, recvDispls, recvType), comm).start()
}

// AlltoallvInit implements MPI_Alltoallv_init.
func AlltoallvInit(send abi.Address, sendCounts, sendDispls abi.Ints, sendType abi.Handle, recv abi.Address, recvCounts, recvDispls abi.Ints, recvType abi.Handle, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	return new(call).alltoallv(varying(send, sendCounts, sendDispls, sendType), varying(recv, recvCounts, recvDispls, recvType), comm).persist()
}

// Alltoallw implements MPI_Alltoallw.
func Alltoallw(send abi.Address, sendCounts, sendDispls abi.Ints, sendTypes abi.Handles, recv abi.Address, recvCounts, recvDispls abi.Ints, recvTypes abi.Handles, comm *object.Comm) error {
	return new(call).alltoallv(typed(send, sendCounts, sendDispls, sendTypes), typed(recv, recvCounts, recvDispls, recvTypes), comm).run()
}

// Ialltoallw implements MPI_Ialltoallw.
func Ialltoallw(send abi.Address, sendCounts, sendDispls abi.Ints, sendTypes abi.Handles, recv abi.Address, recvCounts, recvDispls abi.Ints, recvTypes abi.Handles, comm *object.Comm) (*object.Request, error) {
	return new(call).alltoallv(typed(send, sendCounts, sendDispls, sendTypes), typed(recv, recvCounts, recvDispls, recvTypes), comm).start()
}

// AlltoallwInit implements MPI_Alltoallw_init.
func AlltoallwInit(send abi.Address, sendCounts, sendDispls abi.Ints, sendTypes abi.Handles, recv abi.Address, recvCounts, recvDispls abi.Ints, recvTypes abi.Handles, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	return new(call).alltoallv(typed(send, sendCounts, sendDispls, sendTypes), typed(recv, recvCounts, recvDispls, recvTypes), comm).persist()
}

func (c *call) alltoallv(send, recv *layout, comm *object.Comm) *call {
	if comm.IsInter() {
		return c.interBlocks(c.between(coll.InterAlltoall, comm), send, recv)
	}
	c.begin(coll.Alltoallv, comm)
	u, me := c.uneven(), comm.Rank()
	if send.at == abi.InPlace {
		// A block might arrive before the one that it replaces has left.
		own := func(rank int) bool { return rank == me }
		u.Send = c.appendBlocks(u.Send, recv, comm.Peers, read|apart, own)
		u.Recv = c.appendBlocks(u.Recv, recv, comm.Peers, written, own)
		return c
	}
	u.Send = c.appendBlocks(u.Send, send, comm.Peers, read, nil)
	u.Recv = c.appendBlocks(u.Recv, recv, comm.Peers, written, nil)
	c.matchOwn(u.Send[me].Bytes, u.Recv[me].Bytes)
	return c
}
