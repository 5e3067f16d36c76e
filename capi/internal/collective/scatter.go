package collective

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/coll"
)

// Scatter implements MPI_Scatter.
func Scatter(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, root int, comm *object.Comm) error {
	return new(call).scatter(send, sendCount, sendType, recv, recvCount, recvType, root, comm).run()
}

// Iscatter implements MPI_Iscatter.
func Iscatter(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, root int, comm *object.Comm) (*object.Request, error) {
	return new(call).scatter(send, sendCount, sendType, recv, recvCount, recvType, root, comm).start()
}

// ScatterInit implements MPI_Scatter_init.
func ScatterInit(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, root int, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	return new(call).scatter(send, sendCount, sendType, recv, recvCount, recvType, root, comm).persist()
}

func (c *call) scatter(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, root int, comm *object.Comm) *call {
	if comm.IsInter() {
		return c.interBlocks(c.fromRoot(coll.InterScatter, root, comm), even(send, sendCount, sendType), single(recv, recvCount, recvType))
	}
	c.begin(coll.Scatter, comm)
	atRoot := c.setRoot(root)
	if atRoot {
		c.Send = c.bytes(send, times(sendCount, comm.Peers), c.datatype(sendType), read)
	}
	if atRoot && recv == abi.InPlace {
		c.Recv = c.ownBlock(c.Send)
	} else if c.Recv = c.bytes(recv, recvCount, c.datatype(recvType), written); atRoot {
		c.matchOwn(c.ownBlock(c.Send), c.Recv)
	}
	c.Count = len(c.Recv)
	return c
}

// Scatterv implements MPI_Scatterv.
func Scatterv(send abi.Address, sendCounts, sendDispls abi.Ints, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, root int, comm *object.Comm) error {
	return new(call).scatterv(varying(send, sendCounts, sendDispls, sendType), single(recv, recvCount, recvType), root, comm).run()
}

// Iscatterv implements MPI_Iscatterv.
func Iscatterv(send abi.Address, sendCounts, sendDispls abi.Ints, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, root int, comm *object.Comm) (*object.Request, error) {
	return new(call).scatterv(varying(send, sendCounts, sendDispls, sendType), single(recv, recvCount, recvType), root, comm).start()
}

// ScattervInit implements MPI_Scatterv_init.
func ScattervInit(send abi.Address, sendCounts, sendDispls abi.Ints, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, root int, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	return new(call).scatterv(varying(send, sendCounts, sendDispls, sendType), single(recv, recvCount, recvType), root, comm).persist()
}

func (c *call) scatterv(send, recv *layout, root int, comm *object.Comm) *call {
	if comm.IsInter() {
		return c.interBlocks(c.fromRoot(coll.InterScatter, root, comm), send, recv)
	}
	c.begin(coll.Scatterv, comm)
	u := c.uneven()
	if !c.setRoot(root) {
		u.Recv = c.appendBlocks(u.Recv, recv, 1, written, nil)
		return c
	}
	inPlace := recv.at == abi.InPlace
	u.Send = c.appendBlocks(u.Send, send, comm.Peers, read, func(rank int) bool { return inPlace && rank == root })
	u.Recv = c.appendBlocks(u.Recv, recv, 1, written, func(int) bool { return inPlace })
	c.matchOwn(u.Send[root].Bytes, u.Recv[0].Bytes)
	return c
}
