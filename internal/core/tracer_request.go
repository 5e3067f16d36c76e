package core

import (
	"sync"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/record"
)

// tracedRequests are those that no call has seen finish: every Irecv, for its bytes, and all that a trace has room for.
type tracedRequests struct {
	mu sync.Mutex // guards what follows
	// A handle has a list, oldest first, since the sends of one batch share theirs.
	byHandle map[*engine.Request][]tracedRequest
	count    int
}

type tracedRequest struct {
	entry *record.Request // or nil
	// comm is set for a receive, of elements of unit bytes.
	comm *Comm
	unit int
}

// started ends a call that has started a send or a collective, and returns the request.
func (t *Tracer) started(span *record.Span, r *engine.Request) *engine.Request {
	defer span.End()
	entry := span.Request()
	if entry == nil {
		return r
	}
	if r.Succeeded() {
		r = engine.Finished(engine.Status{}, nil) // a handle of its own, so that its Wait can be told from another's
	}
	return t.requests.add(r, tracedRequest{entry: entry})
}

func (s *tracedRequests) add(r *engine.Request, traced tracedRequest) *engine.Request {
	// A program that never waits for its requests must not fill the memory.
	const most = 1 << 20
	if traced.entry != nil {
		r.OnDone(func(status engine.Status, err error) {
			traced.entry.Finish(traced.comm.messageOf(status, err, traced.unit), err)
		})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.count < most {
		s.byHandle[r], s.count = append(s.byHandle[r], traced), s.count+1
	}
	return r
}

// WaitedFor notes that a call has waited for a request, or tested it, and so may have seen it finish.
func (t *Tracer) WaitedFor(span *record.Span, r *engine.Request) {
	s := &t.requests
	s.mu.Lock()
	defer s.mu.Unlock()
	list := s.byHandle[r]
	if len(list) == 0 {
		return
	}
	status, done, err := r.Peek()
	if !done {
		return
	}
	if s.byHandle[r], s.count = list[1:], s.count-1; len(list) == 1 {
		delete(s.byHandle, r)
	}
	traced := list[0]
	if traced.entry != nil {
		span.Saw(traced.entry)
	}
	if m := traced.comm.messageOf(status, err, traced.unit); m != nil {
		span.Collected(*m)
	}
}
