// Package cores finds how much processor a process may use, and how those
// processors make up cores, sockets and NUMA nodes.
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

// Bindings returns the logical processors of ranks that each have a core, as far as those go.
func (b Budget) Bindings(ranks int) (bindings [][]int) {
	for _, part := range b.Topology().Spread(ranks) {
		bindings = append(bindings, part.Numbers())
	}
	return bindings
}

func firstCPUs(n int) []int {
	cpus := make([]int, n)
	for i := range cpus {
		cpus[i] = i
	}
	return cpus
}
