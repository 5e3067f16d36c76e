package coll

import "math/bits"

// A tree is the one order in which n ranks' operands combine. It is a perfect binary
// tree with as many leaves as the largest power of two up to n. Each of the first
// leaves is a pair of ranks, until all fit. For six ranks:
//
//	((0∘1) ∘ (2∘3)) ∘ (4 ∘ 5)
//
// Recursive doubling, recursive halving and a binomial tree can all follow it.
type tree struct {
	leaves int
	pairs  int
}

func newTree(ranks int) tree {
	leaves := 1 << (bits.Len(uint(ranks)) - 1)
	return tree{leaves: leaves, pairs: ranks - leaves}
}

func (t tree) leafOf(rank int) int { return max(rank/2, rank-t.pairs) }

// firstRank returns a leaf's only rank, or the lower of its two.
func (t tree) firstRank(leaf int) int { return leaf + min(leaf, t.pairs) }

// partner returns the other rank of a rank's leaf, or None.
func (t tree) partner(rank int) int {
	if rank < 2*t.pairs {
		return rank ^ 1
	}
	return None
}

// representative returns the rank that acts for a leaf: root if it can, and otherwise the first.
func (t tree) representative(leaf, root int) int {
	if t.leafOf(root) == leaf {
		return root
	}
	return t.firstRank(leaf)
}

// combineBlock is how much is combined at once, so that partial results stay in the first-level cache.
const combineBlock = 4 << 10

// combine evaluates the tree here, given every rank's operand. dst may be one of them.
func (t *Team) combine(dst []byte, operands [][]byte) {
	switch t.size {
	case 1:
		copy(dst, operands[0])
	case 2:
		t.apply(dst, operands[0], operands[1])
	default:
		mark := t.scratchMark()
		block := min(len(dst), wholeUnits(combineBlock, t.call.Unit))
		partials := t.scratch(2 * bits.Len(uint(t.tree.leaves)) * block)
		for s := range spans(len(dst), block) {
			t.combineSubtree(s.of(dst), operands, s, 0, t.tree.leaves, partials)
		}
		t.releaseScratch(mark)
	}
}

// combineSubtree returns the value of some leaves: dst, or a lone rank's operand where it lies.
func (t *Team) combineSubtree(dst []byte, operands [][]byte, s span, first, leaves int, partials []byte) []byte {
	if leaves == 1 {
		rank := t.tree.firstRank(first)
		if first >= t.tree.pairs {
			return s.of(operands[rank])
		}
		t.apply(dst, s.of(operands[rank]), s.of(operands[rank+1]))
		return dst
	}
	n, half := len(dst), leaves/2
	low := t.combineSubtree(partials[:n], operands, s, first, half, partials[2*n:])
	high := t.combineSubtree(partials[n:2*n], operands, s, first+half, half, partials[2*n:])
	t.apply(dst, low, high)
	return dst
}

// foldPair is the step below the leaves. It returns the leaf's operand, in acc if
// it had to be combined, and whether this rank goes on to represent the leaf.
func (t *Team) foldPair(send, acc, spare []byte, root int) (operand []byte, active bool) {
	partner := t.tree.partner(t.rank)
	switch {
	case partner == None:
		return send, true
	case t.tree.representative(t.tree.leafOf(t.rank), root) != t.rank:
		t.send(partner, send)
		return nil, false
	default:
		t.recv(partner, spare)
		t.applyInOrder(acc, send, partner, spare)
		return acc, true
	}
}

// unfoldPair passes the result to the rank that sat out.
func (t *Team) unfoldPair(result []byte, represents bool) {
	switch partner := t.tree.partner(t.rank); {
	case partner == None:
	case represents:
		t.send(partner, result)
	default:
		t.recv(partner, result)
	}
}
