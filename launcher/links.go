package launcher

import (
	"fmt"
	"time"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/control"
)

func (s *supervisor) takeNote(m control.Message) {
	n, ok := bootstrap.DecodeNote(m.Data)
	if !ok {
		return
	}
	if expulsion := s.arbiter.Take(m.Rank, m.Value, n, time.Now()); expulsion != nil {
		s.linkFailed(expulsion)
	}
}

func (s *supervisor) deliverNote(from, to int, n bootstrap.Note) {
	s.hostOf(to).link.Send(control.Message{Kind: control.Note, Rank: to, Value: from, Data: n.Encode()})
}

// linkFailed ends the job, or one of two ranks that cannot reach each other. The
// others hear of that death as of any: from its agent, once it has happened.
func (s *supervisor) linkFailed(e *bootstrap.Expulsion) {
	if s.phase == running && !s.job.Survive {
		s.fail(jobFailure(agent.StatusFailure, e.Reason))
		return
	}
	p := &s.ranks.processes[e.Rank]
	f := failure{agent.StatusFailure, fmt.Sprintf("ended rank %d, because %s", p.WorldRank, e.Reason), p.WorldRank}
	if s.phase == running {
		s.tolerate(f)
	} else {
		s.noteFailure(f)
	}
	p.expelled = true
	s.hostOf(e.Rank).link.Send(control.Message{Kind: control.Expel, Rank: e.Rank, Data: []byte(e.Reason)})
}
