package core

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/report"
)

// A request keeps its error until a call asks for it, and none may ever do so. So a rank lists
// such errors. It logs them once a wait turns slow, and shows them in stall reports and in Finalize.
type failedRequests struct {
	mu     sync.Mutex       // guards what follows, and each failedRequest
	listed []*failedRequest // oldest first
	// unlisted counts those that came while the list was full, and that Finalize would warn of.
	unlisted int
	timer    *time.Timer
}

const (
	maxListedFailures = 64
	slowWait          = time.Second
)

// A failedRequest stands for one request, or for all those on a communicator that one rank's end or one revocation has failed.
type failedRequest struct {
	first            *Error
	requests         int
	logged, returned bool
}

// cause is not called under a lock, since it may wait for a sender to name its type.
func (f *failedRequest) cause() string { return f.first.Comm.rt.config.Wording.Cause(f.first) }

// isIrrelevant reports an external error on a communicator that the program has given up, with its requests.
func (f *failedRequest) isIrrelevant() bool {
	return f.first.isExternal() && (f.first.Comm.recovering.Load() || f.first.Comm.freed.Load())
}

// Finished returns a request that is done already. c may be nil.
func (c *Comm) Finished(status engine.Status, err error) *engine.Request {
	return engine.Finished(status, c.noteFailure(err))
}

// noteFailure lists the error that a request on c is to keep, and returns it. It may run under the worker's lock.
func (c *Comm) noteFailure(err error) error {
	cause, ok := errors.AsType[*Error](err)
	if !ok || c == nil || c.rt == nil || errors.Is(err, context.Canceled) {
		return err
	}
	rt := c.rt
	s := &rt.failed
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listed = slices.DeleteFunc(s.listed, (*failedRequest).isIrrelevant)
	for _, f := range s.listed {
		if f.first.Comm == c && f.first.Shared() && cause.Shared() && f.first.Cause == cause.Cause {
			f.requests++
			cause.failure = f
			return err
		}
	}
	cause.failure = &failedRequest{first: cause, requests: 1}
	switch {
	case len(s.listed) < maxListedFailures:
		s.listed = append(s.listed, cause.failure)
		rt.watchFailuresLocked()
	case !cause.isExternal():
		s.unlisted++
	}
	return err
}

// MarkReturned takes a request's error off the list, as a call is about to return it. It takes any error.
func MarkReturned(err error) {
	kept, ok := errors.AsType[*Error](err)
	if !ok || kept.failure == nil {
		return
	}
	f, s := kept.failure, &kept.Comm.rt.failed
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.listed, f); i >= 0 {
		s.listed = slices.Delete(s.listed, i, i+1)
	} else if !f.returned && !f.first.isExternal() {
		s.unlisted--
	}
	f.returned = true
}

func (rt *Runtime) watchFailuresLocked() {
	if rt.failed.timer == nil && !rt.finalizing.Load() {
		rt.failed.timer = time.AfterFunc(slowWait, rt.logFailures)
	}
}

// logFailures logs each failure once, when some wait has turned slow: it may be waiting for what never happened.
func (rt *Runtime) logFailures() {
	if rt.closed.Load() || rt.finalizing.Load() {
		return
	}
	slow := slices.ContainsFunc(rt.worker.Inspect().Blocked, func(b engine.Blocked) bool { return b.Waited >= slowWait/2 })
	s := &rt.failed
	s.mu.Lock()
	s.timer = nil
	var due []failedRequest
	for _, f := range s.listed {
		switch {
		case f.logged || f.isIrrelevant():
		case slow:
			f.logged, due = true, append(due, *f)
		default:
			rt.watchFailuresLocked()
		}
	}
	s.mu.Unlock()
	for _, group := range report.GroupFailures(describeFailures(due)) {
		rt.log.Warn("a wait is slow, and no call has returned the error of a failed request",
			"request", group.Call, "error", group.Cause, "requests", group.Requests)
	}
}

// describeFailures takes copies, since it must run without the lock.
func describeFailures(failures []failedRequest) (described []report.Failure) {
	for _, f := range failures {
		described = append(described, report.Failure{Call: f.first.Call, Cause: f.cause(), Requests: f.requests})
	}
	return described
}

func (s *failedRequests) copyIf(wanted func(*failedRequest) bool) (failures []failedRequest, unlisted int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.listed {
		if wanted(f) {
			failures = append(failures, *f)
		}
	}
	return failures, s.unlisted
}

func (s *failedRequests) list() []report.Failure {
	failures, _ := s.copyIf(func(f *failedRequest) bool { return !f.isIrrelevant() })
	return describeFailures(failures)
}

// faults counts the requests that failed through the program's own fault. It describes the oldest that is listed, if any is.
func (s *failedRequests) faults() (count int, example string) {
	failures, count := s.copyIf(func(f *failedRequest) bool { return !f.first.isExternal() })
	for _, f := range failures {
		count += f.requests
	}
	if len(failures) > 0 {
		example = failures[0].first.Call + ": " + failures[0].cause()
	}
	return count, example
}
