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
	// target is the highest ratio of gorun's time to its baseline's that passes, or 0 for any.
	target float64
}

func (w workload) String() string { return fmt.Sprintf("%s:%d", w.kind, w.bytes) }

const (
	start = "start" // the whole job: launch, one barrier, exit
	first = "first" // the first message between every pair, which a job can time only once
)

var (
	pairKinds       = []string{"pingpong", "stream", "match", "put", "fetchadd", "update", "swap"}
	collectiveKinds = []string{"ring", "allreduce", "bcast", "allgather", "alltoall"}
	halfKinds       = []string{"float16", "bfloat16"}
	mailboxKinds    = []string{"post", "crosspost", "quiesce"}
	blockKinds      = []string{"vector", "subarray", "pick", "issend", "ghosts"}
	neighbourKinds  = []string{"sparse", "neighbor", "subset"}
	fileKinds       = []string{"save", "load", "savethin", "loadthin"}
	programKinds    = []string{"exchange", "halo", "column", "transpose", "farm", "poll", "buckets", "pipelined", "shard", "collect"}
	kinds           = slices.Concat(pairKinds, mailboxKinds, collectiveKinds, neighbourKinds, programKinds, blockKinds, halfKinds, fileKinds, []string{"float32", "barrier", "split", first, start})
)

// usesFile reports a workload that takes seconds, and that a job therefore times only once.
func (w workload) usesFile() bool { return slices.Contains(fileKinds, w.kind) }

// leastBytes is the size of a kind's element, or 0 if it has no data.
func leastBytes(kind string) int {
	switch kind {
	case "barrier", start:
		return 0
	case "allreduce", "fetchadd", "update", "swap", "column", "buckets", "shard", "vector", "subarray", "pick", "ghosts":
		return 8
	case "float32", "float16", "bfloat16":
		return 4
	}
	return 1
}

// blocks is how many times its size a workload's buffer is, unless it is of the kinds for a pair.
func (w workload) blocks(ranks int) int {
	switch w.kind {
	case "allgather", "alltoall", "transpose", "shard", "collect", first:
		return ranks
	}
	return max(1, map[string]int{"halo": 6, "buckets": 8, "column": 16, "sparse": 3, "neighbor": 3, "vector": 16, "subarray": 16, "pick": 16}[w.kind])
}

// parseWorkload reads KIND:BYTES[=TARGET]. The target is 0 if there is none.
func parseWorkload(text string) (w workload, err error) {
	name, target, hasTarget := strings.Cut(text, "=")
	kind, bytes, _ := strings.Cut(name, ":")
	if w.bytes, err = strconv.Atoi(bytes); err != nil || !slices.Contains(kinds, kind) {
		return w, fmt.Errorf("%q is neither a suite nor a workload such as pingpong:300", text)
	}
	w.kind = kind
	if kind == "ghosts" && w.bytes > 2*mib { // the size is that of a cube's face
		return w, fmt.Errorf("%q: want 8 bytes to 2 MiB", text)
	}
	if w.usesFile() && (w.bytes < mib || w.bytes > gib) {
		return w, fmt.Errorf("%q: want 1 MiB to 1 GiB", text)
	}
	if least := leastBytes(kind); w.bytes < least || !w.usesFile() && w.bytes > 256*mib {
		return w, fmt.Errorf("%q: want %d bytes to 256 MiB", text, least)
	}
	if hasTarget {
		if w.target, err = strconv.ParseFloat(target, 64); err != nil || !(w.target > 0) {
			return w, fmt.Errorf("%q: want a target above 0, such as 0.8", text)
		}
	}
	return w, nil
}
