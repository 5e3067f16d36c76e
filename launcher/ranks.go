package launcher

import (
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/report"
)

// A failure is an exit status, and what to tell the user with it.
type failure struct {
	status int
	text   string // empty for silence
	rank   int    // whose failure it is, or noRank
}

const noRank = -1

// jobFailure is a failure of no one rank's.
func jobFailure(status int, text string) failure { return failure{status, text, noRank} }

func (f failure) err() error {
	if f.text == "" { // only a signal ends a job in silence
		return fmt.Errorf("the job was ended by %s", signalName(f.status))
	}
	return errors.New(f.text)
}

// A death is the failure of one rank.
type death struct {
	id int
	failure
	deliberate bool // the program called Abort
	signaled   bool
	finalized  bool // the other ranks no longer need it
}

// A stage is how far a rank has come.
type stage int

const (
	foreign stage = iota // to gorun -join, a process of another host
	started
	joined
	finalized
	ended // well
	dead
)

// A process is one that has had a rank.
type process struct {
	agent.Rank
	host  int
	stage stage
	// announced says that the ranks have been told of its death, and expelled that it was ended for a broken link.
	announced, expelled bool
}

// A rankTable follows the ranks' progress, and says which events are failures.
type rankTable struct {
	processes []process // by id
	anyJoined bool
	// absent lists processes that exited well without Init. That is a failure only
	// once another rank waits for them.
	absent []int
}

func (r *rankTable) add(planned agent.Rank, host int) {
	if missing := planned.Number + 1 - len(r.processes); missing > 0 {
		r.processes = append(r.processes, make([]process, missing)...)
	}
	r.processes[planned.Number] = process{Rank: planned, host: host, stage: started}
}

// note takes an agent's report about a process, and returns the deaths that follow from it.
func (r *rankTable) note(m control.Message) []death {
	p := &r.processes[m.Rank]
	was := p.stage
	if was >= ended {
		return nil
	}
	switch {
	case m.Kind == control.Joined:
		p.stage, r.anyJoined = joined, r.anyJoined || !p.Newcomer
	case m.Kind == control.Finalized:
		p.stage = finalized
	case m.Kind == control.Exited && m.Value == 0 && was != joined:
		p.stage = ended
		if was == started {
			r.absent = append(r.absent, m.Rank)
		}
	default:
		p.stage = dead
		return []death{describeDeath(m, p.WorldRank, was)}
	}
	if !r.anyJoined {
		return nil
	}
	var deaths []death
	for _, id := range r.absent {
		r.lose(id)
		rank := r.processes[id].WorldRank
		text := fmt.Sprintf("rank %d exited without calling Init, while other ranks wait for it", rank)
		deaths = append(deaths, death{id: id, failure: failure{agent.StatusFailure, text, rank}})
	}
	r.absent = nil
	return deaths
}

// lose notes a death that no agent could report, and returns how far the process had come.
func (r *rankTable) lose(id int) (was stage) {
	was, r.processes[id].stage = r.processes[id].stage, dead
	return was
}

// isEnd reports whether an agent says with this kind how a process has ended.
func isEnd(kind control.Kind) bool {
	return kind == control.Aborted || kind == control.Exited || kind == control.Signaled || kind == control.Left
}

func describeDeath(m control.Message, rank int, was stage) death {
	d := death{id: m.Rank, failure: failure{rank: rank}, signaled: m.Kind == control.Signaled, finalized: was == finalized}
	switch {
	case m.Kind == control.Aborted:
		d.status, d.text = bootstrap.ExitStatus(m.Value), bootstrap.DescribeAbort(rank, m.Value, string(m.Data))
		d.deliberate = len(m.Data) == 0
	case m.Kind == control.Signaled:
		d.status, d.text = signalStatus(syscall.Signal(m.Value)), fmt.Sprintf("rank %d was killed by signal %d", rank, m.Value)
		if len(m.Data) > 0 {
			d.text += fmt.Sprintf(" (%s)", m.Data)
		}
	case m.Kind == control.Left:
		d.status, d.text = agent.StatusFailure, fmt.Sprintf("rank %d left the job without calling Finalize", rank)
	case m.Value == 0:
		d.status, d.text = agent.StatusFailure, fmt.Sprintf("rank %d exited without calling Finalize", rank)
	default:
		d.status, d.text = m.Value, fmt.Sprintf("rank %d exited with status %d", rank, m.Value)
	}
	return d
}

// between returns the ids of the processes at these stages.
func (r *rankTable) between(first, last stage) []int {
	var ids []int
	for id, p := range r.processes {
		if first <= p.stage && p.stage <= last {
			ids = append(ids, id)
		}
	}
	return ids
}

func (r *rankTable) alive() []int { return r.between(started, finalized) }

func (r *rankTable) allEnded() bool { return len(r.processes) > 0 && len(r.alive()) == 0 }

func (r *rankTable) aliveOn(h *host) []int {
	return slices.DeleteFunc(r.alive(), func(id int) bool { return r.processes[id].host != h.number })
}

// list names processes by their world ranks.
func (r *rankTable) list(ids []int) string {
	ranks := make([]int, len(ids))
	for i, id := range ids {
		ranks[i] = r.processes[id].WorldRank
	}
	slices.Sort(ranks)
	return report.RankList(ranks)
}
