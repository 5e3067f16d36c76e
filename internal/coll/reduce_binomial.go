package coll

// reduceBinomial: log p rounds of n bytes, in pieces that follow each other up the tree.
func reduceBinomial(t *Team, c *Call) {
	piece := min(len(c.Send), wholeUnits(pipelineSize, c.Unit))
	acc, spare := t.scratch(piece), t.scratch(piece)
	for s := range spans(len(c.Send), piece) {
		into := acc[:s.size()]
		if t.rank == c.Root {
			into = s.of(c.Recv)
		}
		if operand, active := t.foldPair(s.of(c.Send), into, spare[:s.size()], c.Root); active {
			if operand, active = t.reduceSubtrees(operand, into, spare[:s.size()], c.Root, t.tree.Leaves); active {
				t.move(into, operand)
			}
		}
	}
}

// reduceSubtrees combines subtrees of width leaves. It returns the value on the one rank of each that is still active.
func (t *Team) reduceSubtrees(operand, acc, spare []byte, root, width int) (value []byte, active bool) {
	leaf, rootLeaf := t.tree.LeafOf(t.rank), t.tree.LeafOf(root)
	for bit := 1; bit < width; bit *= 2 {
		peer := t.tree.Representative(leaf^bit, root)
		if (leaf^rootLeaf)&bit != 0 {
			t.send(peer, operand)
			return nil, false
		}
		t.recv(peer, spare)
		t.applyInOrder(acc, operand, peer, spare)
		operand = acc
	}
	return operand, true
}
