package coll

import "github.com/gorun-mpi/gorun/internal/coll/tree"

// scatterBuffered: the root writes the others' blocks in its broadcast buffer, and goes on. Each of them waits for the root alone.
func scatterBuffered(t *Team, c *Call) {
	size := len(c.Recv)
	if !t.makeBufferRoom((t.size - 1) * size) {
		return
	}
	entry, buffered := t.segment.NextBroadcast(c.Root, (t.size-1)*size)
	if t.rank != c.Root {
		if t.collect(entry) {
			t.fetch(c.Recv, c.Root, blockOf(buffered, wrap(t.rank-c.Root-1, t.size), size))
		}
		return
	}
	before, after := c.Send[:t.rank*size], c.Send[(t.rank+1)*size:]
	t.put(buffered[:len(after)], after)
	t.put(buffered[len(after):], before)
	t.post(entry)
	t.move(c.Recv, blockOf(c.Send, t.rank, size))
}

// scatterLinear: p-1 messages at the root, each straight from its place.
func scatterLinear(t *Team, c *Call) {
	if t.rank != c.Root {
		t.recv(c.Root, c.Recv)
		return
	}
	for steps := 1; steps < t.size; steps++ {
		to := t.all.ahead(steps)
		t.isend(to, blockOf(c.Send, to, len(c.Recv)))
	}
	t.move(c.Recv, blockOf(c.Send, t.rank, len(c.Recv)))
	t.waitAll()
}

// scattervLinear is scatterLinear in which each message says how long it is.
func scattervLinear(t *Team, c *Call) {
	u := c.Uneven
	if t.rank != c.Root {
		t.recvBlock(c.Root, u, 0)
		t.waitAll()
		return
	}
	t.move(t.fitBlock(t.rank, u, 0, u.Send[t.rank].Count), u.Send[t.rank].Bytes)
	for steps := 1; steps < t.size; steps++ {
		to := t.all.ahead(steps)
		t.isendBlock(to, u.Send[to])
	}
	t.waitAll()
}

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
	if me == 0 { // in place, its block may be memory that cannot be written
		blocks = blockOf(c.Send, c.Root, size)
	}
	t.move(c.Recv, blocks[:size])
	t.waitAll()
}
