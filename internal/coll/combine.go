package coll

import (
	"math/bits"

	"github.com/gorun-mpi/gorun/internal/elem"
)

// An algorithm touches data only through these primitives, and those of messages.go and segment.go, so that it can be recorded.

// copy is the built-in one, unless the call has failed.
func (t *Team) copy(dst, src []byte) int {
	if t.recording != nil {
		a := t.note(doCopy)
		a.dst, a.a = dst, src
	} else if t.err == nil {
		copy(dst, src)
	}
	return min(len(dst), len(src))
}

// move is copy that costs nothing in place.
func (t *Team) move(dst, src []byte) {
	if !elem.Same(dst, src) {
		t.copy(dst, src)
	}
}

// apply runs the user's operation, unless the call has failed and the operands are undefined.
func (t *Team) apply(dst, a, b []byte) {
	switch {
	case len(dst) == 0 || t.err != nil:
	case t.recording != nil:
		noted := t.note(doApply)
		noted.dst, noted.a, noted.b = dst, a, b
	default:
		t.call.Op.Apply(dst, a[:len(dst)], b[:len(dst)], len(dst)/t.call.Unit)
	}
}

// applyInOrder combines this rank's operand with a peer's, the lower rank's first.
func (t *Team) applyInOrder(dst, mine []byte, peer int, theirs []byte) {
	if peer < t.rank {
		mine, theirs = theirs, mine
	}
	t.apply(dst, mine, theirs)
}

// combineBlock is how much is combined at once, so that partial results stay in the first-level cache.
const combineBlock = 4 << 10

// combine evaluates the tree here, given every rank's operand. dst may be one of them.
func (t *Team) combine(dst []byte, operands [][]byte) {
	switch {
	case t.call.Kind == AllreduceHalf:
		t.combineHalves(dst, operands)
	case t.size == 1:
		t.move(dst, operands[0])
	case t.size == 2:
		t.apply(dst, operands[0], operands[1])
	default:
		mark := t.scratchMark()
		block := min(len(dst), wholeUnits(combineBlock, t.call.Unit))
		partials := t.scratch(2 * bits.Len(uint(t.tree.Leaves)) * block)
		for s := range spans(len(dst), block) {
			t.combineSubtree(s.of(dst), operands, s, 0, t.tree.Leaves, partials)
		}
		t.releaseScratch(mark)
	}
}

// combineSubtree returns the value of some leaves: dst, or a lone rank's operand where it lies.
func (t *Team) combineSubtree(dst []byte, operands [][]byte, s span, first, leaves int, partials []byte) []byte {
	if leaves == 1 {
		rank := t.tree.FirstRank(first)
		if first >= t.tree.Pairs {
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
	partner := t.tree.Partner(t.rank)
	switch {
	case partner == None:
		return send, true
	case t.tree.Representative(t.tree.LeafOf(t.rank), root) != t.rank:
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
	switch partner := t.tree.Partner(t.rank); {
	case partner == None:
	case represents:
		t.send(partner, result)
	default:
		t.recv(partner, result)
	}
}
