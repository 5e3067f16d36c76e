package core

import (
	"context"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/record"
	"github.com/gorun-mpi/gorun/internal/report"
)

// A Tracer records a rank's calls for -profile and -trace. A call that is recorded begins
//
//	if t := c.Tracer(); t != nil {
//		defer t.sending(...).End()
//	}
//
// which costs one load while there is no tracer.
type Tracer struct {
	*record.Recorder
	rt       *Runtime
	requests tracedRequests
}

// active is this process's tracer. It is global because a Request does not know its rank,
// and can be because only a launcher asks for one, and starts one rank in a process.
var active atomic.Pointer[Tracer]

func (rt *Runtime) startTracing(trace bool) {
	recorder := record.New(rt.self.Rank, rt.self.Host, rt.world.Size(), trace)
	rt.hub.CountTraffic()
	active.Store(&Tracer{Recorder: recorder, rt: rt, requests: tracedRequests{byHandle: map[*engine.Request][]tracedRequest{}}})
}

// ActiveTracer returns this process's tracer, or nil. It is inlined.
func ActiveTracer() *Tracer { return active.Load() }

// Tracer returns the tracer of c's rank, or nil. c may be nil.
func (c *Comm) Tracer() *Tracer {
	if t := active.Load(); t != nil && c != nil && c.rt == t.rt {
		return t
	}
	return nil
}

// withPeer begins a call that has a peer and a tag, which may be wildcards.
func (t *Tracer) withPeer(c *Comm, peer, tag int) *record.Span {
	span := t.Begin()
	span.Names(max(c.WorldRank(peer), report.NoRank), tag)
	return span
}

type compoundKey struct{}

// Compound begins a call that is made of collectives. With the context that it returns, they count as parts of it.
func (t *Tracer) Compound(ctx context.Context) (context.Context, *record.Span) {
	span := t.Begin()
	return context.WithValue(ctx, compoundKey{}, span), span
}

// collective begins a call that has no single peer, or a part of a compound one.
func (t *Tracer) collective(ctx context.Context, bytes int) *record.Span {
	span, isPart := ctx.Value(compoundKey{}).(*record.Span)
	if isPart {
		span = span.Part()
	} else {
		span = t.Begin()
	}
	span.Moved(bytes)
	return span
}

func (t *Tracer) sending(c *Comm, dest, tag, bytes int) *record.Span {
	span := t.Begin()
	span.Sent(uint64(c.context), c.WorldRank(dest), tag, bytes)
	return span
}

// endSend ends a call that has waited for its send.
func endSend(span *record.Span, err *error) {
	if *err != nil {
		span.SendFailed()
	}
	span.End()
}

// endReceive ends a call that receives elements of unit bytes.
func (c *Comm) endReceive(span *record.Span, unit int, status *engine.Status, err *error) {
	if m := c.messageOf(*status, *err, unit); m != nil {
		span.Received(*m)
	}
	span.End()
}

// messageOf returns what a receive with this result took, or nil. It may be called on a nil Comm, and under the worker's lock.
func (c *Comm) messageOf(s engine.Status, err error, unit int) *record.Message {
	if !c.Has(int(s.Source)) || !consumed(err) {
		return nil
	}
	return &record.Message{Comm: uint64(c.context), From: c.WorldRank(int(s.Source)), Tag: int(s.Tag), Bytes: s.Count * unit}
}

// Accessing begins a call on a window or a mailbox, which moves bytes to the target, or from it.
func (t *Tracer) Accessing(c *Comm, target, bytes int, fetches bool) *record.Span {
	span := t.withPeer(c, target, report.NoTag)
	span.Moved(bytes)
	from, to := c.rank, target
	if fetches {
		from, to = to, from
	}
	c.noteTraffic(from, to, bytes)
	return span
}

// noteTraffic counts the bytes of collectives, windows and mailboxes, between two ranks of c.
func (c *Comm) noteTraffic(from, to, bytes int) {
	if t := c.Tracer(); t != nil && bytes > 0 && c.Has(from) && c.Has(to) {
		t.Traffic(c.WorldRank(from), c.WorldRank(to), bytes)
	}
}

// consumed reports whether a receive with this result took a message.
func consumed(err error) bool {
	return err == nil || ClassOf(err) == Truncated || ClassOf(err) == WrongType
}
