package mpi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/report"
)

// A request keeps its error until a call asks for it, and none may ever do so. So a rank lists
// such errors. It logs them once a wait turns slow, and shows them in stall reports and in Finalize.
type failedRequests struct {
	mu     sync.Mutex // guards what follows, and each failure; no other lock is taken under it
	listed []*failure // oldest first
	// unlisted counts those that came while the list was full, and that Finalize would warn of.
	unlisted int
	timer    *time.Timer
}

const (
	maxListedFailures = 64
	slowWait          = time.Second
)

// A failure stands for one request, or for all those on a communicator that one rank's end or one revocation has failed.
type failure struct {
	comm             *Comm
	first            *callError
	requests         int
	logged, returned bool
}

// A requestError is a request's error until a call returns it.
type requestError struct {
	*callError
	failure *failure
}

// sharesCause reports that one event, and not the calls themselves, brought about both errors.
func (e *callError) sharesCause(other *callError) bool {
	return e.isShared() && other.isShared() && e.cause() == other.cause()
}

func (e *callError) isShared() bool {
	return e.isOutage() || errors.Is(e, ErrFinalized)
}

// isOutage reports an error that is no fault of the program's.
func (e *callError) isOutage() bool { return errors.Is(e, ErrRankFailed) || errors.Is(e, ErrRevoked) }

// isMoot reports an outage on a communicator that the program has given up, with its requests.
func (f *failure) isMoot() bool {
	return f.first.isOutage() && (f.comm.recovering.Load() || f.comm.freed.Load())
}

// noteFailure returns what a request on c, which may be nil, is to keep in place of err. It may run under the worker's lock.
func (c *Comm) noteFailure(err error) error {
	cause, ok := errors.AsType[*callError](err)
	if !ok || c == nil || c.process == nil || errors.Is(err, context.Canceled) {
		return err
	}
	p := c.process
	s := &p.failed
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listed = slices.DeleteFunc(s.listed, (*failure).isMoot)
	for _, f := range s.listed {
		if f.comm == c && f.first.sharesCause(cause) {
			f.requests++
			return requestError{cause, f}
		}
	}
	f := &failure{comm: c, first: cause, requests: 1}
	switch {
	case len(s.listed) < maxListedFailures:
		s.listed = append(s.listed, f)
		p.watchFailures()
	case !cause.isOutage():
		s.unlisted++
	}
	return requestError{cause, f}
}

// returned takes a request's error off the list, as a call is about to return it.
func returned(err error) error {
	kept, ok := errors.AsType[requestError](err)
	if !ok {
		return err
	}
	f, s := kept.failure, &kept.failure.comm.process.failed
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.listed, f); i >= 0 {
		s.listed = slices.Delete(s.listed, i, i+1)
	} else if !f.returned && !f.first.isOutage() {
		s.unlisted--
	}
	f.returned = true
	return kept.callError
}

// joinReturned joins the errors of several requests. It says once what failed many of them.
func joinReturned(errs []error) error {
	var joined []error
	type repeat struct {
		first     *callError
		at, count int
	}
	repeats := map[string]*repeat{}
	for _, err := range errs {
		err = returned(err)
		if e, ok := errors.AsType[*callError](err); ok && e.isShared() {
			if r := repeats[e.cause()]; r != nil {
				r.count++
				continue
			}
			repeats[e.cause()] = &repeat{first: e, at: len(joined), count: 1}
		}
		joined = append(joined, err)
	}
	for _, r := range repeats {
		if r.count > 1 {
			joined[r.at] = fmt.Errorf("%w (which failed %d requests)", r.first, r.count)
		}
	}
	return errors.Join(joined...)
}

// watchFailures is called with the list's lock.
func (p *process) watchFailures() {
	if p.failed.timer == nil && !p.finalizing.Load() {
		p.failed.timer = time.AfterFunc(slowWait, p.logFailures)
	}
}

// logFailures logs each failure once, when some wait has turned slow: it may be waiting for what never happened.
func (p *process) logFailures() {
	if p.closed.Load() || p.finalizing.Load() {
		return
	}
	slow := slices.ContainsFunc(p.worker.Inspect().Blocked, func(b engine.Blocked) bool { return b.Waited >= slowWait/2 })
	s := &p.failed
	s.mu.Lock()
	s.timer = nil
	var due []failure
	for _, f := range s.listed {
		switch {
		case f.logged || f.isMoot():
		case slow:
			f.logged, due = true, append(due, *f)
		default:
			p.watchFailures()
		}
	}
	s.mu.Unlock()
	for _, group := range report.GroupFailures(describeFailures(due)) {
		p.log.Warn("a wait is slow, and no call has returned the error of a failed request",
			"request", group.Call, "error", group.Cause, "requests", group.Requests)
	}
}

// describeFailures takes copies, since it must run without the lock.
func describeFailures(failures []failure) (described []report.Failure) {
	for _, f := range failures {
		described = append(described, report.Failure{Call: f.first.call, Cause: f.first.cause(), Requests: f.requests})
	}
	return described
}

func (s *failedRequests) copyIf(wanted func(*failure) bool) (failures []failure, unlisted int) {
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
	failures, _ := s.copyIf(func(f *failure) bool { return !f.isMoot() })
	return describeFailures(failures)
}

// faults counts the requests that failed through the program's own fault. It describes the oldest that is listed, if any is.
func (s *failedRequests) faults() (count int, example string) {
	failures, count := s.copyIf(func(f *failure) bool { return !f.first.isOutage() })
	for _, f := range failures {
		count += f.requests
	}
	if len(failures) > 0 {
		example = failures[0].first.call + ": " + failures[0].first.cause()
	}
	return count, example
}
