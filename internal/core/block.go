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
func (c *Comm) SendBlock(ctx context.Context, to *Target, b *Block) (err error) {
	ep, err := c.route(to.Rank)
	if ep == nil {
		return c.ExplainAt(to, err)
	}
	if t := c.Tracer(); t != nil {
		defer endSend(t.sending(c, to.Rank, to.Tag, b.Count*b.Unit), &err)
	}
	return c.ExplainAt(to, c.channel.SendBlock(ctx, ep, c.Envelope(to.Tag, b.Type, b.Count), &b.Region))
}

// SendrecvBlock is [Comm.Sendrecv] between blocks, which may overlap. The message must fill recv exactly.
// After any error, recv is as it was.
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
