package coll

// gatherBinomial: log p rounds. Each rank passes on the blocks of its subtree, in the order of their distance from the root.
func gatherBinomial(t *Team, c *Call) {
	size := len(c.Send)
	me, below := t.subtree(c.Root)
	blocks := t.scratch(below * size)
	t.copy(blocks, c.Send)
	for step := 1; step < below; step *= 2 {
		t.recv(t.all.ahead(step), blocks[step*size:min(2*step, below)*size])
	}
	if me != 0 {
		t.send(t.all.ahead(-(me & -me)), blocks)
	} else {
		t.copy(c.Recv, blocks[t.copy(c.Recv[c.Root*size:], blocks):])
	}
}

// subtree returns this rank's node in the binomial tree below root, and how many nodes it heads.
func (t *Team) subtree(root int) (me, nodes int) {
	me = wrap(t.rank-root, t.size)
	if me == 0 {
		return 0, t.size
	}
	return me, min(me&-me, t.size-me)
}
