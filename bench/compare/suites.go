package main

import (
	"cmp"
	"fmt"
	"slices"
)

// A suite is workloads that run in one job.
type suite struct {
	name      string
	ranks     int
	transport string
	workloads []workload
	mean      float64 // the highest geometric mean of the ratios that passes, or 0 for any
	limit     float64 // the most µs that gorun may take for any workload, or 0 for any
	baseline  string  // the peer that targets refer to, or "" for the best
	alloc     bool    // the buffers come from Alloc and MPI_Alloc_mem
	c         bool    // gorun runs the peers' program, on its C library
	sweep     bool    // it looks for cliffs, in short rounds, and its plots are drawn
}

const kib, mib, gib = 1 << 10, 1 << 20, 1 << 30

var programs = []workload{
	{"exchange", 2 * kib, 1}, {"exchange", mib, 1}, {"halo", 512, 1}, {"halo", 32 * kib, 1}, {"column", 8 * kib, 1},
	{"transpose", 128 * kib, 1}, {"farm", 256, 1}, {"poll", kib, 1}, {"buckets", 64, 1}, {"buckets", 512 * kib, 1},
	{"pipelined", kib, 1}, {"shard", 256 * kib, 1}, {"collect", 64 * kib, 1}, {"split", 8, 1},
}

var (
	ghosts    = []workload{{"ghosts", 2 * kib, 0.7}, {"ghosts", 72 * kib, 0.7}}
	gradients = []workload{{"float32", 8 * mib, 1}, {"float16", 8 * mib, 0.7}, {"bfloat16", 8 * mib, 0.7}}
)

var suites = []suite{
	{name: "programs", ranks: 2, transport: "shm", workloads: programs, mean: 0.7},
	{name: "programs8", ranks: 8, transport: "shm", workloads: programs, mean: 0.6},
	{name: "programs-tcp", ranks: 2, transport: "tcp", workloads: programs, mean: 0.8},
	{name: "shm", ranks: 2, transport: "shm", workloads: []workload{
		{"pingpong", 8, 0.9}, {"pingpong", kib, 0.9}, {"pingpong", 16 * kib, 0.9}, {"pingpong", mib, 0.8},
		{"stream", 8, 1}, {"stream", 256, 1}, {"stream", 64 * kib, 0.7}, {"stream", 4 * mib, 0.8}, {"match", 8, 0.9},
	}},
	{name: "tcp", ranks: 2, transport: "tcp", workloads: []workload{
		{"pingpong", 8, 0.9}, {"pingpong", 16 * kib, 0.9}, {"pingpong", mib, 1},
		{"stream", 8, 0.1}, {"stream", 64 * kib, 0.7}, {"stream", 4 * mib, 1},
	}},
	{name: "alloc", ranks: 2, transport: "shm", alloc: true, workloads: []workload{
		{"pingpong", 256 * kib, 0.4}, {"pingpong", mib, 0.4}, {"stream", 4 * mib, 0.5}, {"exchange", mib, 0.7},
		{"transpose", 128 * kib, 0.6}, {"bcast", mib, 0.5}, {"allreduce", mib, 0.4},
	}},
	{name: "coll", ranks: 2, transport: "shm", workloads: []workload{
		{"barrier", 0, 0.8}, {"allreduce", 8, 0.7}, {"allreduce", mib, 0.5}, {"bcast", mib, 0.8},
		{"allgather", kib, 0.9}, {"alltoall", 64 * kib, 0.7},
	}},
	{name: "crowd", ranks: 8, transport: "shm", workloads: []workload{
		{"ring", 8, 1}, {"barrier", 0, 0.5}, {"allreduce", 8, 0.5}, {"allreduce", mib, 0.5},
		{"bcast", mib, 0.5}, {"allgather", kib, 0.5}, {"alltoall", kib, 0.6},
	}},
	{name: "wide", ranks: 64, transport: "shm", workloads: []workload{{first, 8, 2}, {"allreduce", 8, 0.5}, {"halo", 512, 0.9}}},
	{name: "rma", ranks: 2, transport: "shm", baseline: "openmpi", workloads: []workload{
		{"put", 8, 1}, {"fetchadd", 8, 1}, {"swap", 8, 1}, {"update", 8, 1}, {"update", 128, 1}, {"update", 8 * kib, 1},
	}},
	{name: "blocks", ranks: 2, transport: "shm", workloads: []workload{
		{"vector", 256, 1}, {"vector", 128 * kib, 1}, {"subarray", 8 * kib, 1}, {"subarray", 512 * kib, 1},
		{"pick", 256, 1}, {"pick", 128 * kib, 1}, {"issend", 8, 1}, {"issend", 2 * kib, 1},
	}},
	{name: "ghosts", ranks: 2, transport: "shm", workloads: ghosts},
	{name: "ghosts8", ranks: 8, transport: "shm", workloads: ghosts},
	{name: "neighbours", ranks: 8, transport: "shm", workloads: []workload{
		{"sparse", 64, 1}, {"sparse", 32 * kib, 1}, {"neighbor", 64, 1}, {"neighbor", 32 * kib, 1}, {"subset", 8, 1},
	}},
	{name: "mailbox", ranks: 2, transport: "shm", limit: 20, workloads: []workload{{"post", 8, 0}, {"crosspost", 8, 0}}},
	{name: "quiesce", ranks: 2, transport: "shm", workloads: []workload{{"quiesce", 8, 0}}},
	{name: "half", ranks: 2, transport: "tcp", workloads: gradients},
	{name: "half4", ranks: 4, transport: "tcp", workloads: gradients},
	{name: "files", ranks: 2, transport: "shm", workloads: []workload{{"save", gib, 1}, {"load", gib, 1}, {"savethin", gib, 1}, {"loadthin", gib, 1}}},
	{name: "c", ranks: 2, transport: "shm", c: true, workloads: []workload{
		{"pingpong", 8, 1.5}, {"pingpong", 16 * kib, 1}, {"pingpong", mib, 0.9}, {"allreduce", 8, 1.2}, {"allreduce", mib, 0.6},
		{"halo", 32 * kib, 1}, {"column", 8 * kib, 1}, {"transpose", 128 * kib, 0.8}, {"buckets", 512 * kib, 1},
	}},
	{name: "start", ranks: 2, transport: "shm", workloads: []workload{{start, 0, 0.05}}},
	{name: "start32", ranks: 32, transport: "shm", workloads: []workload{{start, 0, 0.1}}},
}

func suiteNames() (names []string) {
	for _, s := range slices.Concat(suites, sweeps(false)) {
		names = append(names, s.name)
	}
	return slices.Compact(names)
}

// suitesNamed returns one suite for each number of ranks that it runs at.
func suitesNamed(name string, dense bool) []suite {
	return slices.DeleteFunc(slices.Concat(suites, sweeps(dense)), func(s suite) bool { return s.name != name })
}

// chooseSuites reads names of suites, and workloads to replace their own. Ranks is 0 to keep each suite's.
func chooseSuites(args []string, ranks int, dense bool) ([]suite, error) {
	if slices.Equal(args, []string{"all"}) {
		args = suiteNames()
	}
	var chosen []suite
	var instead []workload
	for _, arg := range args {
		if named := suitesNamed(arg, dense); len(named) > 0 {
			if ranks != 0 {
				named = named[:1]
			}
			chosen = append(chosen, named...)
			continue
		}
		w, err := parseWorkload(arg)
		if err != nil {
			return nil, err
		}
		instead = append(instead, w)
	}
	if chosen == nil && instead != nil {
		return nil, fmt.Errorf("name a suite to run %v in, such as shm", instead[0])
	}
	if chosen == nil {
		chosen = slices.Clone(suites)
	}
	for i := range chosen {
		s := &chosen[i]
		s.ranks = cmp.Or(ranks, s.ranks)
		if s.sweep {
			s.workloads = fitting(s.workloads, s.ranks, dense)
		}
		if instead != nil {
			s.replaceWorkloads(instead)
		}
		if err := s.check(); err != nil {
			return nil, err
		}
	}
	return chosen, nil
}

// replaceWorkloads gives a workload with no target the one that it has in the suite, or else 1.
func (s *suite) replaceWorkloads(instead []workload) {
	targets := map[string]float64{}
	for _, w := range s.workloads {
		targets[w.String()] = w.target
	}
	s.workloads, s.mean, s.limit = nil, 0, 0
	for _, w := range instead {
		w.target = cmp.Or(w.target, targets[w.String()], 1)
		s.workloads = append(s.workloads, w)
	}
}

func (s suite) check() error {
	switch {
	case s.ranks < 1:
		return fmt.Errorf("-ranks must be 1 or more, not %d", s.ranks)
	case len(s.workloads) == 0:
		return fmt.Errorf("%s has no workload for %d ranks", s.name, s.ranks)
	}
	for i, w := range s.workloads {
		switch {
		case s.ranks != 2 && slices.Contains(pairKinds, w.kind):
			return fmt.Errorf("%v takes 2 ranks, not %d", w, s.ranks)
		case slices.Contains(mailboxKinds, w.kind) && w.bytes != 8:
			return fmt.Errorf("%v takes values of 8 bytes only", w)
		case w.kind == start && len(s.workloads) > 1:
			return fmt.Errorf("%v times the whole job, so it must run alone", w)
		case w.kind == first && i > 0:
			return fmt.Errorf("%v times the first messages, so it must come first", w)
		case w.kind == first && s.ranks > 512:
			return fmt.Errorf("%v takes at most 512 ranks, not %d", w, s.ranks)
		}
	}
	return nil
}
