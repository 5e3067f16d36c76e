package report

import (
	"fmt"
	"slices"
	"strings"
)

// findCycle returns ranks of which each waits for the next, and the last for the first, or nil.
func findCycle(ranks []RankStatus) []int {
	var path []int
	onPath, cleared := make([]bool, len(ranks)), make([]bool, len(ranks))
	var visit func(rank int) []int
	visit = func(rank int) []int {
		switch {
		case rank < 0 || rank >= len(ranks) || cleared[rank]:
			return nil
		case onPath[rank]:
			return path[slices.Index(path, rank):]
		}
		path, onPath[rank] = append(path, rank), true
		for _, w := range ranks[rank].Snapshot.Waits {
			if w.Busy {
				continue
			}
			if cycle := visit(w.Peer); cycle != nil {
				return cycle
			}
		}
		path, cleared[rank] = path[:len(path)-1], true
		return nil
	}
	for rank := range ranks {
		if cycle := visit(rank); cycle != nil {
			return cycle
		}
	}
	return nil
}

func describeCycle(cycle []int) string {
	const shown = 8
	var steps []string
	for _, rank := range append(slices.Clone(cycle), cycle[0]) {
		steps = append(steps, fmt.Sprint("rank ", rank))
	}
	if len(cycle) <= shown {
		return strings.Join(steps, " -> ")
	}
	steps = slices.Replace(steps, shown/2, len(steps)-2, "...")
	return fmt.Sprintf("%s (%d ranks)", strings.Join(steps, " -> "), len(cycle))
}
