package core

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// Mprobe is [Comm.Probe] that takes the message, for [Comm.Mrecv] or [Comm.Imrecv]. The source is not ProcNull.
func (c *Comm) Mprobe(ctx context.Context, from *Target, wait bool) (m engine.Matched, found bool, err error) {
	ep, status, over, err := c.origin(from)
	if over {
		return engine.Matched{Status: status}, false, err
	}
	if t := c.Tracer(); t != nil {
		defer t.withPeer(c, from.Rank, from.Tag).End()
	}
	m, found, err = c.channel.Mprobe(ctx, ep, Wanted(from.Rank, from.Tag, elem.Byte, 0), wait)
	return m, found, c.ExplainAt(from, err)
}

// Mrecv receives a message that Mprobe has taken, and counts it in bytes.
func (c *Comm) Mrecv(m engine.Matched, into *datatype.Region) (status engine.Status, err error) {
	if t := c.Tracer(); t != nil {
		defer c.endReceive(t.withPeer(c, int(m.Source), int(m.Tag)), 1, &status, &err)
	}
	status, err = m.Irecv(into).Wait(context.Background())
	MarkReturned(err)
	return status, err
}

// Imrecv starts an Mrecv.
func (c *Comm) Imrecv(m engine.Matched, into *datatype.Region) *engine.Request {
	if t := c.Tracer(); t != nil {
		span := t.withPeer(c, int(m.Source), int(m.Tag))
		defer span.End()
		return t.requests.add(m.Irecv(into), tracedRequest{span.Request(), c, 1})
	}
	return m.Irecv(into)
}
