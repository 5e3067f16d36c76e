// Package record notes what a rank does, for its profile and its trace.
package record

import (
	"maps"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/gorun-mpi/gorun/internal/report"
)

// A Recorder is safe for concurrent use. Its memory does not grow with the number of calls, but for a trace's, which is bounded.
type Recorder struct {
	start time.Time
	limit int // of calls in the trace

	mu        sync.Mutex // guards what follows
	recording report.Recording
	byStack   map[stack]int32
	bySite    map[report.Site]int32
	inCalls   int
	since     time.Duration // when inCalls last rose from 0
}

// A stack is deep enough to reach from Begin, through package mpi, to the user's code.
type stack [12]uintptr

// A trace holds the first calls of each rank: jobCalls in all, as far as these limits allow.
const (
	jobCalls              = 2 << 20
	leastCalls, mostCalls = 4 << 10, 256 << 10
)

// New starts the clock of a rank in a job of size ranks.
func New(rank, host, size int, trace bool) *Recorder {
	r := &Recorder{start: time.Now(), byStack: map[stack]int32{}, bySite: map[report.Site]int32{}}
	r.recording = report.Recording{Rank: rank, Host: host, Start: r.start.Round(0), Traffic: map[report.Pair]int64{}}
	if trace {
		r.limit = min(max(jobCalls/size, leastCalls), mostCalls)
	}
	return r
}

// A Span is a call that has begun.
type Span struct {
	recorder        *Recorder
	call            report.Call
	sends, receives []report.Passage
}

// Begin notes that a call begins. The name and the site are read from the stack.
func (r *Recorder) Begin() *Span {
	var callers stack
	depth := runtime.Callers(2, callers[:])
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
	}
	return &Span{recorder: r, call: report.Call{Start: now, Site: index, Peer: report.NoRank, Tag: report.NoTag}}
}

func (r *Recorder) indexOf(site report.Site) int32 {
	index, known := r.bySite[site]
	if !known {
		index = int32(len(r.recording.Sites))
		r.bySite[site] = index
		r.recording.Sites = append(r.recording.Sites, report.SiteCost{Site: site})
	}
	return index
}

// Start is when the call began.
func (s *Span) Start() time.Duration { return s.call.Start }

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
		s.sends = append(s.sends, report.Passage{Comm: comm, Posted: s.call.Start, Peer: int32(to), Tag: int32(tag)})
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recording.Sizes[bits.Len(uint(bytes))]++
	r.recording.Traffic[report.Pair{From: r.recording.Rank, To: to}] += int64(bytes)
}

// Received notes that the call saw a receive finish, which was posted at that time.
func (s *Span) Received(comm uint64, from, tag, bytes int, posted time.Duration) {
	if s.call.Peer == report.NoRank {
		s.Names(from, tag)
	}
	s.Moved(bytes)
	if s.recorder.limit > 0 {
		s.receives = append(s.receives, report.Passage{Comm: comm, Posted: posted, Peer: int32(from), Tag: int32(tag)})
	}
}

// End notes that the call returns.
func (s *Span) End() {
	r := s.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	rec := &r.recording
	s.call.End = time.Since(r.start)
	if r.inCalls--; r.inCalls == 0 {
		rec.Waiting += s.call.End - r.since
	}
	site := &rec.Sites[s.call.Site]
	site.Calls++
	site.Bytes += s.call.Bytes
	site.Time += s.call.End - s.call.Start

	switch {
	case r.limit == 0:
	case rec.Dropped > 0 || len(rec.Calls) == r.limit || len(rec.Receives)+len(s.receives) > r.limit:
		rec.Dropped++
	default:
		rec.Sends = appendPassages(rec.Sends, s.sends, len(rec.Calls))
		rec.Receives = appendPassages(rec.Receives, s.receives, len(rec.Calls))
		rec.Calls = append(rec.Calls, s.call)
	}
}

func appendPassages(to, passages []report.Passage, call int) []report.Passage {
	for _, p := range passages {
		p.Call = int32(call)
		to = append(to, p)
	}
	return to
}

// Traffic counts bytes that moved between two ranks other than as a message of the user's.
func (r *Recorder) Traffic(from, to, bytes int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recording.Traffic[report.Pair{From: from, To: to}] += int64(bytes)
}

// Recording returns all up to now. A call that has not returned counts as waiting.
func (r *Recorder) Recording() report.Recording {
	r.mu.Lock()
	defer r.mu.Unlock()
	rec := r.recording
	rec.Sites, rec.Traffic = slices.Clone(rec.Sites), maps.Clone(rec.Traffic)
	rec.Elapsed = time.Since(r.start)
	if r.inCalls > 0 {
		rec.Waiting += rec.Elapsed - r.since
	}
	return rec
}
