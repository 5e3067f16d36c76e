package agent

import (
	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/cores"
)

// minProcs leaves a rank one P for the runtime's progress beside one that computes.
const minProcs = 2

func (p Plan) ranksOnMachine() int { return len(p.Ranks) + p.Neighbours }

// divideCores finds whether the ranks must take turns on the processors.
func (a *agent) divideCores(budget cores.Budget) {
	a.budget, a.sharers = budget, map[int]int{}
	bound := 0
	for _, binding := range a.plan.Bindings {
		bound += min(len(binding), 1)
		for _, cpu := range binding.Numbers() {
			a.sharers[cpu]++
		}
	}
	switch n := a.plan.ranksOnMachine(); {
	case budget.Throttles(n):
		a.cores = bootstrap.Throttled
	case n > len(budget.CPUs), bound > len(a.sharers):
		a.cores = bootstrap.Oversubscribed
	}
}

// bindingOf returns nil for a rank that is not bound. A replacement from another host shares a binding.
func (a *agent) bindingOf(r *rank) []int {
	if len(a.plan.Bindings) == 0 {
		return nil
	}
	return a.plan.Bindings[r.local%len(a.plan.Bindings)].Numbers()
}

// shareOf returns how many processors a rank has to itself.
func (a *agent) shareOf(r *rank) int {
	even, cpus := a.budget.Share(a.plan.ranksOnMachine()), a.bindingOf(r)
	if cpus == nil {
		return even
	}
	own := len(cpus) / a.sharers[cpus[0]]
	if a.budget.Throttles(len(a.sharers)) {
		return min(own, even)
	}
	return own
}

// localRankOf returns a rank's number among those of its machine.
func (a *agent) localRankOf(r *rank) int {
	if r.local < len(a.plan.LocalRanks) {
		return a.plan.LocalRanks[r.local]
	}
	return r.local + a.plan.Neighbours
}
