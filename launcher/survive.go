package launcher

import (
	"fmt"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/control"
)

// rankDied ends the job, quietly: ranks that are about to be killed are not
// told, so none hides the cause among errors of its own. The others go on if
// the job is to survive, or during the grace period, when they may be saving their work.
func (s *supervisor) rankDied(d death) {
	switch {
	case s.ranks.processes[d.id].expelled && !d.deliberate: // it has been named
	case d.deliberate, s.phase == running && !s.job.Survive:
		s.fail(d.failure)
		return
	case s.phase != running, d.finalized && !d.signaled: // the second is a survivor that did not finish well
		s.noteFailure(d.failure)
	default:
		s.tolerate(d.failure)
	}
	if !d.finalized {
		s.announce(d.id)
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
func (s *supervisor) announce(id int) {
	p := &s.ranks.processes[id]
	if p.announced {
		return
	}
	p.announced = true
	s.arbiter.Lose(id)
	s.broadcast(control.Message{Kind: control.Died, Rank: id})
	if s.job.Survive && s.member != nil {
		s.enterDead(id)
	}
	s.roster.Lose(id)
}

// hostLost handles an agent that went too soon. One that never came is a job that cannot start.
func (s *supervisor) hostLost(h *host, cause error) {
	f := jobFailure(agent.StatusFailure, h.describeLoss(cause))
	if !s.job.Survive || s.parent != nil || s.phase == killing || !h.answered() || !s.layout.isSettled() {
		s.fail(f)
		return
	}
	dead := s.ranks.aliveOn(h)
	if len(dead) > 0 {
		f.text = fmt.Sprintf("%s died: %s", s.ranks.list(dead), f.text)
	}
	s.tolerate(f)
	for _, id := range dead {
		if s.ranks.lose(id) != finalized {
			s.announce(id)
		}
	}
}

// countSurvivors fails a job that has outlived all its ranks.
func (s *supervisor) countSurvivors() {
	if s.firstLoss != nil && len(s.ranks.between(ended, ended)) == 0 {
		s.noteFailure(failure{s.firstLoss.status, "no rank survived", s.firstLoss.rank})
	}
}
