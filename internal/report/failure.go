package report

import (
	"fmt"
	"slices"
)

// A Failure is some requests that have failed for one cause, and whose error no call has returned.
type Failure struct {
	// Call is that of the first, such as "Isend to 1, tag 7".
	Call, Cause string
	Requests    int
}

// GroupFailures makes one of those that have the same cause.
func GroupFailures(failures []Failure) (groups []Failure) {
	for _, f := range failures {
		if i := slices.IndexFunc(groups, func(g Failure) bool { return g.Cause == f.Cause }); i >= 0 {
			groups[i].Requests += f.Requests
		} else {
			groups = append(groups, f)
		}
	}
	return groups
}

// failureLines says each cause once, on however many ranks it failed requests.
func failureLines(ranks []RankStatus) (lines []string) {
	var all []Failure
	byCause := map[string][]int{}
	for rank, r := range ranks {
		for _, f := range r.Snapshot.Failures {
			all, byCause[f.Cause] = append(all, f), append(byCause[f.Cause], rank)
		}
	}
	for _, f := range GroupFailures(all) {
		on := slices.Compact(byCause[f.Cause])
		what := "a request has failed: "
		if f.Requests > 1 {
			what = fmt.Sprintf("%d requests have failed, such as ", f.Requests)
		}
		if len(on) > 1 {
			what += fmt.Sprintf("rank %d's ", on[0])
		}
		lines = append(lines, fmt.Sprintf("%s: %s%s: %s", RankList(on), what, f.Call, f.Cause))
	}
	return lines
}
