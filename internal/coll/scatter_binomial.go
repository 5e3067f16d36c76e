package coll

import "github.com/gorun-mpi/gorun/internal/coll/tree"

// scatterBinomial: log p rounds. It is gatherBinomial backwards.
func scatterBinomial(t *Team, c *Call) {
	size := len(c.Recv)
	me, below := t.subtree(c.Root)
	blocks := t.scratch(below * size)
	if me != 0 {
		t.recv(t.all.ahead(-(me & -me)), blocks)
	} else {
		t.copy(blocks[t.copy(blocks, c.Send[c.Root*size:]):], c.Send)
	}
	for step := tree.Over(below).Leaves; step > 0; step /= 2 {
		if step < below {
			t.isend(t.all.ahead(step), blocks[step*size:min(2*step, below)*size])
		}
	}
	t.copy(c.Recv, blocks[:size])
	t.waitAll()
}
