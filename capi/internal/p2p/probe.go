package p2p

import (
	"context"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// Probe implements MPI_Probe.
func Probe(source, tag int, c *object.Comm, status abi.Status) error {
	_, err := probe(core.From("Probe", source, tag), c, true, status)
	return err
}

// Iprobe implements MPI_Iprobe.
func Iprobe(source, tag int, c *object.Comm, status abi.Status) (bool, error) {
	return probe(core.From("Iprobe", source, tag), c, false, status)
}

func probe(from *core.Target, c *object.Comm, wait bool, status abi.Status) (bool, error) {
	if err := resolve(c, from); err != nil {
		return false, err
	}
	got, found, err := c.Core.Probe(context.Background(), from, wait)
	if found {
		setReceived(status, c, got)
	}
	return found, err
}

// Mprobe implements MPI_Mprobe.
func Mprobe(source, tag int, c *object.Comm, status abi.Status) (abi.Handle, error) {
	return mprobe(core.From("Mprobe", source, tag), c, true, status)
}

// Improbe implements MPI_Improbe.
func Improbe(source, tag int, c *object.Comm, status abi.Status) (bool, abi.Handle, error) {
	h, err := mprobe(core.From("Improbe", source, tag), c, false, status)
	return h != abi.MessageNull, h, err
}

// fromNobody is what a receive from MPI_PROC_NULL gets.
var fromNobody = engine.Status{Source: core.ProcNull}

func mprobe(from *core.Target, c *object.Comm, wait bool, status abi.Status) (abi.Handle, error) {
	if err := resolve(c, from); err != nil {
		return abi.MessageNull, err
	}
	if from.Rank == core.ProcNull {
		setReceived(status, c, fromNobody)
		return abi.MessageNoProc, nil
	}
	matched, found, err := c.Core.Mprobe(context.Background(), from, wait)
	if !found {
		return abi.MessageNull, err
	}
	setReceived(status, c, matched.Status)
	c.Retain()
	m := &object.Message{Comm: c, Matched: matched}
	m.Handle = object.Messages.Add(m)
	return m.Handle, nil
}

// Mrecv implements MPI_Mrecv.
func Mrecv(buf abi.Address, count int, t *object.Datatype, message *abi.Handle, status abi.Status) error {
	var into datatype.Region
	m, err := takeMessage(message, buf, count, t, &into)
	switch {
	case err != nil:
		return err
	case m == nil:
		setReceived(status, object.Self, fromNobody)
		return nil
	}
	defer m.Comm.Release()
	got, err := m.Comm.Core.Mrecv(m.Matched, &into)
	setReceived(status, m.Comm, got)
	return m.Comm.Fail(err)
}

// Imrecv implements MPI_Imrecv.
func Imrecv(buf abi.Address, count int, t *object.Datatype, message *abi.Handle) (*object.Request, error) {
	var into datatype.Region
	m, err := takeMessage(message, buf, count, t, &into)
	switch {
	case err != nil:
		return nil, err
	case m == nil:
		return object.NewTransfer(object.Receiving, object.Self, engine.Finished(fromNobody, nil)), nil
	}
	defer m.Comm.Release()
	return object.NewTransfer(object.Receiving, m.Comm, m.Comm.Core.Imrecv(m.Matched, &into)), nil
}

// takeMessage checks a receive's arguments, and then takes the message from its handle. It is nil for MPI_MESSAGE_NO_PROC.
func takeMessage(h *abi.Handle, buf abi.Address, count int, t *object.Datatype, into *datatype.Region) (*object.Message, error) {
	if *h == abi.MessageNoProc {
		_, err := t.SizeOf(count)
		if err == nil {
			*h = abi.MessageNull
		}
		return nil, err
	}
	m, err := object.Messages.Get(*h)
	if err != nil {
		return nil, err
	}
	data, err := t.Buffer(buf, count)
	if err != nil {
		return nil, object.On(m.Comm, err)
	}
	data.SetRegion(into)
	object.Messages.Remove(*h)
	*h = abi.MessageNull
	return m, nil
}
