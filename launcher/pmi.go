package launcher

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/pmi"
)

// A pmiWorld follows the ranks that use PMI, as MPICH's do. The agents serve them, and gorun
// counts them into each barrier. A rank may run several such programs in turn, and then one in Go.
type pmiWorld struct {
	size    int
	began   map[int]bool
	waiting int // in the barrier

	// The first process that will enter no more barriers, of those that never began and of those that did.
	absent, finished *process
}

// enter reports whether a rank is the last into the barrier.
func (w *pmiWorld) enter() (last bool) {
	w.waiting = (w.waiting + 1) % w.size
	return w.waiting == 0
}

// follow takes a process whose stage may have changed. Once it has joined as Go's ranks do, it has no socket for PMI.
func (w *pmiWorld) follow(p process) {
	first := &w.absent
	if w.began[p.Number] {
		first = &w.finished
	}
	if *first == nil && p.stage > started && p.Number < w.size {
		*first = new(p)
	}
}

// deadlock returns a failure if ranks would wait for ever, and otherwise nil.
func (w *pmiWorld) deadlock() *failure {
	p, text := w.absent, "rank %d exited without calling Init, while other ranks wait for it"
	if p == nil && w.waiting > 0 {
		p, text = w.finished, "rank %d has finished, while other ranks wait for it in MPICH's Init or Finalize"
	}
	if p == nil || len(w.began) == 0 {
		return nil
	}
	if p.stage == joined {
		text = "rank %d uses gorun's package mpi while other ranks use MPICH, and the two cannot form one world"
	}
	return &failure{agent.StatusFailure, fmt.Sprintf(text, p.WorldRank), p.WorldRank}
}

// inInit returns the ranks that have begun, while another has not.
func (w *pmiWorld) inInit() []int {
	if len(w.began) == w.size {
		return nil
	}
	return slices.Collect(maps.Keys(w.began))
}

// describeToPMI gives every host the same account of the job.
func describeToPMI(plans []agent.Plan, hostOf []int) {
	name, mapping := "gorun-"+rand.Text(), pmi.Mapping(hostOf)
	for i := range plans {
		plans[i].PMIName, plans[i].PMIMapping = name, mapping
	}
}

// takeBarrier gives every host what a rank has put, and so all of it before the release.
func (s *supervisor) takeBarrier(m control.Message) {
	if len(m.Data) > 0 {
		s.broadcast(m)
	}
	if s.pmi.enter() {
		s.broadcast(control.Message{Kind: control.PMIRelease})
	}
}

// checkPMI follows an event about a process, and ends a job whose MPICH ranks cannot go on.
func (s *supervisor) checkPMI(id int) {
	if s.phase != running || s.parent != nil || id >= len(s.ranks.processes) {
		return
	}
	s.pmi.follow(s.ranks.processes[id])
	if loss := s.firstLoss; loss != nil && len(s.pmi.began) > 0 && !s.ranks.anyJoined {
		s.fail(failure{loss.status, "the ranks use MPICH, which cannot go on after a death", loss.rank})
	} else if f := s.pmi.deadlock(); f != nil {
		s.fail(*f)
	}
}
