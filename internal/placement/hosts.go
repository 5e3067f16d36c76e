package placement

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gorun-mpi/gorun/internal/cores"
	"github.com/gorun-mpi/gorun/internal/hosts"
)

// mapToHosts returns each program's processes. The programs that have no hosts of their own fill the job's one after another.
func (p *placer) mapToHosts() (programs [][]process, err error) {
	var sizes []int
	for _, program := range p.Programs {
		if program.Hosts == nil {
			sizes = append(sizes, program.Ranks)
		}
	}
	var shared []process
	for _, program := range p.Programs {
		var own []process
		switch {
		case program.Hosts != nil:
			own, err = p.deal(program, []int{program.Ranks})
		case shared == nil:
			shared, err = p.deal(program, sizes)
		}
		if err != nil {
			return nil, err
		}
		if own == nil {
			n := cmp.Or(program.Ranks, len(shared))
			own, shared = shared[:n], shared[n:]
		}
		programs = append(programs, own)
	}
	return programs, nil
}

// deal fills a program's hosts with programs of these sizes, and returns their processes in the order of mapping.
func (p *placer) deal(program Program, sizes []int) (processes []process, err error) {
	list, err := p.offered(program)
	switch {
	case err != nil:
		return nil, err
	case p.likeOpenMPI:
		return p.dealLikeOpenMPI(hosts.Merge(list), sizes)
	case program.Ranks == 0 && p.Hosts == nil && program.Hosts == nil && p.PerHost == 0:
		return nil, fmt.Errorf("how many ranks of %s? Put -np N before it", program.Name)
	}
	ranks := cmp.Or(sum(sizes), hosts.Slots(list))
	if err := p.checkSize(ranks); err != nil {
		return nil, err
	}
	used, hostOf, err := hosts.Place(list, ranks)
	for _, host := range hostOf {
		processes = append(processes, process{host: used[host]})
	}
	return processes, err
}

func (p *placer) checkSize(ranks int) error {
	if ranks > p.MaxRanks {
		return fmt.Errorf("the hosts have %d slots, and a job has at most %d ranks; choose fewer with -np", ranks, p.MaxRanks)
	}
	return nil
}

func (p *placer) dealLikeOpenMPI(list []hosts.Entry, sizes []int) (processes []process, err error) {
	quota, err := p.quotas(list, sum(sizes))
	if err != nil {
		return nil, err
	}
	given := make([]int, len(list))
	for _, size := range sizes {
		left := cmp.Or(size, sum(quota))
		if err := p.checkSize(left); err != nil {
			return nil, err
		}
		for i := 0; left > 0; i = (i + 1) % len(list) { // each program starts at the first host
			n := min(p.turn(list[i].Host), quota[i]-given[i], left)
			processes = append(processes, slices.Repeat([]process{{host: list[i].Host}}, n)...)
			given[i], left = given[i]+n, left-n
		}
	}
	for i, e := range list {
		if p.noOversubscribe && given[i] > p.slots(e) {
			return nil, fmt.Errorf("-nooversubscribe: %s would get %d ranks, and has slots for %d", e.Name, given[i], p.slots(e))
		}
	}
	return processes, nil
}

// turn is how many processes a host gets before the next has any.
func (p *placer) turn(h hosts.Host) int {
	switch {
	case p.mapBy == byNode:
		return 1
	case p.span:
		return len(p.machineOf(h).parts)
	}
	return math.MaxInt
}

// slots gives a bare name one for each core.
func (p *placer) slots(e hosts.Entry) int {
	if e.Bare {
		return p.machineOf(e.Host).units
	}
	return e.Slots
}

// quotas returns the most processes that each host may get. Together they hold so many ranks.
func (p *placer) quotas(list []hosts.Entry, ranks int) ([]int, error) {
	if p.mapBy == byCount {
		return p.countedQuotas(list, ranks)
	}
	mayShare := !p.binds() || p.overload || p.oversubscribe && !p.bindStated && p.pe == 0
	slots, apart := make([]int, len(list)), make([]int, len(list))
	for i, e := range list {
		if slots[i] = p.slots(e); !mayShare {
			apart[i] = min(slots[i], p.machineOf(e.Host).capacity())
		}
	}
	switch {
	case sum(apart) >= max(ranks, 1): // no two need share a processor
		return apart, nil
	case sum(slots) >= ranks:
		return slots, nil
	case p.mapBy == byNode && !p.noOversubscribe:
		clear(slots)
	}
	for extra := ranks - sum(slots); extra > 0; {
		before := extra
		for i, e := range list {
			if extra > 0 && slots[i] < cmp.Or(e.Max, math.MaxInt) {
				slots[i]++
				extra--
			}
		}
		if extra == before {
			return nil, fmt.Errorf("cannot place %d ranks: the hosts' max_slots add up to %d", ranks, ranks-extra)
		}
	}
	return slots, nil
}

func (p *placer) countedQuotas(list []hosts.Entry, ranks int) (quota []int, err error) {
	for _, e := range list {
		n := p.perPart
		if p.mapLevel != cores.Machine {
			n *= len(p.machineOf(e.Host).parts)
		}
		if p.PerHost > 0 && p.PerHost != n {
			return nil, fmt.Errorf("-map-by ppr gives %s %d ranks, and -ppn gives it %d; leave one out", e.Name, n, p.PerHost)
		}
		quota = append(quota, min(n, cmp.Or(e.Max, n)))
	}
	if ranks > sum(quota) {
		return nil, fmt.Errorf("cannot place %d ranks: with %d on each %v, the hosts hold %d", ranks, p.perPart, p.mapLevel, sum(quota))
	}
	return quota, nil
}

func sum(counts []int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}
