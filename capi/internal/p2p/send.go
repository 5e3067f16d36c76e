package p2p

import (
	"context"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// Send implements MPI_Send and MPI_Rsend.
func Send(buf abi.Address, count int, t *object.Datatype, dest, tag int, c *object.Comm) error {
	bytes, plain := t.Plain(buf, count)
	ep := connected(c, dest)
	if !plain || ep == nil || tag < 0 || core.ActiveTracer() != nil {
		return sendSlow(buf, count, t, dest, tag, c)
	}
	if err := c.Core.Channel().Send(context.Background(), ep, c.Core.Envelope(tag, t.Twin, len(bytes)/t.Unit), bytes); err != nil {
		return explain(c, core.To("Send", dest, tag), err)
	}
	return nil
}

func sendSlow(buf abi.Address, count int, t *object.Datatype, dest, tag int, c *object.Comm) error {
	x, err := outgoing("Send", buf, count, t, dest, tag, c)
	if err != nil {
		return err
	}
	if b, contiguous := x.buffer(); contiguous {
		return c.Core.Send(context.Background(), &x.peer, b)
	}
	return c.Core.SendBlock(context.Background(), &x.peer, x.block(new(core.Block)))
}

// Ssend implements MPI_Ssend.
func Ssend(buf abi.Address, count int, t *object.Datatype, dest, tag int, c *object.Comm) error {
	x, err := outgoing("Ssend", buf, count, t, dest, tag, c)
	if err != nil {
		return err
	}
	if b, contiguous := x.buffer(); contiguous {
		return c.Core.Ssend(context.Background(), &x.peer, b)
	}
	return c.Core.SsendBlock(context.Background(), &x.peer, x.block(new(core.Block)))
}

// Isend implements MPI_Isend and MPI_Irsend.
func Isend(buf abi.Address, count int, t *object.Datatype, dest, tag int, c *object.Comm) (*object.Request, error) {
	work, err := startSend(buf, count, t, dest, tag, c)
	if err != nil {
		return nil, err
	}
	return object.NewTransfer(object.Sending, c, work), nil
}

func startSend(buf abi.Address, count int, t *object.Datatype, dest, tag int, c *object.Comm) (*engine.Request, error) {
	bytes, plain := t.Plain(buf, count)
	ep := connected(c, dest)
	if !plain || ep == nil || tag < 0 || core.ActiveTracer() != nil {
		return startSendSlow(buf, count, t, dest, tag, c)
	}
	return c.Core.Channel().Isend(ep, c.Core.Envelope(tag, t.Twin, len(bytes)/t.Unit), bytes), nil
}

func startSendSlow(buf abi.Address, count int, t *object.Datatype, dest, tag int, c *object.Comm) (*engine.Request, error) {
	x, err := outgoing("Isend", buf, count, t, dest, tag, c)
	if err != nil {
		return nil, err
	}
	return x.isend(), nil
}

func (x *transfer) isend() *engine.Request {
	if b, contiguous := x.buffer(); contiguous {
		return x.comm.Core.Isend(&x.peer, b)
	}
	return x.comm.Core.IsendBlock(&x.peer, x.block(new(core.Block)))
}

// Issend implements MPI_Issend.
func Issend(buf abi.Address, count int, t *object.Datatype, dest, tag int, c *object.Comm) (*object.Request, error) {
	x, err := outgoing("Issend", buf, count, t, dest, tag, c)
	if err != nil {
		return nil, err
	}
	return object.NewTransfer(object.Sending, c, x.issend()), nil
}

func (x *transfer) issend() *engine.Request {
	if b, contiguous := x.buffer(); contiguous {
		return x.comm.Core.Issend(&x.peer, b)
	}
	return x.comm.Core.IssendBlock(&x.peer, x.block(new(core.Block)))
}
