package p2p

import (
	"math"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// A transfer is the checked arguments of a send or a receive.
type transfer struct {
	data object.Buffer
	peer core.Target
	comm *object.Comm
}

func outgoing(call string, buf abi.Address, count int, t *object.Datatype, dest, tag int, c *object.Comm) (transfer, error) {
	return newTransfer(core.To(call, dest, tag), buf, count, t, c)
}

func incoming(call string, buf abi.Address, count int, t *object.Datatype, source, tag int, c *object.Comm) (transfer, error) {
	return newTransfer(core.From(call, source, tag), buf, count, t, c)
}

func newTransfer(peer *core.Target, buf abi.Address, count int, t *object.Datatype, c *object.Comm) (x transfer, err error) {
	if err := resolve(c, peer); err != nil {
		return x, err
	}
	x.peer, x.comm, x.data.Type = *peer, c, t
	if peer.Rank == core.ProcNull { // at the edge of a grid there is often no buffer either
		_, err = t.SizeOf(count)
	} else {
		x.data, err = t.Buffer(buf, count)
	}
	return x, err
}

// resolve checks a call's rank and tag, and turns them into the core's.
func resolve(c *object.Comm, t *core.Target) error {
	switch {
	case uint(t.Rank) < uint(c.Peers):
		t.Rank += c.FirstPeer
	case t.Rank == abi.ProcNull:
		t.Rank = core.ProcNull
	case t.Rank == abi.AnySource && t.Receiving:
		t.Rank = core.AnySource
	default:
		return object.Errorf(abi.ErrRank, "there is no rank %d; the communicator has ranks 0 to %d", abi.RankValues.Out(t.Rank), c.Peers-1)
	}
	switch {
	case t.Tag == abi.AnyTag && t.Receiving:
		t.Tag = core.AnyTag
	case t.Tag < 0:
		return object.Errorf(abi.ErrTag, "the tag is %d, but must be from 0 to %d", abi.TagValues.Out(t.Tag), math.MaxInt32)
	}
	return nil
}

// elements says how the core is to see the data. A send has its Go twin's type, and a receive takes any type as bytes.
func (x *transfer) elements() (kind elem.Type, count, unit int) {
	if t := x.data.Type; !x.peer.Receiving {
		return t.Twin, x.data.Size() / t.Unit, t.Unit
	}
	return elem.Byte, x.data.Size(), 1
}

// buffer returns the data, if it is contiguous.
func (x *transfer) buffer() (b core.Buffer, contiguous bool) {
	b.Type, b.Count, b.Unit = x.elements()
	b.Bytes, contiguous = x.data.Bytes()
	return b, contiguous
}

// block fills b with the data, and returns it.
func (x *transfer) block(b *core.Block) *core.Block {
	b.Type, b.Count, b.Unit = x.elements()
	x.data.SetRegion(&b.Region)
	return b
}

// What follows is for the fast paths.

// connected returns the endpoint for a rank that has been used before, and otherwise nil.
func connected(c *object.Comm, rank int) *engine.Endpoint {
	if uint(rank) >= uint(c.Peers) {
		return nil
	}
	return c.Core.Connected(rank + c.FirstPeer)
}

func isTagOrAny(tag int) bool { return tag >= 0 || tag == abi.AnyTag }

// wanted is what a receive matches. The source is a rank or abi.AnySource.
func wanted(c *object.Comm, source, tag, bytes int) engine.Envelope {
	if source != abi.AnySource {
		source += c.FirstPeer
	}
	return engine.Envelope{Source: int32(source), Tag: int32(max(tag, engine.AnyTag)), Type: engine.AnyType, Count: bytes}
}

// received is the result of a receive or a probe.
func received(c *object.Comm, got engine.Status) object.Result {
	if got.Source == core.ProcNull {
		return object.Result{Source: abi.ProcNull, Tag: abi.AnyTag}
	}
	return object.Result{Source: int(got.Source) - c.FirstPeer, Tag: int(got.Tag), Bytes: got.Count}
}

func setReceived(status abi.Status, c *object.Comm, got engine.Status) {
	if !status.Ignored() {
		setResult(status, received(c, got))
	}
}

// explain is for the error of a fast path, whose rank and tag are valid.
func explain(c *object.Comm, peer *core.Target, err error) error {
	_ = resolve(c, peer)
	return c.Core.ExplainAt(peer, err)
}
