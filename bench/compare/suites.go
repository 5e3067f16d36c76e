package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A workload is one figure.
type workload struct {
	kind  string
	bytes int
	// target is the highest ratio of gorun's time to its baseline's that passes.
	target float64
}

func (w workload) String() string { return fmt.Sprintf("%s:%d", w.kind, w.bytes) }

// start is the whole job: launch, one barrier, exit.
const start = "start"

var (
	kinds     = []string{"pingpong", "stream", "match", "put", "fetchadd", "ring", "barrier", "allreduce", "bcast", "allgather", "alltoall", start}
	pairKinds = kinds[:5]
)

// A suite is workloads that run in one job.
type suite struct {
	name      string
	ranks     int
	transport string
	workloads []workload
	baseline  string // the peer that targets refer to, or "" for the best
	sweep     bool   // it runs only by name, and ends in a summary and plots
}

const kib, mib = 1 << 10, 1 << 20

var suites = slices.Concat([]suite{
	{name: "shm", ranks: 2, transport: "shm", workloads: []workload{
		{"pingpong", 8, 1}, {"pingpong", kib, 1}, {"pingpong", 16 * kib, 1}, {"pingpong", mib, 0.5},
		{"stream", 8, 1}, {"stream", 64 * kib, 0.6}, {"stream", 4 * mib, 0.6}, {"match", 8, 1},
	}},
	{name: "tcp", ranks: 2, transport: "tcp", workloads: []workload{
		{"pingpong", 8, 1}, {"pingpong", 16 * kib, 0.9}, {"pingpong", mib, 1},
		{"stream", 8, 0.2}, {"stream", 64 * kib, 0.8}, {"stream", 4 * mib, 1},
	}},
	{name: "coll", ranks: 2, transport: "shm", workloads: []workload{
		{"barrier", 0, 0.8}, {"allreduce", 8, 0.7}, {"allreduce", mib, 0.6}, {"bcast", mib, 0.6},
		{"allgather", kib, 1}, {"alltoall", 64 * kib, 0.8},
	}},
	{name: "crowd", ranks: 8, transport: "shm", workloads: []workload{
		{"ring", 8, 1}, {"barrier", 0, 0.6}, {"allreduce", 8, 0.6}, {"allreduce", mib, 0.6},
		{"bcast", mib, 0.6}, {"allgather", kib, 0.6}, {"alltoall", kib, 0.6},
	}},
	{name: "rma", ranks: 2, transport: "shm", baseline: "openmpi", workloads: []workload{{"put", 8, 1}, {"fetchadd", 8, 1}}},
	{name: "start", ranks: 2, transport: "shm", workloads: []workload{{start, 0, 0.1}}},
	{name: "start32", ranks: 32, transport: "shm", workloads: []workload{{start, 0, 0.25}}},
}, sweeps())

func suiteNames() (names []string) {
	for _, s := range suites {
		names = append(names, s.name)
	}
	return slices.Compact(names)
}

// suitesNamed returns one suite for each number of ranks that it runs at.
func suitesNamed(name string) []suite {
	return slices.DeleteFunc(slices.Clone(suites), func(s suite) bool { return s.name != name })
}

// chooseSuites reads names of suites, and workloads to replace their own. Ranks is 0 to keep each suite's.
func chooseSuites(args []string, ranks int) ([]suite, error) {
	var chosen []suite
	var instead []workload
	for _, arg := range args {
		if named := suitesNamed(arg); len(named) > 0 {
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
		chosen = slices.DeleteFunc(slices.Clone(suites), func(s suite) bool { return s.sweep })
	}
	for i := range chosen {
		if err := chosen[i].adjust(ranks, instead); err != nil {
			return nil, err
		}
	}
	return chosen, nil
}

func (s *suite) adjust(ranks int, instead []workload) error {
	if ranks != 0 {
		s.ranks = ranks
	}
	if s.sweep {
		s.workloads = withinBound(s.workloads, s.ranks)
	}
	if own := s.workloads; instead != nil {
		s.workloads = nil
		for _, w := range instead {
			if i := slices.IndexFunc(own, func(o workload) bool { return o.String() == w.String() }); w.target == 0 && i >= 0 {
				w.target = own[i].target
			} else if w.target == 0 {
				w.target = 1
			}
			s.workloads = append(s.workloads, w)
		}
	}
	for _, w := range s.workloads {
		switch {
		case s.ranks < 1:
			return fmt.Errorf("-ranks must be 1 or more, not %d", s.ranks)
		case s.ranks != 2 && slices.Contains(pairKinds, w.kind):
			return fmt.Errorf("%v takes 2 ranks, not %d", w, s.ranks)
		case w.kind == start && len(s.workloads) > 1:
			return fmt.Errorf("%v times the whole job, so it must run alone", w)
		}
	}
	return nil
}

// parseWorkload reads KIND:BYTES[=TARGET]. The target is 0 if there is none.
func parseWorkload(text string) (w workload, err error) {
	name, target, hasTarget := strings.Cut(text, "=")
	kind, bytes, _ := strings.Cut(name, ":")
	if w.bytes, err = strconv.Atoi(bytes); err != nil || !slices.Contains(kinds, kind) {
		return w, fmt.Errorf("%q is neither a suite nor a workload such as pingpong:300", text)
	}
	least := 1
	switch w.kind = kind; kind {
	case "barrier", start:
		least = 0
	case "allreduce", "fetchadd":
		least = 8
	}
	if w.bytes < least || w.bytes > 256*mib {
		return w, fmt.Errorf("%q: want %d bytes to 256 MiB", text, least)
	}
	if hasTarget {
		if w.target, err = strconv.ParseFloat(target, 64); err != nil || !(w.target > 0) {
			return w, fmt.Errorf("%q: want a target above 0, such as 0.8", text)
		}
	}
	return w, nil
}
