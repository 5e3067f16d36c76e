// Package record notes what a rank does, for its profile and its trace.
package record

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gorun-mpi/gorun/internal/report"
)

// A Recorder is safe for concurrent use. Its memory does not grow with the number of calls, but for a trace's, which is bounded.
type Recorder struct {
	start time.Time
	limit int // of calls in the trace

	mu            sync.Mutex // guards what follows
	recording     report.Recording
	byStack       map[stack]int32
	bySite        map[report.Site]int32
	inCalls       int
	since         time.Duration // when inCalls last rose from 0
	inCallsBefore time.Duration // how long it had been above 0 by then
	requests      []*Request    // those whose calls are in the trace
	sampler       sampler
}

// A stack is deep enough to reach from Begin, through the core and package mpi, to the user's code.
type stack [16]uintptr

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

func (r *Recorder) indexOf(site report.Site) int32 {
	index, known := r.bySite[site]
	if !known {
		index = int32(len(r.recording.Sites))
		r.bySite[site] = index
		r.recording.Sites = append(r.recording.Sites, report.SiteCost{Site: site})
	}
	return index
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
	rec.Sites, rec.Sends, rec.Traffic = slices.Clone(rec.Sites), slices.Clone(rec.Sends), maps.Clone(rec.Traffic)
	rec.Elapsed = time.Since(r.start)
	rec.Overlapped = r.sampler.overlapped
	rec.Waiting = r.timeInCalls(rec.Elapsed) - rec.Overlapped
	rec.Calls, rec.Receives = slices.Clip(rec.Calls), slices.Clip(rec.Receives)
	for _, request := range r.requests {
		request.addTo(&rec)
	}
	return rec
}

// timeInCalls is how long, up to now, some goroutine has been in a call.
func (r *Recorder) timeInCalls(now time.Duration) time.Duration {
	if r.inCalls == 0 {
		return r.inCallsBefore
	}
	return r.inCallsBefore + now - r.since
}
