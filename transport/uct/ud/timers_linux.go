//go:build !portable

package ud

import (
	"container/heap"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct/ud/internal/reliable"
)

// A timer is an endpoint's place among the timers. It may be early, so a deadline
// that moves on with every message costs nothing until the timer expires.
type timer struct {
	at    time.Duration // reliable.Never if it has no place
	index int
}

// timers is a heap of endpoints, the soonest first.
type timers []*endpoint

func (t timers) next() time.Duration {
	if len(t) == 0 {
		return reliable.Never
	}
	return t[0].timer.at
}

// advance makes e's timer expire no later than at.
func (t *timers) advance(e *endpoint, at time.Duration) {
	was := e.timer.at
	if at >= was {
		return
	}
	if e.timer.at = at; was == reliable.Never {
		heap.Push(t, e)
	} else {
		heap.Fix(t, e.timer.index)
	}
}

func (t *timers) remove(e *endpoint) {
	if e.timer.at != reliable.Never {
		heap.Remove(t, e.timer.index)
		e.timer.at = reliable.Never
	}
}

// expire removes and returns an endpoint whose deadline is no later than limit.
// Once it returns nil, next is exact.
func (t *timers) expire(limit time.Duration) *endpoint {
	for len(*t) > 0 {
		e := (*t)[0]
		deadline := e.deadline()
		if deadline > limit && deadline == e.timer.at {
			break
		}
		if t.remove(e); deadline <= limit {
			return e
		}
		t.advance(e, deadline)
	}
	return nil
}

func (t timers) Len() int           { return len(t) }
func (t timers) Less(i, j int) bool { return t[i].timer.at < t[j].timer.at }

func (t timers) Swap(i, j int) {
	t[i], t[j] = t[j], t[i]
	t[i].timer.index, t[j].timer.index = i, j
}

func (t *timers) Push(x any) {
	e := x.(*endpoint)
	e.timer.index, *t = len(*t), append(*t, e)
}

func (t *timers) Pop() any {
	last := len(*t) - 1
	e := (*t)[last]
	(*t)[last], *t = nil, (*t)[:last]
	return e
}
