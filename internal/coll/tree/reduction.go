// Package tree holds the shapes of the trees that collectives follow. It is arithmetic on ranks, and sends nothing.
package tree

import "math/bits"

// None stands for no rank.
const None = -1

// A Reduction is the one order in which n ranks' operands combine. It is a perfect binary
// tree with as many leaves as the largest power of two up to n. Each of the first
// leaves is a pair of ranks, until all fit. For six ranks:
//
//	((0∘1) ∘ (2∘3)) ∘ (4 ∘ 5)
//
// Recursive doubling, recursive halving and a binomial tree can all follow it.
type Reduction struct {
	Leaves int
	Pairs  int
}

// Over returns the tree for some ranks.
func Over(ranks int) Reduction {
	leaves := 1 << (bits.Len(uint(ranks)) - 1)
	return Reduction{Leaves: leaves, Pairs: ranks - leaves}
}

// LeafOf returns the leaf that holds a rank.
func (t Reduction) LeafOf(rank int) int { return max(rank/2, rank-t.Pairs) }

// FirstRank returns a leaf's only rank, or the lower of its two.
func (t Reduction) FirstRank(leaf int) int { return leaf + min(leaf, t.Pairs) }

// Partner returns the other rank of a rank's leaf, or None.
func (t Reduction) Partner(rank int) int {
	if rank < 2*t.Pairs {
		return rank ^ 1
	}
	return None
}

// Representative returns the rank that acts for a leaf: root if it can, and otherwise the first.
func (t Reduction) Representative(leaf, root int) int {
	if t.LeafOf(root) == leaf {
		return root
	}
	return t.FirstRank(leaf)
}
