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
	// timeouts counts the calls that have returned the error beside their context's.
	timeouts int
	// tries is how many calls of the rank had come to nothing when logFailures first saw this, if it has.
	tries int
	seen  bool
}

// isDormant reports an error that the program may have dealt with. If another timeout returns it, it has not.
func (f *failedRequest) isDormant() bool { return f.timeouts == 1 || f.isIrrelevant() }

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
	full := len(s.listed) == maxListedFailures
	s.listed = slices.DeleteFunc(s.listed, func(f *failedRequest) bool { return f.isIrrelevant() || full && f.returned })
	for _, f := range s.listed {
		if !f.returned && f.first.Comm == c && f.first.Shared() && cause.Shared() && f.first.Cause == cause.Cause {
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

// MarkTimedOut is MarkReturned for the errors that one call returns beside its context's.
// They stay on the list, since a program that retries after a timeout may never look at them.
func MarkTimedOut(errs []error) {
	marked := map[*failedRequest]bool{}
	for _, err := range errs {
		kept, ok := errors.AsType[*Error](err)
		if !ok || kept.failure == nil || marked[kept.failure] {
			continue
		}
		f, rt := kept.failure, kept.Comm.rt
		marked[f] = true
		rt.failed.mu.Lock()
		listed := slices.Contains(rt.failed.listed, f)
		if listed {
			f.returned = true
			f.timeouts++
			rt.watchFailuresLocked()
		}
		rt.failed.mu.Unlock()
		if !listed {
			MarkReturned(err)
		}
	}
}

func (rt *Runtime) watchFailuresLocked() {
	if rt.failed.timer == nil && !rt.finalizing.Load() {
		rt.failed.timer = time.AfterFunc(slowWait/2, rt.logFailures)
	}
}

// logFailures logs each failure once, when some wait has turned slow or calls keep coming to nothing:
// the rank may be waiting for what never happened.
func (rt *Runtime) logFailures() {
	if rt.closed.Load() || rt.finalizing.Load() {
		return
	}
	slow := slices.ContainsFunc(rt.worker.Inspect().Blocked, func(b engine.Blocked) bool { return b.Waited >= slowWait }) ||
		slices.ContainsFunc(rt.polling.List(), func(w report.Wait) bool { return w.Waited >= slowWait })
	tries := rt.worker.CountTries() + int(rt.polling.GivenUp.Load())
	s := &rt.failed
	s.mu.Lock()
	s.timer = nil
	var due []failedRequest
	for _, f := range s.listed {
		if !f.seen {
			f.seen, f.tries = true, tries
		}
		switch {
		case f.logged || f.isDormant():
		case slow || tries > f.tries+1:
			f.logged, due = true, append(due, *f)
		default:
			rt.watchFailuresLocked()
		}
	}
	s.mu.Unlock()
	for _, group := range report.GroupFailures(describeFailures(due)) {
		rt.log.Warn("a wait is slow, perhaps because of a failed request",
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
	failures, _ := s.copyIf(func(f *failedRequest) bool { return !f.isDormant() })
	return describeFailures(failures)
}

// faults counts the requests that failed through the program's own fault. It describes the oldest that is listed, if any is.
func (s *failedRequests) faults() (count int, example string) {
	failures, count := s.copyIf(func(f *failedRequest) bool { return !f.returned && !f.first.isExternal() })
	for _, f := range failures {
		count += f.requests
	}
	if len(failures) > 0 {
		example = failures[0].first.Call + ": " + failures[0].cause()
	}
	return count, example
}
