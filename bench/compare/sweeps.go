package main

import "slices"

// sweepTarget lets noise pass, and no cliff.
const sweepTarget = 1.1

// sweeps look for cliffs between the sizes and ranks of the other suites. Dense ones have over three times the points.
func sweeps(dense bool) (all []suite) {
	lengths, long := []int{24, 700, 16*kib + 1, 200_001, 2*mib + 1}, []int{5000, 40_001, 200_001, 700_001, 6 * mib}
	programRanks, collectiveRanks, allocRanks := []int{2, 3, 12}, []int{3, 6, 16}, []int{2, 5}
	if dense {
		lengths = []int{8, 24, 100, 700, 4*kib + 1, 16*kib + 1, 70_001, 200_001, 700_001, 2*mib + 1, 6 * mib}
		long = []int{100, 5000, 16*kib + 1, 40_001, 70_001, 200_001, 400_001, 700_001, 2*mib + 1, 6 * mib, 24 * mib}
		programRanks, collectiveRanks, allocRanks = []int{2, 3, 5, 6, 12, 16}, []int{2, 3, 5, 6, 12, 16}, []int{2, 3, 5, 12}
	}
	add := func(s suite, workloads []workload, ranks ...int) {
		for _, s.ranks = range ranks {
			s.workloads, s.sweep = workloads, true
			all = append(all, s)
		}
	}
	messages := cross([]string{"pingpong", "stream"}, messageSizes(dense))
	steps := append(cross(programKinds, lengths), workload{"split", 8, sweepTarget})
	add(suite{name: "sweep", transport: "shm"}, messages, 2)
	add(suite{name: "sweep-tcp", transport: "tcp"}, messages, 2)
	add(suite{name: "sweep-programs", transport: "shm"}, steps, programRanks...)
	add(suite{name: "sweep-programs-tcp", transport: "tcp"}, steps, 2)
	add(suite{name: "sweep-alloc", transport: "shm", alloc: true},
		cross([]string{"pingpong", "stream", "exchange", "transpose", "bcast", "allreduce"}, long), allocRanks...)
	add(suite{name: "sweep-coll", transport: "shm"},
		append(cross(collectiveKinds, lengths), workload{"barrier", 0, sweepTarget}), collectiveRanks...)
	return all
}

// messageSizes are powers of two, an odd size between each two, and the first sizes past where protocols often change.
func messageSizes(dense bool) []int {
	least, factor, most := 4, 4, 16*mib
	if dense {
		least, factor, most = 2, 2, 64*mib
	}
	sizes := []int{1, 2*kib + 1, 16*kib + 1, 64*kib + 1, most}
	for power := least; power < most; power *= factor {
		sizes = append(sizes, power, 3*power/2|1)
	}
	slices.Sort(sizes)
	return sizes
}

func cross(kinds []string, sizes []int) (workloads []workload) {
	for _, kind := range kinds {
		element := leastBytes(kind)
		for _, bytes := range sizes {
			workloads = append(workloads, workload{kind, (bytes + element - 1) / element * element, sweepTarget})
		}
	}
	return workloads
}

// fitting leaves out what so many ranks cannot run, and what would take long: where one buffer of each rank adds up to
// more than 40 MiB, or 256 in a dense sweep.
func fitting(workloads []workload, ranks int, dense bool) []workload {
	bound := 40 * mib
	if dense {
		bound = 256 * mib
	}
	return slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool {
		if slices.Contains(pairKinds, w.kind) {
			return ranks != 2
		}
		return w.bytes*w.blocks(ranks)*ranks > bound
	})
}
