package core

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/report"
)

// Send returns once b may be reused.
func (c *Comm) Send(ctx context.Context, to *Target, b Buffer) error {
	return c.send(ctx, to, b, (*engine.Channel).Send)
}

// Ssend returns once a receive has matched the message.
func (c *Comm) Ssend(ctx context.Context, to *Target, b Buffer) error {
	return c.send(ctx, to, b, (*engine.Channel).Ssend)
}

func (c *Comm) send(ctx context.Context, to *Target, b Buffer,
	send func(*engine.Channel, context.Context, *engine.Endpoint, engine.Envelope, []byte) error,
) (err error) {
	ep, err := c.route(to.Rank)
	if ep == nil {
		return c.ExplainAt(to, err)
	}
	if t := c.Tracer(); t != nil {
		defer endSend(t.sending(c, to.Rank, to.Tag, b.Count*b.Unit), &err)
	}
	return c.ExplainAt(to, send(c.channel, ctx, ep, c.Envelope(to.Tag, b.Type, b.Count), b.Bytes))
}

// Isend starts a Send.
func (c *Comm) Isend(to *Target, b Buffer) *engine.Request {
	return c.isend(to, b, (*engine.Channel).Isend)
}

// Issend starts an Ssend.
func (c *Comm) Issend(to *Target, b Buffer) *engine.Request {
	return c.isend(to, b, (*engine.Channel).Issend)
}

func (c *Comm) isend(to *Target, b Buffer, start func(*engine.Channel, *engine.Endpoint, engine.Envelope, []byte) *engine.Request) *engine.Request {
	ep, err := c.route(to.Rank)
	if ep == nil {
		return c.Finished(engine.Status{}, c.ExplainAt(to, err))
	}
	envelope := c.Envelope(to.Tag, b.Type, b.Count)
	if t := c.Tracer(); t != nil {
		span := t.sending(c, to.Rank, to.Tag, b.Count*b.Unit)
		return t.started(span, start(c.channel, ep, envelope, b.Bytes))
	}
	return start(c.channel, ep, envelope, b.Bytes)
}

// Handle sets the handler for the active messages with this id. nil removes it.
func (c *Comm) Handle(id int, h func(source int, payload []byte)) {
	var handler engine.Handler
	if h != nil {
		handler = func(m engine.ActiveMessage) { h(int(m.Source), m.Payload) }
	}
	c.channel.Handle(int64(id), handler)
}

// SendActive sends payload to a handler. It leaves its error for [Comm.Explain].
func (c *Comm) SendActive(ctx context.Context, payload []byte, dest, id int) error {
	ep, err := c.route(dest)
	if ep == nil {
		return err
	}
	if t := c.Tracer(); t != nil {
		defer t.sending(c, dest, report.NoTag, len(payload)).End()
	}
	return c.channel.SendActive(ctx, ep, int32(c.rank), int64(id), payload)
}

// FlushActive returns once all the active messages that this rank has sent on c have been handled.
func (c *Comm) FlushActive(ctx context.Context) error {
	if t := c.Tracer(); t != nil {
		defer t.Begin().End()
	}
	return c.explainFlush("FlushActive", c.channel.FlushActive(ctx))
}
