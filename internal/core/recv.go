package core

import (
	"context"
	"errors"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// Recv receives the oldest message that matches.
func (c *Comm) Recv(ctx context.Context, from *Target, b Buffer) (status engine.Status, err error) {
	ep, status, over, err := c.origin(from)
	if over {
		return status, err
	}
	if t := c.Tracer(); t != nil {
		defer c.endReceive(t.withPeer(c, from.Rank, from.Tag), b.Unit, &status, &err)
	}
	status, err = c.channel.Recv(ctx, ep, from.wanted(b), b.Bytes)
	return status, c.ExplainAt(from, err)
}

// Irecv starts a Recv.
func (c *Comm) Irecv(from *Target, b Buffer) *engine.Request {
	ep, status, over, err := c.origin(from)
	if over {
		return c.Finished(status, err)
	}
	if t := c.Tracer(); t != nil {
		span := t.withPeer(c, from.Rank, from.Tag)
		defer span.End()
		return t.requests.add(c.channel.Irecv(ep, from.wanted(b), b.Bytes), tracedRequest{span.Request(), c, b.Unit})
	}
	return c.channel.Irecv(ep, from.wanted(b), b.Bytes)
}

// RecvAlloc is Recv of elements like b's, into what allocate returns for the message and its size in bytes.
func (c *Comm) RecvAlloc(ctx context.Context, from *Target, b Buffer, allocate func(engine.Envelope, int) []byte) (status engine.Status, err error) {
	ep, status, over, err := c.origin(from)
	if over {
		return status, err
	}
	if t := c.Tracer(); t != nil {
		defer c.endReceive(t.withPeer(c, from.Rank, from.Tag), b.Unit, &status, &err)
	}
	status, err = c.channel.RecvAlloc(ctx, ep, from.wanted(b), allocate)
	return status, c.ExplainAt(from, err)
}

// Sendrecv sends and receives at once.
func (c *Comm) Sendrecv(ctx context.Context, to *Target, send Buffer, from *Target, recv Buffer) (status engine.Status, err error) {
	out, err := c.route(to.Rank)
	switch {
	case err != nil:
		return status, c.ExplainAt(to, err)
	case out == nil:
		return c.Recv(ctx, from, recv)
	}
	in, status, over, err := c.origin(from)
	if over {
		if err == nil || ClassOf(err) == RankFailed {
			err = errors.Join(c.Send(ctx, To("Send", to.Rank, to.Tag), send), err)
		}
		return status, err
	}
	var sendErr, recvErr error
	if t := c.Tracer(); t != nil {
		span := t.sending(c, to.Rank, to.Tag, send.Count*send.Unit)
		defer endSend(span, &sendErr)
		defer c.endReceive(span.Part(), recv.Unit, &status, &err)
	}
	status, sendErr, recvErr = c.channel.Sendrecv(ctx, out, c.Envelope(to.Tag, send.Type, send.Count), send.Bytes, in, from.wanted(recv), recv.Bytes)
	if sendErr != nil || recvErr != nil {
		return status, errors.Join(c.ExplainAt(to, sendErr), c.ExplainAt(from, recvErr))
	}
	return status, nil
}

// Probe looks for a message, and leaves it to be received. It waits for one if it is told to.
func (c *Comm) Probe(ctx context.Context, from *Target, wait bool) (status engine.Status, found bool, err error) {
	ep, status, over, err := c.origin(from)
	if over {
		return status, err == nil, err
	}
	if t := c.Tracer(); t != nil {
		defer t.withPeer(c, from.Rank, from.Tag).End()
	}
	if want := Wanted(from.Rank, from.Tag, elem.Byte, 0); wait {
		status, err = c.channel.Probe(ctx, ep, want)
		found = err == nil
	} else {
		status, found, err = c.channel.Iprobe(ep, want)
	}
	return status, found, c.ExplainAt(from, err)
}

// origin returns the endpoint that a receive depends on, which is nil for AnySource. Or else it gives
// the result of a receive that is over before it starts: one from ProcNull, with no route, or with a death that is due.
func (c *Comm) origin(from *Target) (ep *engine.Endpoint, status engine.Status, over bool, err error) {
	if ep = c.Connected(from.Rank); ep != nil || from.Rank == AnySource && c.noDeathIsDue() {
		return ep, status, false, nil
	}
	switch ep, err = c.route(from.Rank); {
	case err != nil:
	case from.Rank == ProcNull:
		return nil, engine.Status{Source: ProcNull, Tag: AnyTag}, true, nil
	case from.Rank == AnySource:
		status, err = c.dueDeath()
	}
	return ep, status, err != nil, c.ExplainAt(from, err)
}
