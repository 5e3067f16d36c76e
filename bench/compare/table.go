package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// A result is one implementation's microseconds per operation, for each of a suite's workloads.
type result struct {
	name  string
	times []float64
}

// A table is a suite that has run. The first result is gorun's.
type table struct {
	suite
	results   []result
	distances []distance // at which each workload was compared
	turns     int
}

// best returns the peer that a workload's ratio is to. A sum of halves must also beat gorun's own of as many float32, if that ran.
func (t table) best(row int) result {
	peers := slices.DeleteFunc(slices.Clone(t.results[1:]), func(r result) bool { return t.baseline != "" && t.baseline != r.name })
	for i, w := range t.workloads {
		if w.kind == "float32" && w.bytes == t.workloads[row].bytes && slices.Contains(halfKinds, t.workloads[row].kind) {
			peers = append(peers, result{"gorun-float32", slices.Repeat(t.results[0].times[i:i+1], len(t.workloads))})
		}
	}
	return slices.MinFunc(peers, func(a, b result) int { return cmp.Compare(a.times[row], b.times[row]) })
}

// ratios returns gorun's time over its baseline's, for each workload.
func (t table) ratios() (ratios []float64) {
	for i, ours := range t.results[0].times {
		ratios = append(ratios, ours/t.best(i).times[i])
	}
	return ratios
}

func (t table) worst() (workload, float64) {
	ratios := t.ratios()
	worst := slices.Max(ratios)
	return t.workloads[slices.Index(ratios, worst)], worst
}

func (t table) geometricMean() float64 {
	sum := 0.0
	for _, ratio := range t.ratios() {
		sum += math.Log(ratio)
	}
	return math.Exp(sum / float64(len(t.workloads)))
}

// miss describes the target that a workload has missed, or is empty.
func (t table) miss(row int) string {
	switch w, ratio, ours := t.workloads[row], t.ratios()[row], t.results[0].times[row]; {
	case w.target > 0 && ratio > w.target:
		return fmt.Sprintf("%v %.2f>%g", w, ratio, w.target)
	case t.limit > 0 && ours > t.limit:
		return fmt.Sprintf("%v %.2f>%g µs", w, ours, t.limit)
	}
	return ""
}

func (t table) missedWorkloads() (missed []string) {
	for row := range t.workloads {
		if miss := t.miss(row); miss != "" {
			missed = append(missed, miss)
		}
	}
	return missed
}

// misses returns every target that was not met.
func (t table) misses() []string {
	if mean := t.geometricMean(); t.mean > 0 && mean > t.mean {
		return append(t.missedWorkloads(), fmt.Sprintf("geometric mean %.2f>%g", mean, t.mean))
	}
	return t.missedWorkloads()
}

func (t table) print(out io.Writer) {
	fmt.Fprintf(out, "%-36s", fmt.Sprintf("%s: %d ranks, %s, µs", t.name, t.ranks, t.transport))
	for _, r := range t.results {
		fmt.Fprintf(out, " %12s", r.name)
	}
	fmt.Fprintf(out, " %8s %8s %8s\n", "line, ns", "ratio", "target")
	for i, ratio := range t.ratios() {
		fmt.Fprintf(out, "%-36v", t.workloads[i])
		for _, r := range t.results {
			fmt.Fprintf(out, " %12.3f", r.times[i])
		}
		target := fmt.Sprintf("%.2f", t.workloads[i].target)
		if t.limit > 0 {
			target = fmt.Sprint(t.limit, " µs")
		}
		fmt.Fprintf(out, " %8v %8.3f %8s", t.distances[i], ratio, target)
		if t.miss(i) != "" {
			fmt.Fprint(out, " *")
		}
		fmt.Fprintln(out)
	}
	w, worst := t.worst()
	fmt.Fprintf(out, "%d of %d targets met against %s; turns %d, geometric mean %.2f, worst %.2f at %v\n",
		len(t.workloads)-len(t.missedWorkloads()), len(t.workloads), cmp.Or(t.baseline, "the best peer"), t.turns, t.geometricMean(), worst, w)
	if misses := t.misses(); misses != nil {
		fmt.Fprintln(out, "missed:", strings.Join(misses, "; "))
	}
	fmt.Fprintln(out)
}
