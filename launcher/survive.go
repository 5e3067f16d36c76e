package launcher

import (
	"fmt"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/report"
)

// rankDied ends the job, quietly: ranks that are about to be killed are not
// told, so none hides the cause among errors of its own. The others go on if
// the job is to survive, or during the grace period, when they may be saving their work.
func (s *supervisor) rankDied(d death) {
	switch {
	case s.expelled[d.rank] && !d.deliberate: // it has been named
	case d.deliberate, s.phase == running && !s.job.Survive:
		s.fail(d.failure)
		return
	case s.phase != running, d.finalized && !d.signaled: // the second is a survivor that did not finish well
		s.noteFailure(d.failure)
	default:
		s.tolerate(d.failure)
	}
	if !d.finalized {
		s.announce(d.rank)
	}
}

// tolerate names a failure that the job outlives.
func (s *supervisor) tolerate(f failure) {
	s.output.say(f.text)
	if s.firstLoss == nil {
		s.firstLoss = &f
	}
}

// announce tells every rank of a death, once.
func (s *supervisor) announce(rank int) {
	if s.announced[rank] {
		return
	}
	s.announced[rank] = true
	s.arbiter.Lose(rank)
	s.broadcast(control.Message{Kind: control.Died, Rank: rank})
	if !s.job.Survive {
		return
	}
	if err := s.seed.Lose(rank); err != nil {
		s.fail(failure{agent.StatusFailure, err.Error()})
	}
}

// hostLost handles an agent that went too soon. One that never came is a job that cannot start.
func (s *supervisor) hostLost(h *host, cause error) {
	f := failure{agent.StatusFailure, h.describeLoss(cause)}
	if !s.job.Survive || s.phase == killing || !h.answered() {
		s.fail(f)
		return
	}
	var dead []int
	for _, rank := range s.ranks.alive() {
		if s.hosts[s.hostOf[rank]] != h {
			continue
		}
		dead = append(dead, rank)
		if s.ranks.lose(rank) != finalized {
			s.announce(rank)
		}
	}
	if len(dead) > 0 {
		f.text = fmt.Sprintf("%s died: %s", report.RankList(dead), f.text)
	}
	s.tolerate(f)
}

// countSurvivors fails a job that has outlived all its ranks.
func (s *supervisor) countSurvivors() {
	if s.firstLoss != nil && len(s.ranks.between(ended, ended)) == 0 {
		s.noteFailure(failure{s.firstLoss.status, "no rank survived"})
	}
}
