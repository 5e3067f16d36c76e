package main

import "slices"

// sweepTarget lets noise pass, and no cliff.
const sweepTarget = 1.1

// sweeps look for cliffs between the sizes and ranks of the other suites.
func sweeps() []suite {
	messages := cross([]string{"pingpong", "stream"}, messageSizes())
	all := []suite{
		{name: "sweep", ranks: 2, transport: "shm", workloads: messages, sweep: true},
		{name: "sweep-tcp", ranks: 2, transport: "tcp", workloads: messages, sweep: true},
	}
	lengths := []int{8, 100, kib, 4*kib + 1, 16*kib + 1, 70001, 256 * kib, mib, 2*mib + 1, 6 * mib}
	collectives := slices.Concat(
		cross([]string{"barrier"}, []int{0}),
		cross([]string{"ring", "allreduce", "bcast", "allgather", "alltoall"}, lengths),
	)
	for _, ranks := range []int{3, 5, 6, 12, 16} {
		all = append(all, suite{name: "sweep-coll", ranks: ranks, transport: "shm", workloads: collectives, sweep: true})
	}
	return all
}

// messageSizes are the powers of two, an odd size between each two, and the first sizes past where protocols often change.
func messageSizes() []int {
	sizes := []int{1, 2*kib + 1, 16*kib + 1, 64*kib + 1}
	for power := 2; power < 64*mib; power *= 2 {
		sizes = append(sizes, power, 3*power/2|1)
	}
	slices.Sort(sizes)
	return append(sizes, 64*mib)
}

func cross(kinds []string, sizes []int) (workloads []workload) {
	for _, kind := range kinds {
		for _, bytes := range sizes {
			if kind == "allreduce" {
				bytes = (bytes + 7) / 8 * 8 // whole float64s
			}
			workloads = append(workloads, workload{kind, bytes, sweepTarget})
		}
	}
	return workloads
}

// withinBound leaves out the workloads whose buffers, with a block for each rank, would be above 32 MiB.
func withinBound(workloads []workload, ranks int) []workload {
	return slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool {
		return (w.kind == "allgather" || w.kind == "alltoall") && w.bytes*ranks > 32*mib
	})
}
