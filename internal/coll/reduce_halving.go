package coll

// allreduceHalving: 2·log p rounds, 2n bytes. Neighbours swap first, so the far rounds carry the least.
func allreduceHalving(t *Team, c *Call) {
	for s := range spans(len(c.Send), wholeUnits(chunkSize, c.Unit)) {
		t.halving(s.of(c.Send), s.of(c.Recv), None)
	}
}

// reduceHalving is allreduceHalving in which the parts are gathered on the root alone.
func reduceHalving(t *Team, c *Call) {
	piece := min(len(c.Send), wholeUnits(chunkSize, c.Unit))
	var work []byte
	if t.rank != c.Root {
		work = t.scratch(piece)
	}
	for s := range spans(len(c.Send), piece) {
		if t.rank == c.Root {
			work = s.of(c.Recv)
		}
		t.halving(s.of(c.Send), work[:s.size()], c.Root)
	}
}

// halving leaves the result in work: on root, or on every rank if that is None.
func (t *Team) halving(send, work []byte, root int) {
	defer t.releaseScratch(t.scratchMark())
	spare := t.scratch(len(send))
	operand, active := t.foldPair(send, work, spare, max(root, 0))
	if active {
		t.halve(operand, work, spare, root, 1)
	}
	if root == None {
		t.unfoldPair(work, active)
	}
}

// halve gives half of its part to a peer, reduces the other half by recursion, and puts the halves together again.
func (t *Team) halve(operand, work, spare []byte, root, bit int) {
	if bit == t.tree.Leaves {
		t.move(work, operand)
		return
	}
	peer, kept, given := t.split(len(work), max(root, 0), bit)
	t.exchange(peer, given.of(operand), peer, spare[:kept.size()])
	t.applyInOrder(kept.of(work), kept.of(operand), peer, spare[:kept.size()])

	t.halve(kept.of(work), kept.of(work), spare, root, 2*bit)

	if root == None {
		t.exchange(peer, kept.of(work), peer, given.of(work))
		return
	}
	switch (t.tree.LeafOf(t.rank) ^ t.tree.LeafOf(root)) / bit {
	case 0:
		t.recv(peer, given.of(work))
	case 1:
		t.send(peer, kept.of(work))
	default: // this rank passed its part on in a later round
	}
}

// split returns this rank's peer in a round of halving, and how the two share a part of this size.
func (t *Team) split(size, root, bit int) (peer int, kept, given span) {
	leaf, unit := t.tree.LeafOf(t.rank), t.call.Unit
	middle := size / unit / 2 * unit
	if kept, given = (span{0, middle}), (span{middle, size}); leaf&bit != 0 {
		kept, given = given, kept
	}
	return t.tree.Representative(leaf^bit, root), kept, given
}
