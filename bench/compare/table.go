package main

import (
	"fmt"
	"io"
	"math"
	"strings"
)

// printTable prints a suite's results, and says whether it met all its targets.
func printTable(out io.Writer, s suite, results []result) bool {
	fmt.Fprintf(out, "%-26s", fmt.Sprintf("%s: %d ranks, %s, µs", s.name, s.ranks, s.transport))
	for _, r := range results {
		fmt.Fprintf(out, " %12s", r.name)
	}
	fmt.Fprintf(out, " %8s %8s\n", "ratio", "target")
	var missed []string
	for i, w := range s.workloads {
		fmt.Fprintf(out, "%-26v", w)
		best := math.Inf(1)
		for j, r := range results {
			fmt.Fprintf(out, " %12.3f", r.times[i])
			if j > 0 && (s.rival == "" || s.rival == r.name) {
				best = min(best, r.times[i])
			}
		}
		ratio := results[0].times[i] / best
		fmt.Fprintf(out, " %8.3f %8.2f\n", ratio, w.target)
		if ratio > w.target {
			missed = append(missed, fmt.Sprintf("; %v %.2f>%g", w, ratio, w.target))
		}
	}
	against := "the best peer"
	if s.rival != "" {
		against = s.rival
	}
	fmt.Fprintf(out, "%d of %d targets met against %s%s\n\n", len(s.workloads)-len(missed), len(s.workloads), against, strings.Join(missed, ""))
	return len(missed) == 0
}
