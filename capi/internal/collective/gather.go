package collective

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/coll"
)

// Gather implements MPI_Gather.
func Gather(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, root int, comm *object.Comm) error {
	return new(call).gather(send, sendCount, sendType, recv, recvCount, recvType, root, comm).run()
}

// Igather implements MPI_Igather.
func Igather(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, root int, comm *object.Comm) (*object.Request, error) {
	return new(call).gather(send, sendCount, sendType, recv, recvCount, recvType, root, comm).start()
}

// GatherInit implements MPI_Gather_init.
func GatherInit(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, root int, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	return new(call).gather(send, sendCount, sendType, recv, recvCount, recvType, root, comm).persist()
}

func (c *call) gather(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, root int, comm *object.Comm) *call {
	if comm.IsInter() {
		return c.interBlocks(c.toRoot(coll.InterGather, root, comm), single(send, sendCount, sendType), even(recv, recvCount, recvType))
	}
	if c.begin(coll.Gather, comm); c.setRoot(root) {
		return c.gatherHere(send, sendCount, sendType, recv, recvCount, recvType)
	}
	c.Send = c.bytes(send, sendCount, c.datatype(sendType), read)
	c.Count = len(c.Send)
	return c
}

// gatherHere is for a rank that gets every block.
func (c *call) gatherHere(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle) *call {
	if all := times(recvCount, c.comm.Peers); send == abi.InPlace {
		c.Recv = c.bytes(recv, all, c.datatype(recvType), read|written)
		c.Send = c.ownBlock(c.Recv)
	} else {
		c.Send = c.bytes(send, sendCount, c.datatype(sendType), read)
		c.Recv = c.bytes(recv, all, c.datatype(recvType), written)
		c.matchOwn(c.Send, c.ownBlock(c.Recv))
	}
	c.Count = len(c.Send)
	return c
}

// Gatherv implements MPI_Gatherv.
func Gatherv(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCounts, recvDispls abi.Ints, recvType abi.Handle, root int, comm *object.Comm) error {
	return new(call).gatherv(single(send, sendCount, sendType), varying(recv, recvCounts, recvDispls, recvType), root, comm).run()
}

// Igatherv implements MPI_Igatherv.
func Igatherv(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCounts, recvDispls abi.Ints, recvType abi.Handle, root int, comm *object.Comm) (*object.Request, error) {
	return new(call).gatherv(single(send, sendCount, sendType), varying(recv, recvCounts, recvDispls, recvType), root, comm).start()
}

// GathervInit implements MPI_Gatherv_init.
func GathervInit(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCounts, recvDispls abi.Ints, recvType abi.Handle, root int, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	return new(call).gatherv(single(send, sendCount, sendType), varying(recv, recvCounts, recvDispls, recvType), root, comm).persist()
}

func (c *call) gatherv(send, recv *layout, root int, comm *object.Comm) *call {
	if comm.IsInter() {
		return c.interBlocks(c.toRoot(coll.InterGather, root, comm), send, recv)
	}
	c.begin(coll.Gatherv, comm)
	u := c.uneven()
	if !c.setRoot(root) {
		u.Send = c.appendBlocks(u.Send, send, 1, read, nil)
		return c
	}
	inPlace := send.at == abi.InPlace
	u.Send = c.appendBlocks(u.Send, send, 1, read, func(int) bool { return inPlace })
	u.Recv = c.appendBlocks(u.Recv, recv, comm.Peers, written, func(rank int) bool { return inPlace && rank == root })
	c.matchOwn(u.Send[0].Bytes, u.Recv[root].Bytes)
	return c
}

// Allgather implements MPI_Allgather.
func Allgather(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, comm *object.Comm) error {
	return new(call).allgather(send, sendCount, sendType, recv, recvCount, recvType, comm).run()
}

// Iallgather implements MPI_Iallgather.
func Iallgather(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, comm *object.Comm) (*object.Request, error) {
	return new(call).allgather(send, sendCount, sendType, recv, recvCount, recvType, comm).start()
}

// AllgatherInit implements MPI_Allgather_init.
func AllgatherInit(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	return new(call).allgather(send, sendCount, sendType, recv, recvCount, recvType, comm).persist()
}

func (c *call) allgather(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCount int, recvType abi.Handle, comm *object.Comm) *call {
	if comm.IsInter() {
		return c.interBlocks(c.between(coll.InterAllgather, comm), single(send, sendCount, sendType), even(recv, recvCount, recvType))
	}
	c.begin(coll.Allgather, comm)
	return c.gatherHere(send, sendCount, sendType, recv, recvCount, recvType)
}

// Allgatherv implements MPI_Allgatherv.
func Allgatherv(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCounts, recvDispls abi.Ints, recvType abi.Handle, comm *object.Comm) error {
	return new(call).allgatherv(single(send, sendCount, sendType), varying(recv, recvCounts, recvDispls, recvType), comm).run()
}

// Iallgatherv implements MPI_Iallgatherv.
func Iallgatherv(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCounts, recvDispls abi.Ints, recvType abi.Handle, comm *object.Comm) (*object.Request, error) {
	return new(call).allgatherv(single(send, sendCount, sendType), varying(recv, recvCounts, recvDispls, recvType), comm).start()
}

// AllgathervInit implements MPI_Allgatherv_init.
func AllgathervInit(send abi.Address, sendCount int, sendType abi.Handle, recv abi.Address, recvCounts, recvDispls abi.Ints, recvType abi.Handle, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	return new(call).allgatherv(single(send, sendCount, sendType), varying(recv, recvCounts, recvDispls, recvType), comm).persist()
}

func (c *call) allgatherv(send, recv *layout, comm *object.Comm) *call {
	if comm.IsInter() {
		return c.interBlocks(c.between(coll.InterAllgather, comm), send, recv)
	}
	c.begin(coll.Allgatherv, comm)
	u, me := c.uneven(), comm.Rank()
	if send.at == abi.InPlace {
		u.Recv = c.appendBlocks(u.Recv, recv, comm.Peers, written, func(rank int) bool { return rank == me })
		u.Recv[me] = c.block(recv, me, read)
		u.Send = append(u.Send, u.Recv[me])
		return c
	}
	u.Send = c.appendBlocks(u.Send, send, 1, read, nil)
	u.Recv = c.appendBlocks(u.Recv, recv, comm.Peers, written, nil)
	c.matchOwn(u.Send[0].Bytes, u.Recv[me].Bytes)
	return c
}
