package p2p

import (
	"context"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// A manner is how a call deals with a list of requests.
type manner uint8

const (
	waiting manner = iota
	testing
	looking // is testing that leaves them active
)

// Waitall implements MPI_Waitall.
func Waitall(count int, handles abi.Handles, statuses abi.Statuses) error {
	for i := range count {
		if h := handles.At(i); h == abi.RequestNull {
			statuses.At(i).SetEmpty()
		} else if next, ok := completeTransfer(object.Requests.Lookup(h), statuses.At(i)); ok {
			handles.Set(i, next)
		} else {
			_, err := allOf(waiting, i, count, handles, statuses)
			return err
		}
	}
	return checkCount(count)
}

// Testall implements MPI_Testall.
func Testall(count int, handles abi.Handles, statuses abi.Statuses) (bool, error) {
	return allOf(testing, 0, count, handles, statuses)
}

// RequestGetStatusAll implements MPI_Request_get_status_all.
func RequestGetStatusAll(count int, handles abi.Handles, statuses abi.Statuses) (bool, error) {
	return allOf(looking, 0, count, handles, statuses)
}

// Waitany implements MPI_Waitany.
func Waitany(count int, handles abi.Handles, status abi.Status) (int, error) {
	index, _, err := anyOf(waiting, count, handles, status)
	return index, err
}

// Testany implements MPI_Testany.
func Testany(count int, handles abi.Handles, status abi.Status) (int, bool, error) {
	return anyOf(testing, count, handles, status)
}

// RequestGetStatusAny implements MPI_Request_get_status_any.
func RequestGetStatusAny(count int, handles abi.Handles, status abi.Status) (int, bool, error) {
	return anyOf(looking, count, handles, status)
}

// Waitsome implements MPI_Waitsome.
func Waitsome(count int, handles abi.Handles, indices abi.Ints, statuses abi.Statuses) (int, error) {
	return someOf(waiting, count, handles, indices, statuses)
}

// Testsome implements MPI_Testsome.
func Testsome(count int, handles abi.Handles, indices abi.Ints, statuses abi.Statuses) (int, error) {
	return someOf(testing, count, handles, indices, statuses)
}

// RequestGetStatusSome implements MPI_Request_get_status_some.
func RequestGetStatusSome(count int, handles abi.Handles, indices abi.Ints, statuses abi.Statuses) (int, error) {
	return someOf(looking, count, handles, indices, statuses)
}

func checkCount(count int) error {
	if count < 0 {
		return object.Errorf(abi.ErrCount, "the count is %d", count)
	}
	return nil
}

// A list is a call on an array of requests.
type list struct {
	call
	manner  manner
	count   int
	handles abi.Handles
	// failure is the call's error, once a request has failed. Only then do the statuses get codes.
	failure error
}

// check validates the handles from first on, and reports whether any is active.
func (l *list) check(first int) (active bool, err error) {
	for i := first; i < l.count; i++ {
		r, err := findActive(l.handles.At(i))
		if err != nil {
			return false, object.Errorf(abi.ErrRequest, "request %d: %w", i, err)
		}
		active = active || r != nil
	}
	return active, checkCount(l.count)
}

// at returns a request if it is active. One that the list holds twice is so only until it is first completed.
func (l *list) at(i int) *object.Request {
	r, _ := findActive(l.handles.At(i))
	return r
}

// settle describes or completes the request at i.
func (l *list) settle(i int, r *object.Request, status abi.Status) error {
	if l.manner == looking {
		return l.describe(r, status)
	}
	next, err := l.complete(r, status)
	l.handles.Set(i, next)
	return err
}

// note takes the error, or nil, of the request at i, whose status is the nth.
func (l *list) note(i int, err error, statuses abi.Statuses, n int) {
	if err != nil && l.failure == nil {
		l.failure = object.InStatus(i, err)
		for earlier := range n {
			statuses.At(earlier).SetCode(abi.Success)
		}
	}
	if l.failure != nil {
		statuses.At(n).SetCode(object.CodeOf("a request", err))
	}
}

// allOf takes over from a fast path that has completed the requests before first.
func allOf(m manner, first, count int, handles abi.Handles, statuses abi.Statuses) (done bool, err error) {
	l := list{call: begin(), manner: m, count: count, handles: handles}
	defer l.end()
	if _, err := l.check(first); err != nil {
		return false, err
	}
	for i := first; i < count && m != waiting; i++ {
		if r := l.at(i); r != nil && !poll(r) {
			return false, nil
		}
	}
	for i := first; i < count; i++ {
		switch r := l.at(i); {
		case r == nil:
			statuses.At(i).SetEmpty()
		case l.failure != nil && !poll(r): // it may never end now, and the program must hear of the failure
			statuses.At(i).SetCode(abi.ErrPending)
		default:
			l.note(i, l.settle(i, r, statuses.At(i)), statuses, i)
		}
	}
	return true, l.failure
}

// poll makes progress once for all of the requests.
func (l *list) poll() {
	polled := false
	for i := range l.count {
		r := l.at(i)
		if r == nil {
			continue
		}
		switch part := unfinished(r); {
		case part == nil:
		case !polled:
			_, _, _ = part.Test()
			polled = true
		case r.Kind == object.Working: // a collective takes its steps only for a caller that asks for it
			part.Resume()
		}
	}
}

// firstDone returns the index of the first active request that is done, or else -1. Some request must be active.
// If none is done, it waits or polls, as the manner has it.
func (l *list) firstDone() int {
	parts := make([]*engine.Request, 0, 16)
	for polled := false; ; polled = l.manner != waiting {
		parts = parts[:0]
		for i := range l.count {
			if r := l.at(i); r != nil {
				part := unfinished(r)
				if part == nil {
					return i
				}
				if l.manner == waiting {
					parts = append(parts, part)
				}
			}
		}
		switch {
		case len(parts) > 0:
			_, _ = engine.WaitAny(context.Background(), len(parts), func(i int) *engine.Request { return parts[i] })
		case polled || l.manner == waiting:
			return -1
		default:
			l.poll()
		}
	}
}

func anyOf(m manner, count int, handles abi.Handles, status abi.Status) (index int, done bool, err error) {
	l := list{call: begin(), manner: m, count: count, handles: handles}
	defer l.end()
	if active, err := l.check(0); !active {
		status.SetEmpty()
		return abi.Undefined, err == nil, err
	}
	i := l.firstDone()
	if i < 0 {
		return abi.Undefined, false, nil
	}
	return i, true, l.settle(i, l.at(i), status)
}

func someOf(m manner, count int, handles abi.Handles, indices abi.Ints, statuses abi.Statuses) (n int, err error) {
	l := list{call: begin(), manner: m, count: count, handles: handles}
	defer l.end()
	if active, err := l.check(0); !active {
		return abi.Undefined, err
	}
	l.poll() // a request that is always done at once must not starve the others of progress
	if m == waiting {
		l.firstDone()
	}
	for i := range count {
		if r := l.at(i); r != nil && unfinished(r) == nil {
			indices.Set(n, i)
			l.note(i, l.settle(i, r, statuses.At(n)), statuses, n)
			n++
		}
	}
	return n, l.failure
}
