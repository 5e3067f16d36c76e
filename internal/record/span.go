package record

import (
	"math/bits"
	"slices"
	"time"

	"github.com/gorun-mpi/gorun/internal/callsite"
	"github.com/gorun-mpi/gorun/internal/report"
)

// A Span is a call that has begun.
type Span struct {
	recorder        *Recorder
	call            report.Call
	sends, receives []report.MessageEnd
	parts           int // that have begun and not ended
	started         *Request
	seen            []*Request
}

// Begin notes that a call begins. The name and the site are read from the stack.
func (r *Recorder) Begin() *Span {
	var callers stack
	depth := callsite.Fill(callers[:])
	r.mu.Lock()
	defer r.mu.Unlock()
	index, known := r.byStack[callers]
	if !known {
		index = r.indexOf(SiteOf(slices.Clone(callers[:depth])))
		r.byStack[callers] = index
	}
	now := time.Since(r.start)
	if r.inCalls++; r.inCalls == 1 {
		r.since = now
		r.startSampling()
	}
	return &Span{recorder: r, call: report.Call{Start: now, Site: index, Peer: report.NoRank, Tag: report.NoTag}}
}

// Part begins a call that is made on behalf of this one, on the same goroutine. It adds to this one, and needs an End of its own.
func (s *Span) Part() *Span {
	s.parts++
	return s
}

// Moved adds to the bytes that the call sends or receives.
func (s *Span) Moved(bytes int) { s.call.Bytes += int64(bytes) }

// Names sets the peer and tag that the call was given.
func (s *Span) Names(peer, tag int) { s.call.Peer, s.call.Tag = int32(peer), int32(tag) }

// Sent notes a message. One without a tag is active, and gets no arrow.
func (s *Span) Sent(comm uint64, to, tag, bytes int) {
	s.Names(to, tag)
	s.Moved(bytes)
	r := s.recorder
	if r.limit > 0 && tag != report.NoTag {
		s.sends = append(s.sends, report.MessageEnd{Comm: comm, Posted: s.call.Start, Peer: int32(to), Tag: int32(tag)})
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recording.Sizes[bits.Len(uint(bytes))]++
	r.recording.Traffic[report.Pair{From: r.recording.Rank, To: to}] += int64(bytes)
}

// SendFailed notes that the call's message may never arrive.
func (s *Span) SendFailed() {
	for i := range s.sends {
		s.sends[i].Doubtful = true
	}
}

// A Message is one that a receive has taken.
type Message struct {
	Comm             uint64
	From, Tag, Bytes int
}

// Received notes a message that the call itself received.
func (s *Span) Received(m Message) {
	s.Collected(m)
	if s.recorder.limit > 0 {
		s.receives = append(s.receives, report.MessageEnd{Comm: m.Comm, Posted: s.call.Start, Peer: int32(m.From), Tag: int32(m.Tag)})
	}
}

// Collected notes the message of a request that the call saw finish.
func (s *Span) Collected(m Message) {
	if s.call.Peer == report.NoRank {
		s.Names(m.From, m.Tag)
	}
	s.Moved(m.Bytes)
}

// End notes that the call returns.
func (s *Span) End() {
	if s.parts > 0 {
		s.parts--
		return
	}
	r := s.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	rec := &r.recording
	s.call.End = time.Since(r.start)
	if r.inCalls--; r.inCalls == 0 {
		r.inCallsBefore += s.call.End - r.since
	}
	site := &rec.Sites[s.call.Site]
	site.Calls++
	site.Bytes += s.call.Bytes
	site.Time += s.call.End - s.call.Start

	switch {
	case r.limit == 0:
	case rec.Dropped > 0 || len(rec.Calls) == r.limit:
		rec.Dropped++
	default:
		if s.started != nil && len(s.sends) > 0 {
			s.started.send = len(rec.Sends)
		}
		rec.Sends = appendEnds(rec.Sends, s.sends, len(rec.Calls))
		rec.Receives = appendEnds(rec.Receives, s.receives, len(rec.Calls))
		for _, request := range s.seen {
			request.seenBy = len(rec.Calls)
		}
		if s.started != nil {
			s.started.call, r.requests = len(rec.Calls), append(r.requests, s.started)
		}
		rec.Calls = append(rec.Calls, s.call)
	}
}

func appendEnds(to, ends []report.MessageEnd, call int) []report.MessageEnd {
	for _, p := range ends {
		p.Call = int32(call)
		to = append(to, p)
	}
	return to
}
