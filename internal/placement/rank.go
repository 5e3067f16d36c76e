package placement

import (
	"cmp"
	"slices"

	"github.com/gorun-mpi/gorun/internal/cores"
	"github.com/gorun-mpi/gorun/internal/hosts"
)

// rank sorts one program's processes from the order of mapping into that of their ranks.
func (p *placer) rank(processes []process) {
	if !p.likeOpenMPI {
		if p.rankBy == byFill {
			fillInPlace(processes)
		}
		return
	}
	type keyed struct {
		process
		key [3]int
	}
	sorted := make([]keyed, len(processes))
	order := map[hosts.Host]int{}
	turns := map[[2]int]int{} // by host, and by what takes turns on it
	for i, process := range processes {
		if _, seen := order[process.host]; !seen {
			order[process.host] = len(order)
		}
		host := order[process.host]
		turn := func(part int) int {
			turns[[2]int{host, part}]++
			return turns[[2]int{host, part}]
		}
		key := [3]int{host}
		switch {
		case p.rankBy == byNode:
			key = [3]int{turn(0), host}
		case p.rankBy == byFill:
			key = [3]int{host, process.part}
		case p.rankBy == bySpan:
			key = [3]int{turn(process.part), host, process.part}
		case p.rankBy == byPart && p.binds(): // the order within a host shows only in the bindings
			first := p.share(process)[0]
			part := first[p.rankLevel]
			if p.rankLevel == cores.Thread { // the kernel's numbers are in no logical order
				part = slices.Index(p.machineOf(process.host).topology, first)
			}
			key = [3]int{host, turn(part), part}
		}
		sorted[i] = keyed{process, key}
	}
	slices.SortStableFunc(sorted, func(a, b keyed) int { return slices.Compare(a.key[:], b.key[:]) })
	for i := range sorted {
		processes[i] = sorted[i].process
	}
}

// fillInPlace gives each host's lowest ranks to its first part, and moves no rank to another host.
func fillInPlace(processes []process) {
	byHost := map[hosts.Host][]process{}
	for _, process := range processes {
		byHost[process.host] = append(byHost[process.host], process)
	}
	for _, own := range byHost {
		slices.SortStableFunc(own, func(a, b process) int { return cmp.Compare(a.part, b.part) })
	}
	for i, process := range processes {
		processes[i], byHost[process.host] = byHost[process.host][0], byHost[process.host][1:]
	}
}
