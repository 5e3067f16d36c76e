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

const (
	start = "start" // the whole job: launch, one barrier, exit
	first = "first" // the first message between every pair, which a job can time only once
)

var (
	pairKinds       = []string{"pingpong", "stream", "match", "put", "fetchadd"}
	collectiveKinds = []string{"ring", "allreduce", "bcast", "allgather", "alltoall"}
	programKinds    = []string{"exchange", "halo", "column", "transpose", "farm", "poll", "buckets", "pipelined", "shard", "collect"}
	kinds           = slices.Concat(pairKinds, collectiveKinds, programKinds, []string{"barrier", "split", first, start})
)

// leastBytes is the size of a kind's element, or 0 if it has no data.
func leastBytes(kind string) int {
	switch kind {
	case "barrier", start:
		return 0
	case "allreduce", "fetchadd", "column", "buckets", "shard":
		return 8
	}
	return 1
}

// blocks is how many times its size a workload's buffer is, unless it is of the kinds for a pair.
func (w workload) blocks(ranks int) int {
	switch w.kind {
	case "allgather", "alltoall", "transpose", "shard", "collect", first:
		return ranks
	}
	return max(1, map[string]int{"halo": 6, "buckets": 8, "column": 16}[w.kind])
}

// parseWorkload reads KIND:BYTES[=TARGET]. The target is 0 if there is none.
func parseWorkload(text string) (w workload, err error) {
	name, target, hasTarget := strings.Cut(text, "=")
	kind, bytes, _ := strings.Cut(name, ":")
	if w.bytes, err = strconv.Atoi(bytes); err != nil || !slices.Contains(kinds, kind) {
		return w, fmt.Errorf("%q is neither a suite nor a workload such as pingpong:300", text)
	}
	w.kind = kind
	if least := leastBytes(kind); w.bytes < least || w.bytes > 256*mib {
		return w, fmt.Errorf("%q: want %d bytes to 256 MiB", text, least)
	}
	if hasTarget {
		if w.target, err = strconv.ParseFloat(target, 64); err != nil || !(w.target > 0) {
			return w, fmt.Errorf("%q: want a target above 0, such as 0.8", text)
		}
	}
	return w, nil
}
