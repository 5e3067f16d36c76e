// Package cores finds how much processor a process may use, and divides it
// among the ranks of a host.
package cores

import "math"

// A Budget is the processor that this process and its children may use.
type Budget struct {
	// CPUs lists the logical processors in the affinity mask.
	CPUs []int
	// Quota is the cgroup's limit, in processors. It is +Inf if there is none.
	Quota float64
}

// Throttles reports whether so many spinning ranks would overdraw the quota.
func (b Budget) Throttles(ranks int) bool {
	return b.Quota < float64(min(ranks, len(b.CPUs)))
}

// Share returns how many processors each of so many ranks has to itself.
func (b Budget) Share(ranks int) int {
	return int(min(float64(len(b.CPUs)), math.Ceil(b.Quota))) / ranks
}

// spread gives each rank a physical core, as a list of logical processors.
// With too few cores it deals out single processors, one from each core in
// turn, and wraps round.
func spread(physical [][]int, ranks int) [][]int {
	if ranks <= len(physical) {
		return physical[:ranks]
	}
	var sets [][]int
	for thread := 0; len(sets) < ranks; thread++ {
		before := len(sets)
		for _, core := range physical {
			if thread < len(core) {
				sets = append(sets, core[thread:thread+1])
			}
		}
		if len(sets) == before {
			thread = -1
		}
	}
	return sets[:ranks]
}

// Bindings returns the logical processors to which each rank should be bound.
func (b Budget) Bindings(ranks int) [][]int { return spread(physicalCores(b.CPUs), ranks) }

func firstCPUs(n int) []int {
	cpus := make([]int, n)
	for i := range cpus {
		cpus[i] = i
	}
	return cpus
}
