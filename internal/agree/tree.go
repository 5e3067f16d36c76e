package agree

import "slices"

const none = -1

// A tree holds the living ranks in order, laid out like a heap.
type tree struct {
	size, fanOut int
	// dead is sorted. Messages share it, so it is replaced and never changed.
	dead []int
}

// exclude adds to the dead, and reports whether any was new.
func (t *tree) exclude(ranks []int) bool {
	dead := slices.Concat(t.dead, ranks)
	slices.Sort(dead)
	if dead = slices.Compact(dead); len(dead) == len(t.dead) {
		return false
	}
	t.dead = dead
	return true
}

// rankAt returns the living rank that has this many living ranks below it.
func (t *tree) rankAt(position int) int {
	for _, dead := range t.dead {
		if dead <= position {
			position++
		}
	}
	return position
}

// neighbours returns a living rank's parent, or none, and its children.
func (t *tree) neighbours(rank int) (parent int, children []int) {
	deadBelow, _ := slices.BinarySearch(t.dead, rank)
	position := rank - deadBelow
	first := position*t.fanOut + 1
	for child := first; child < min(first+t.fanOut, t.size-len(t.dead)); child++ {
		children = append(children, t.rankAt(child))
	}
	if position == 0 {
		return none, children
	}
	return t.rankAt((position - 1) / t.fanOut), children
}

func (t *tree) living() []int {
	ranks := make([]int, t.size-len(t.dead))
	for position := range ranks {
		ranks[position] = t.rankAt(position)
	}
	return ranks
}
