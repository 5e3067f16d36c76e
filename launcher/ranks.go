package launcher

import (
	"fmt"
	"syscall"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/control"
)

// A failure is an exit status, and what to tell the user with it.
type failure struct {
	status int
	text   string // empty for silence
}

// A death is the failure of one rank.
type death struct {
	rank int
	failure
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

// A rankTable follows the ranks' progress, and says which events are failures.
type rankTable struct {
	stages    []stage
	anyJoined bool
	// absent lists ranks that exited well without Init. That is a failure only
	// once another rank waits for them.
	absent []int
}

func newRankTable(size int) *rankTable { return &rankTable{stages: make([]stage, size)} }

// note takes an agent's report about a rank, and returns the deaths that follow from it.
func (r *rankTable) note(m control.Message) []death {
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
		deaths = append(deaths, death{rank: rank, failure: failure{agent.StatusFailure, text}})
	}
	r.absent = nil
	return deaths
}

// lose notes a death that no agent could report, and returns how far the rank had come.
func (r *rankTable) lose(rank int) (was stage) {
	was, r.stages[rank] = r.stages[rank], dead
	return was
}

func describeDeath(m control.Message, was stage) death {
	d := death{rank: m.Rank, signaled: m.Kind == control.Signaled, finalized: was == finalized}
	switch {
	case m.Kind == control.Aborted:
		d.failure = failure{bootstrap.ExitStatus(m.Value), bootstrap.DescribeAbort(m.Rank, m.Value, string(m.Data))}
		d.deliberate = len(m.Data) == 0
	case m.Kind == control.Signaled:
		d.failure = failure{signalStatus(syscall.Signal(m.Value)), fmt.Sprintf("rank %d was killed by signal %d", m.Rank, m.Value)}
		if len(m.Data) > 0 {
			d.text += fmt.Sprintf(" (%s)", m.Data)
		}
	case m.Kind == control.Left:
		d.failure = failure{agent.StatusFailure, fmt.Sprintf("rank %d left the job without calling Finalize", m.Rank)}
	case m.Value == 0:
		d.failure = failure{agent.StatusFailure, fmt.Sprintf("rank %d exited without calling Finalize", m.Rank)}
	default:
		d.failure = failure{m.Value, fmt.Sprintf("rank %d exited with status %d", m.Rank, m.Value)}
	}
	return d
}

func (r *rankTable) between(first, last stage) []int {
	var ranks []int
	for rank, stage := range r.stages {
		if first <= stage && stage <= last {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

func (r *rankTable) alive() []int { return r.between(started, finalized) }
