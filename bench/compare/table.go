package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// A table is a suite that has run. The first result is gorun's.
type table struct {
	suite
	results []result
}

// ratios returns gorun's time over its baseline's, for each workload.
func (t table) ratios() (ratios []float64) {
	for i, ours := range t.results[0].times {
		best := math.Inf(1)
		for _, r := range t.results[1:] {
			if t.baseline == "" || t.baseline == r.name {
				best = min(best, r.times[i])
			}
		}
		ratios = append(ratios, ours/best)
	}
	return ratios
}

// print prints the table, and says whether it met all its targets.
func (t table) print(out io.Writer) bool {
	fmt.Fprintf(out, "%-30s", fmt.Sprintf("%s: %d ranks, %s, µs", t.name, t.ranks, t.transport))
	for _, r := range t.results {
		fmt.Fprintf(out, " %12s", r.name)
	}
	fmt.Fprintf(out, " %8s %8s\n", "ratio", "target")
	ratios := t.ratios()
	var missed []string
	for i, w := range t.workloads {
		fmt.Fprintf(out, "%-30v", w)
		for _, r := range t.results {
			fmt.Fprintf(out, " %12.3f", r.times[i])
		}
		fmt.Fprintf(out, " %8.3f %8.2f", ratios[i], w.target)
		if ratios[i] > w.target {
			fmt.Fprint(out, " *")
			missed = append(missed, fmt.Sprintf("; %v %.2f>%g", w, ratios[i], w.target))
		}
		fmt.Fprintln(out)
	}
	if t.sweep {
		worst := slices.Max(ratios)
		fmt.Fprintf(out, "%s, %d ranks: %d points, %d above the target, worst %.2f at %v, geometric mean %.2f\n\n",
			t.name, t.ranks, len(ratios), len(missed), worst, t.workloads[slices.Index(ratios, worst)], geometricMean(ratios))
	} else {
		fmt.Fprintf(out, "%d of %d targets met against %s%s\n\n",
			len(ratios)-len(missed), len(ratios), cmp.Or(t.baseline, "the best peer"), strings.Join(missed, ""))
	}
	return len(missed) == 0
}

func geometricMean(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += math.Log(v)
	}
	return math.Exp(sum / float64(len(values)))
}
