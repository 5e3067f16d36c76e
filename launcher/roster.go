package launcher

import (
	"fmt"
	"syscall"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/control"
)

// A verdict is how a job ends, if not well.
type verdict struct {
	status int
	text   string // empty for silence
}

// A death is the failure of one rank.
type death struct {
	rank int
	verdict
	deliberate bool // the program called Abort
	signaled   bool
	finalized  bool // the other ranks no longer need it
}

// A stage is how far a rank has come.
type stage int

const (
	started stage = iota
	joined
	finalized
	ended // well
	dead
)

// A roster follows the ranks' progress, and says which events are failures.
type roster struct {
	stages    []stage
	anyJoined bool
	// absent lists ranks that exited well without Init. That is a failure only
	// once another rank waits for them.
	absent []int
}

func newRoster(size int) *roster { return &roster{stages: make([]stage, size)} }

// note takes an agent's report about a rank, and returns the deaths that follow from it.
func (r *roster) note(m control.Message) []death {
	was := r.stages[m.Rank]
	if was >= ended {
		return nil
	}
	switch {
	case m.Kind == control.Joined:
		r.stages[m.Rank], r.anyJoined = joined, true
	case m.Kind == control.Finalized:
		r.stages[m.Rank] = finalized
	case m.Kind == control.Exited && m.Value == 0 && was != joined:
		r.stages[m.Rank] = ended
		if was == started {
			r.absent = append(r.absent, m.Rank)
		}
	default:
		r.stages[m.Rank] = dead
		return []death{describeDeath(m, was)}
	}
	if !r.anyJoined {
		return nil
	}
	var deaths []death
	for _, rank := range r.absent {
		r.stages[rank] = dead
		text := fmt.Sprintf("rank %d exited without calling Init, while other ranks wait for it", rank)
		deaths = append(deaths, death{rank: rank, verdict: verdict{agent.StatusFailure, text}})
	}
	r.absent = nil
	return deaths
}

// lose notes a death that no agent could report, and returns how far the rank had come.
func (r *roster) lose(rank int) (was stage) {
	was, r.stages[rank] = r.stages[rank], dead
	return was
}

func describeDeath(m control.Message, was stage) death {
	d := death{rank: m.Rank, signaled: m.Kind == control.Signaled, finalized: was == finalized}
	switch {
	case m.Kind == control.Aborted:
		d.verdict = verdict{bootstrap.ExitStatus(m.Value), bootstrap.DescribeAbort(m.Rank, m.Value, string(m.Data))}
		d.deliberate = len(m.Data) == 0
	case m.Kind == control.Signaled:
		d.verdict = verdict{signalStatus(syscall.Signal(m.Value)), fmt.Sprintf("rank %d was killed by signal %d", m.Rank, m.Value)}
		if len(m.Data) > 0 {
			d.text += fmt.Sprintf(" (%s)", m.Data)
		}
	case m.Kind == control.Left:
		d.verdict = verdict{agent.StatusFailure, fmt.Sprintf("rank %d left the job without calling Finalize", m.Rank)}
	case m.Value == 0:
		d.verdict = verdict{agent.StatusFailure, fmt.Sprintf("rank %d exited without calling Finalize", m.Rank)}
	default:
		d.verdict = verdict{m.Value, fmt.Sprintf("rank %d exited with status %d", m.Rank, m.Value)}
	}
	return d
}

func (r *roster) between(first, last stage) []int {
	var ranks []int
	for rank, stage := range r.stages {
		if first <= stage && stage <= last {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

func (r *roster) alive() []int { return r.between(started, finalized) }
