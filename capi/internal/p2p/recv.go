package p2p

import (
	"context"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// Recv implements MPI_Recv.
func Recv(buf abi.Address, count int, t *object.Datatype, source, tag int, c *object.Comm, status abi.Status) error {
	bytes, plain := t.Plain(buf, count)
	ep := connected(c, source)
	if !plain || ep == nil && !c.Core.IsReadyWildcard(source) || !isTagOrAny(tag) || core.ActiveTracer() != nil {
		return recvSlow(buf, count, t, source, tag, c, status)
	}
	got, err := c.Core.Channel().Recv(context.Background(), ep, wanted(c, source, tag, len(bytes)), bytes)
	if setReceived(status, c, got); err != nil {
		return explain(c, core.From("Recv", source, tag), err)
	}
	return nil
}

func recvSlow(buf abi.Address, count int, t *object.Datatype, source, tag int, c *object.Comm, status abi.Status) error {
	x, err := incoming("Recv", buf, count, t, source, tag, c)
	if err != nil {
		return err
	}
	var got engine.Status
	if b, contiguous := x.buffer(); contiguous {
		got, err = c.Core.Recv(context.Background(), &x.peer, b)
	} else {
		got, err = c.Core.RecvBlock(context.Background(), &x.peer, x.block(new(core.Block)))
	}
	setReceived(status, c, got)
	return err
}

// Irecv implements MPI_Irecv.
func Irecv(buf abi.Address, count int, t *object.Datatype, source, tag int, c *object.Comm) (*object.Request, error) {
	work, err := startRecv(buf, count, t, source, tag, c)
	if err != nil {
		return nil, err
	}
	return object.NewTransfer(object.Receiving, c, work), nil
}

func startRecv(buf abi.Address, count int, t *object.Datatype, source, tag int, c *object.Comm) (*engine.Request, error) {
	bytes, plain := t.Plain(buf, count)
	ep := connected(c, source)
	if !plain || ep == nil && !c.Core.IsReadyWildcard(source) || !isTagOrAny(tag) || core.ActiveTracer() != nil {
		return startRecvSlow(buf, count, t, source, tag, c)
	}
	return c.Core.Channel().Irecv(ep, wanted(c, source, tag, len(bytes)), bytes), nil
}

func startRecvSlow(buf abi.Address, count int, t *object.Datatype, source, tag int, c *object.Comm) (*engine.Request, error) {
	x, err := incoming("Irecv", buf, count, t, source, tag, c)
	if err != nil {
		return nil, err
	}
	return x.irecv(), nil
}

func (x *transfer) irecv() *engine.Request {
	if b, contiguous := x.buffer(); contiguous {
		return x.comm.Core.Irecv(&x.peer, b)
	}
	return x.comm.Core.IrecvBlock(&x.peer, x.block(new(core.Block)))
}
