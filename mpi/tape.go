package mpi

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/internal/record"
	"github.com/gorun-mpi/gorun/internal/report"
	"github.com/gorun-mpi/gorun/transport/ucp"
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
	process *process

	mu sync.Mutex
	// receives holds the Irecvs that no call has seen finish.
	receives map[*Request]postedReceive
}

type postedReceive struct {
	comm   *Comm
	unit   int
	posted time.Duration
}

// rolling is this process's tape. It is global because a Request does not know its rank,
// and can be because only a launcher asks for one, and starts one rank in a process.
var rolling atomic.Pointer[tape]

func (p *process) startTape(trace bool) {
	recorder := record.New(p.rank, p.members[p.rank].Host, len(p.members), trace)
	p.hub.CountTraffic()
	rolling.Store(&tape{Recorder: recorder, process: p, receives: map[*Request]postedReceive{}})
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

// moving begins a call that has no single peer.
func (t *tape) moving(bytes int) *record.Span {
	span := t.Begin()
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
	c.noteReceive(span, *status, *err, unit, span.Start())
	span.End()
}

func (c *Comm) noteReceive(span *record.Span, s Status, err error, unit int, posted time.Duration) {
	if consumed(err) && c.has(s.Source) {
		span.Received(c.context, c.worldRanks[s.Source], s.Tag, s.Count*unit, posted)
	}
}

func (t *tape) irecv(c *Comm, from *ucp.Endpoint, want ucp.Envelope, buffer []byte, unit int) *Request {
	// A program that never waits for its receives must not fill the memory.
	const mostPosted = 1 << 20
	span := t.naming(c, int(want.Source), int(want.Tag))
	defer span.End()
	r := (*Request)(c.channel.Irecv(from, want, buffer))
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.receives) < mostPosted {
		t.receives[r] = postedReceive{c, unit, span.Start()}
	}
	return r
}

// endWait ends a call that may have seen some of these requests finish.
func (t *tape) endWait(span *record.Span, reqs ...*Request) {
	t.mu.Lock()
	for _, r := range reqs {
		if receive, posted := t.receives[r]; posted {
			if status, done, err := r.inner().Test(); done {
				delete(t.receives, r)
				receive.comm.noteReceive(span, statusOf(status), err, receive.unit, receive.posted)
			}
		}
	}
	t.mu.Unlock()
	span.End()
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
