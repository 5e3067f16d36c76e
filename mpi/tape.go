package mpi

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/record"
	"github.com/gorun-mpi/gorun/internal/report"
)

// A tape records a rank's calls for -profile and -trace. A call that is recorded begins
//
//	if t := c.tape(); t != nil {
//		defer t.sending(...).End()
//	}
//
// which costs one load while there is no tape.
type tape struct {
	*record.Recorder
	process  *process
	requests tracedRequests
}

// rolling is this process's tape. It is global because a Request does not know its rank,
// and can be because only a launcher asks for one, and starts one rank in a process.
var rolling atomic.Pointer[tape]

func (p *process) startTape(trace bool) {
	recorder := record.New(p.rank, p.members[p.rank].Host, len(p.members), trace)
	p.hub.CountTraffic()
	rolling.Store(&tape{Recorder: recorder, process: p, requests: tracedRequests{byHandle: map[*Request][]tracedRequest{}}})
}

func (c *Comm) tape() *tape {
	if t := rolling.Load(); t != nil && c != nil && c.process == t.process {
		return t
	}
	return nil
}

// naming begins a call that has a peer and a tag, which may be wildcards.
func (t *tape) naming(c *Comm, peer, tag int) *record.Span {
	span := t.Begin()
	span.Names(max(c.WorldRank(peer), report.NoRank), tag)
	return span
}

type compoundKey struct{}

// compound begins a call that is made of collectives. With the context that it returns, they count as parts of it.
func (t *tape) compound(ctx context.Context) (context.Context, *record.Span) {
	span := t.Begin()
	return context.WithValue(ctx, compoundKey{}, span), span
}

// collective begins a call that has no single peer, or a part of a compound one.
func (t *tape) collective(ctx context.Context, bytes int) *record.Span {
	span, isPart := ctx.Value(compoundKey{}).(*record.Span)
	if isPart {
		span = span.Part()
	} else {
		span = t.Begin()
	}
	span.Moved(bytes)
	return span
}

func (t *tape) sending(c *Comm, dest, tag, bytes int) *record.Span {
	span := t.Begin()
	span.Sent(c.context, c.WorldRank(dest), tag, bytes)
	return span
}

// endReceive ends a call that receives elements of unit bytes.
func (c *Comm) endReceive(span *record.Span, unit int, status *Status, err *error) {
	if m := c.messageOf(*status, *err, unit); m != nil {
		span.Received(*m)
	}
	span.End()
}

// messageOf returns what a receive with this result took, or nil. It may be called on a nil Comm, and under the worker's lock.
func (c *Comm) messageOf(s Status, err error, unit int) *record.Message {
	if !c.has(s.Source) || !consumed(err) {
		return nil
	}
	return &record.Message{Comm: c.context, From: c.worldRanks[s.Source], Tag: s.Tag, Bytes: s.Count * unit}
}

// accessing begins a call on a window, which moves bytes to the target, or from it.
func (t *tape) accessing(c *Comm, target, bytes int, fetches bool) *record.Span {
	span := t.naming(c, target, report.NoTag)
	span.Moved(bytes)
	from, to := c.rank, target
	if fetches {
		from, to = to, from
	}
	c.noteTraffic(from, to, bytes)
	return span
}

// noteTraffic counts the bytes of collectives and windows, between two ranks of c.
func (c *Comm) noteTraffic(from, to, bytes int) {
	if t := c.tape(); t != nil && bytes > 0 && c.has(from) && c.has(to) {
		t.Traffic(c.worldRanks[from], c.worldRanks[to], bytes)
	}
}

// consumed reports whether a receive with this result took a message.
func consumed(err error) bool {
	return err == nil || errors.Is(err, ErrTruncated) || errors.Is(err, ErrType)
}
