package core

import (
	"context"
	"errors"

	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// A Block is a [Buffer] that need not be contiguous. A call keeps only its memory, so it can stay on the stack.
type Block struct {
	datatype.Region
	Type        elem.Type
	Count, Unit int
}

func (t *Target) wantedFor(b *Block) engine.Envelope { return Wanted(t.Rank, t.Tag, b.Type, b.Count) }

// SendBlock is [Comm.Send] of a block.
func (c *Comm) SendBlock(ctx context.Context, to *Target, b *Block) error {
	return c.sendBlock(ctx, to, b, false)
}

// SsendBlock is [Comm.Ssend] of a block.
func (c *Comm) SsendBlock(ctx context.Context, to *Target, b *Block) error {
	return c.sendBlock(ctx, to, b, true)
}

func (c *Comm) sendBlock(ctx context.Context, to *Target, b *Block, synchronous bool) (err error) {
	ep, err := c.route(to.Rank)
	if ep == nil {
		return c.ExplainAt(to, err)
	}
	if t := c.Tracer(); t != nil {
		defer endSend(t.sending(c, to.Rank, to.Tag, b.Count*b.Unit), &err)
	}
	envelope := c.Envelope(to.Tag, b.Type, b.Count)
	if synchronous {
		return c.ExplainAt(to, c.channel.SsendBlock(ctx, ep, envelope, &b.Region))
	}
	return c.ExplainAt(to, c.channel.SendBlock(ctx, ep, envelope, &b.Region))
}

// IsendBlock starts a SendBlock.
func (c *Comm) IsendBlock(to *Target, b *Block) *engine.Request {
	ep, err := c.route(to.Rank)
	if ep == nil {
		return c.Finished(engine.Status{}, c.ExplainAt(to, err))
	}
	envelope := c.Envelope(to.Tag, b.Type, b.Count)
	if t := c.Tracer(); t != nil {
		span := t.sending(c, to.Rank, to.Tag, b.Count*b.Unit)
		return t.started(span, c.channel.IsendBlock(ep, envelope, &b.Region))
	}
	return c.channel.IsendBlock(ep, envelope, &b.Region)
}

// IssendBlock starts an SsendBlock.
func (c *Comm) IssendBlock(to *Target, b *Block) *engine.Request {
	return c.isend(to, Buffer{Type: b.Type, Count: b.Count, Unit: b.Unit},
		func(ch *engine.Channel, ep *engine.Endpoint, envelope engine.Envelope, _ []byte) *engine.Request {
			return ch.IssendBlock(ep, envelope, &b.Region)
		})
}

// RecvBlock is [Comm.Recv] into a block. Unless the rank is lenient, the message must fill it exactly, or else nothing is written.
func (c *Comm) RecvBlock(ctx context.Context, from *Target, b *Block) (status engine.Status, err error) {
	ep, status, over, err := c.origin(from)
	if over {
		return status, err
	}
	if t := c.Tracer(); t != nil {
		defer c.endReceive(t.withPeer(c, from.Rank, from.Tag), b.Unit, &status, &err)
	}
	status, err = c.channel.RecvBlock(ctx, ep, from.wantedFor(b), &b.Region)
	return status, c.ExplainAt(from, err)
}

// IrecvBlock starts a RecvBlock.
func (c *Comm) IrecvBlock(from *Target, b *Block) *engine.Request {
	ep, status, over, err := c.origin(from)
	if over {
		return c.Finished(status, err)
	}
	if t := c.Tracer(); t != nil {
		span := t.withPeer(c, from.Rank, from.Tag)
		defer span.End()
		return t.requests.add(c.channel.IrecvBlock(ep, from.wantedFor(b), &b.Region), tracedRequest{span.Request(), c, b.Unit})
	}
	return c.channel.IrecvBlock(ep, from.wantedFor(b), &b.Region)
}

// SendrecvBlock is [Comm.Sendrecv] between blocks, with the rules of [engine.Channel.SendrecvBlock].
func (c *Comm) SendrecvBlock(ctx context.Context, to *Target, send *Block, from *Target, recv *Block) (status engine.Status, err error) {
	out, err := c.route(to.Rank)
	if err != nil {
		return status, c.ExplainAt(to, err)
	}
	in, status, over, err := c.origin(from)
	if over {
		if out != nil && (err == nil || ClassOf(err) == RankFailed) {
			err = errors.Join(c.SendBlock(ctx, to, send), err)
		}
		return status, err
	}
	var sendErr, recvErr error
	if t := c.Tracer(); t != nil && out == nil {
		defer c.endReceive(t.withPeer(c, from.Rank, from.Tag), recv.Unit, &status, &err)
	} else if t != nil {
		span := t.sending(c, to.Rank, to.Tag, send.Count*send.Unit)
		defer endSend(span, &sendErr)
		defer c.endReceive(span.Part(), recv.Unit, &status, &err)
	}
	status, sendErr, recvErr = c.channel.SendrecvBlock(ctx,
		out, c.Envelope(to.Tag, send.Type, send.Count), &send.Region, in, from.wantedFor(recv), &recv.Region)
	if sendErr != nil || recvErr != nil {
		return status, errors.Join(c.ExplainAt(to, sendErr), c.ExplainAt(from, recvErr))
	}
	return status, nil
}
