package coll

import (
	"math"

	"github.com/gorun-mpi/gorun/internal/coll/shared"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// A schedule is what an algorithm has asked for, in a run that only recorded it. Unlike that
// straight-line code, it can stop wherever it would wait, and go on later on any goroutine.
type schedule struct {
	actions []action
	next    int
	// lastAwaited is the number of actions up to the last that a peer waits for.
	lastAwaited int
	// before and after are the segment's steps at the two ends of the call.
	before, after uint64
	// exclusive says that the call uses a part of the segment that holds one call's data at a time.
	exclusive bool
	// reads and writes are the addresses of the user's buffers.
	reads, writes span
	// overlaps says that the call need not wait for those before it.
	overlaps bool
}

// An action is one call of a primitive from messages.go, segment.go or combine*.go, whose name its verb has.
type action struct {
	verb      verb
	rank      int
	count     int // of a send, or the index of a receive's block
	flags     shared.Flags
	dst, a, b []byte
}

type verb uint8

// A peer may wait for the first three.
const (
	doIsend verb = iota
	doPost
	doIrecv
	doWaitAll
	doCollect
	doCopy
	doPut
	doFetch
	doApply
	doWiden
	doNarrow
	doFitCounts
)

// maxScheduled bounds the actions of a call. Beside a longer one, a goroutine costs little.
const maxScheduled = 1024 * kib

// schedulable reports whether the call's actions are known before any data has come.
func (t *Team) schedulable(c *Call) bool {
	size := max(len(c.Send), len(c.Recv))
	if u := c.Uneven; u != nil {
		for _, b := range u.Send {
			size += len(b.Bytes)
		}
		for _, b := range u.Recv {
			if size += len(b.Bytes); b.Count == None {
				return false
			}
		}
		if u.Sparse != nil || c.Kind.hasInterRoot() || u.Inter == nil && !t.ownBlockFits(c) {
			return false
		}
	}
	if t.mayBeDirect(c) && t.votesIn(t.calls+1) {
		return false
	}
	return size <= maxScheduled && c.Kind != BcastValue && !t.segmentIsDue(c)
}

// ownBlockFits reports whether a v form passes the one check that its algorithm makes without waiting.
func (t *Team) ownBlockFits(c *Call) bool {
	u := c.Uneven
	if u.Neighbours != nil {
		return u.Neighbours.ownBlockFits(u)
	}
	return len(u.Send) == 0 || len(u.Recv) == 0 || u.Send[min(t.rank, len(u.Send)-1)].Count == u.Recv[min(t.rank, len(u.Recv)-1)].Count
}

// note adds an action to the schedule that is being recorded.
func (t *Team) note(v verb) *action {
	s := t.recording
	n := len(s.actions)
	if n == cap(s.actions) {
		s.actions = append(s.actions, action{})
	}
	if s.actions = s.actions[:n+1]; v <= doIrecv { // what lies beyond the length is zero
		s.lastAwaited = n + 1
	}
	a := &s.actions[n]
	a.verb = v
	return a
}

// record runs q's algorithm for its schedule, if it can have one. It follows these unfinished calls.
func (t *Team) record(q *queuedCall, earlier []*queuedCall) bool {
	if !t.schedulable(&q.call) {
		return false
	}
	s := &q.schedule
	t.callState, q.recording, q.recorded = &q.callState, s, true
	segment := t.segment
	if segment != nil {
		s.before, segment.Exclusive = segment.Step(), false
	}
	t.perform()
	if q.recording = nil; segment != nil {
		s.after, s.exclusive = segment.Step(), segment.Exclusive
	}
	if s.reads, s.writes = addressesOf(q.call.Send), addressesOf(q.call.Recv); q.call.Uneven != nil {
		s.writes = span{math.MinInt, math.MaxInt}
	}
	for _, e := range earlier {
		if o := &e.schedule; s.reads.meets(o.writes) || s.writes.meets(o.writes) || s.writes.meets(o.reads) {
			return true
		}
	}
	s.overlaps = !s.exclusive
	return true
}

func addressesOf(b []byte) span {
	start, _ := elem.Offset(nil, b)
	return span{start, start + len(b)}
}

func (s *schedule) done() bool { return s.next == len(s.actions) }

func (s *schedule) isAwaited() bool { return s.next < s.lastAwaited }

// An obstacle is why an action cannot be carried out at once.
type obstacle uint8

const (
	noObstacle obstacle = iota
	latePeer
	usersOp // which its caller does not want to run
	failure // whose diagnosis may block
)

// resume carries out q's actions up to the first obstacle, and returns that.
func (t *Team) resume(q *queuedCall, runOp bool) obstacle {
	t.callState = &q.callState
	for s := &q.schedule; !s.done(); s.next++ {
		a := &s.actions[s.next]
		if !runOp && !s.isAwaited() && (a.verb == doWaitAll || a.verb == doCollect) {
			return latePeer // most likely, and to look would take the peer's line away
		}
		if o := t.obstacleTo(a, runOp); o != noObstacle {
			return o
		}
		t.do(a)
	}
	return noObstacle
}

func (t *Team) obstacleTo(a *action, runOp bool) obstacle {
	switch a.verb { //nolint:exhaustive // the others can always be done
	case doIsend, doIrecv:
		if _, err := t.endpoint(a.rank); err != nil {
			return failure
		}
	case doWaitAll, doCollect:
		return t.obstacleToWait(t.callState, a)
	case doApply:
		if !runOp {
			return usersOp
		}
	case doFitCounts:
		if !t.countsFit(a.a) {
			return failure
		}
	}
	return noObstacle
}

// obstacleToWait does not call the worker.
func (t *Team) obstacleToWait(c *callState, a *action) obstacle {
	if a.verb == doCollect && !t.segment.Raised(a.flags, c.hash) {
		return latePeer
	}
	if a.verb != doWaitAll {
		return noObstacle
	}
	for _, p := range c.pending {
		switch status, done, err := p.request.Peek(); {
		case !done:
			return latePeer
		case err != nil || p.block != None && status.Count != c.call.Uneven.Recv[p.block].Count:
			return failure
		}
	}
	return noObstacle
}

// do carries out an action of the current call, and blocks if need be.
func (t *Team) do(a *action) {
	switch a.verb {
	case doIsend:
		t.isendBlock(a.rank, Block{a.a, a.count})
	case doPost:
		t.segment.PostAndWake(a.flags, t.hash)
	case doIrecv:
		t.irecvBlock(a.rank, a.dst, a.count)
	case doWaitAll:
		t.waitAll()
	case doCollect:
		t.collect(a.flags)
	case doCopy:
		t.copy(a.dst, a.a)
	case doPut:
		t.put(a.dst, a.a)
	case doFetch:
		t.fetch(a.dst, a.rank, a.a)
	case doApply:
		t.apply(a.dst, a.a, a.b)
	case doWiden:
		t.widen(a.dst, a.a, a.b)
	case doNarrow:
		t.narrow(a.dst, a.a)
	case doFitCounts:
		t.fitCounts(a.a)
	}
}
