package mpi

import (
	"sync"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/record"
)

// tracedRequests are those that no call has seen finish: every Irecv, for its bytes, and all that a trace has room for.
type tracedRequests struct {
	mu sync.Mutex // guards what follows
	// A handle has a list, oldest first, since the sends of one batch share theirs.
	byHandle map[*Request][]tracedRequest
	count    int
}

type tracedRequest struct {
	life *record.Life // or nil
	// comm is set for a receive, of elements of unit bytes.
	comm *Comm
	unit int
}

// started ends a call that has started a send or a collective, and returns the request.
func (t *tape) started(span *record.Span, r *engine.Request) *Request {
	defer span.End()
	life := span.Request()
	if life == nil {
		return (*Request)(r)
	}
	if r.Succeeded() {
		r = finished(Status{}, nil).inner() // a handle of its own, so that its Wait can be told from another's
	}
	return t.requests.add(r, tracedRequest{life: life})
}

func (t *tape) irecv(c *Comm, from *engine.Endpoint, want engine.Envelope, buffer []byte, unit int) *Request {
	span := t.naming(c, int(want.Source), int(want.Tag))
	defer span.End()
	return t.requests.add(c.channel.Irecv(from, want, buffer), tracedRequest{span.Request(), c, unit})
}

func (s *tracedRequests) add(inner *engine.Request, traced tracedRequest) *Request {
	// A program that never waits for its requests must not fill the memory.
	const most = 1 << 20
	if traced.life != nil {
		inner.OnDone(func(status engine.Status, err error) {
			traced.life.Finish(traced.comm.messageOf(statusOf(status), err, traced.unit))
		})
	}
	r := (*Request)(inner)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.count < most {
		s.byHandle[r], s.count = append(s.byHandle[r], traced), s.count+1
	}
	return r
}

// endWait ends a call that may have seen some of these requests finish.
func (t *tape) endWait(span *record.Span, reqs ...*Request) {
	defer span.End()
	s := &t.requests
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range reqs {
		list := s.byHandle[r]
		if len(list) == 0 {
			continue
		}
		status, done, err := r.inner().Peek()
		if !done {
			continue
		}
		if s.byHandle[r], s.count = list[1:], s.count-1; len(list) == 1 {
			delete(s.byHandle, r)
		}
		traced := list[0]
		if traced.life != nil {
			span.Saw(traced.life)
		}
		if m := traced.comm.messageOf(statusOf(status), err, traced.unit); m != nil {
			span.Collected(*m)
		}
	}
}
