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
	if ruling := s.arbiter.Take(m.Rank, m.Value, n, time.Now()); ruling != nil {
		s.linkFailed(ruling)
	}
}

func (s *supervisor) deliverNote(from, to int, n bootstrap.Note) {
	s.hosts[s.hostOf[to]].link.Send(control.Message{Kind: control.Note, Rank: to, Value: from, Data: n.Encode()})
}

// linkFailed ends the job, or one of two ranks that cannot reach each other. The
// others hear of that death as of any: from its agent, once it has happened.
func (s *supervisor) linkFailed(r *bootstrap.Ruling) {
	if s.phase == running && !s.job.Survive {
		s.fail(failure{agent.StatusFailure, r.Reason})
		return
	}
	f := failure{agent.StatusFailure, fmt.Sprintf("ended rank %d, because %s", r.Loser, r.Reason)}
	if s.phase == running {
		s.tolerate(f)
	} else {
		s.noteFailure(f)
	}
	s.expelled[r.Loser] = true
	s.hosts[s.hostOf[r.Loser]].link.Send(control.Message{Kind: control.Expel, Rank: r.Loser, Data: []byte(r.Reason)})
}
