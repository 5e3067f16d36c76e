package p2p

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// SendInit implements MPI_Send_init and MPI_Rsend_init.
func SendInit(buf abi.Address, count int, t *object.Datatype, dest, tag int, c *object.Comm) (*object.Request, error) {
	if _, err := outgoing("Send_init", buf, count, t, dest, tag, c); err != nil {
		return nil, err
	}
	return persistent(object.Sending, c, func() (*engine.Request, error) { return startSend(buf, count, t, dest, tag, c) }), nil
}

// SsendInit implements MPI_Ssend_init.
func SsendInit(buf abi.Address, count int, t *object.Datatype, dest, tag int, c *object.Comm) (*object.Request, error) {
	x, err := outgoing("Issend", buf, count, t, dest, tag, c)
	if err != nil {
		return nil, err
	}
	return persistent(object.Sending, c, func() (*engine.Request, error) { return x.issend(), nil }), nil
}

// RecvInit implements MPI_Recv_init.
func RecvInit(buf abi.Address, count int, t *object.Datatype, source, tag int, c *object.Comm) (*object.Request, error) {
	if _, err := incoming("Recv_init", buf, count, t, source, tag, c); err != nil {
		return nil, err
	}
	return persistent(object.Receiving, c, func() (*engine.Request, error) { return startRecv(buf, count, t, source, tag, c) }), nil
}

func persistent(kind object.RequestKind, c *object.Comm, start func() (*engine.Request, error)) *object.Request {
	r := object.NewPersistent(c, object.Steps{Start: start})
	r.Kind = kind
	return r
}

// Start implements MPI_Start.
func Start(h *abi.Handle) error {
	r, err := find(*h)
	switch {
	case err != nil:
		return err
	case !r.IsPersistent():
		return r.Fail(object.Errorf(abi.ErrRequest, "the request is not persistent"))
	case r.Active:
		return r.Fail(object.Errorf(abi.ErrRequest, "the request is active already; wait for it first"))
	}
	work, err := r.Steps.Start()
	if err != nil {
		return r.Fail(err)
	}
	r.Begin(work)
	return nil
}

// Startall implements MPI_Startall.
func Startall(count int, handles abi.Handles) error {
	for i := range count {
		h := handles.At(i)
		if err := Start(&h); err != nil {
			return err
		}
	}
	return checkCount(count)
}
