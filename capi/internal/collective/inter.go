package collective

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/coll"
)

// between begins a call on an intercommunicator, in which each group sends to the other.
func (c *call) between(kind coll.Kind, comm *object.Comm) *coll.Inter {
	c.begin(kind, comm)
	remote := coll.Ranks{First: comm.FirstPeer, Size: comm.Peers}
	in := &c.hold().inter
	*in = coll.Inter{Local: coll.Ranks{First: comm.Core.Rank() - comm.Rank(), Size: comm.Size()}, To: remote, From: remote, Root: coll.None}
	c.uneven().Inter = in
	return in
}

// toRoot is between for a call in which one group sends to a root in the other.
func (c *call) toRoot(kind coll.Kind, root int, comm *object.Comm) *coll.Inter {
	in := c.between(kind, comm)
	switch remote := in.To; {
	case root == abi.Root:
		in.Root, in.To = comm.Core.Rank(), coll.Ranks{}
	case root >= 0 && root < remote.Size:
		in.Root = remote.First + root
		in.To, in.From = coll.Ranks{First: in.Root, Size: 1}, coll.Ranks{}
	default:
		if in.To, in.From = (coll.Ranks{}), (coll.Ranks{}); root != abi.ProcNull {
			c.badRoot(root)
		}
	}
	return in
}

// fromRoot is toRoot in the other direction.
func (c *call) fromRoot(kind coll.Kind, root int, comm *object.Comm) *coll.Inter {
	in := c.toRoot(kind, root, comm)
	in.To, in.From = in.From, in.To
	return in
}

// interBlocks gives the call a block for each rank that it sends to, and for each that it receives from.
func (c *call) interBlocks(in *coll.Inter, send, recv *layout) *call {
	u := c.Uneven
	u.Send = c.appendBlocks(u.Send, send, in.To.Size, read, nil)
	u.Recv = c.appendBlocks(u.Recv, recv, in.From.Size, written, nil)
	return c
}

// interVectors gives the call those of its two vectors that are significant on this rank.
func (c *call) interVectors(in *coll.Inter, send, recv abi.Address, count int, datatype abi.Handle) *call {
	if in.To.Size > 0 {
		c.Send = c.bytes(send, count, c.datatype(datatype), read)
	}
	if in.From.Size > 0 {
		c.Recv = c.bytes(recv, count, c.datatype(datatype), written)
	}
	return c
}
