package launcher

import (
	"slices"
	"time"

	"github.com/gorun-mpi/gorun/internal/control"
)

// replyTime is how long ranks may still take to reply, after the last that did.
const replyTime = 1500 * time.Millisecond

// A query asks the running ranks for their snapshots, or for their recordings.
// It is zero unless one is under way.
type query struct {
	awaited  map[int]bool
	deadline <-chan time.Time
	then     func() // called once, when every rank has replied or left, or at the deadline
}

// ask sends a query of this kind to the ranks between Init and Finalize.
func (s *supervisor) ask(kind control.Kind) query {
	q := query{awaited: map[int]bool{}, deadline: time.After(replyTime)}
	if s.allEntered {
		for _, rank := range s.inTheJob() {
			q.awaited[rank] = true
		}
		s.broadcast(control.Message{Kind: kind})
	}
	return q
}

// inTheJob returns the processes that have called Init and not Finalize, but for newcomers that are yet to be admitted.
func (s *supervisor) inTheJob() []int {
	return slices.DeleteFunc(s.ranks.between(joined, joined), func(id int) bool { return !s.roster.Admitted(id) })
}

// heard gives the ranks more time, if the query still waits for this one.
func (q *query) heard(rank int) {
	if q.awaited[rank] {
		q.deadline = time.After(replyTime)
	}
}

// stopWaitingFor is for a rank that has replied in full, or has left.
func (q *query) stopWaitingFor(rank int) {
	if delete(q.awaited, rank); len(q.awaited) == 0 {
		q.conclude()
	}
}

func (q *query) conclude() {
	then := q.then
	*q = query{}
	if then != nil {
		then()
	}
}
