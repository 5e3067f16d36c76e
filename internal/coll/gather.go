package coll

// gatherBuffered: each other rank writes its block in its own broadcast buffer, and goes on. The root reads them all.
func gatherBuffered(t *Team, c *Call) {
	size := len(c.Send)
	if !t.makeBufferRoom(size) {
		return
	}
	entry, buffered := t.segment.NextBroadcast(t.rank, size)
	if t.rank != c.Root {
		t.put(buffered, c.Send)
		t.post(entry)
		return
	}
	t.move(blockOf(c.Recv, t.rank, size), c.Send)
	for steps := 1; steps < t.size; steps++ {
		from := t.all.ahead(steps)
		if entry, buffered = t.segment.SameBroadcast(from, size); !t.collect(entry) {
			return
		}
		t.fetch(blockOf(c.Recv, from, size), from, buffered)
	}
}

// gatherLinear: p-1 messages at the root, each straight to its place.
func gatherLinear(t *Team, c *Call) {
	if t.rank != c.Root {
		t.send(c.Root, c.Send)
		return
	}
	for steps := 1; steps < t.size; steps++ {
		from := t.all.ahead(steps)
		t.irecv(from, blockOf(c.Recv, from, len(c.Send)))
	}
	t.move(blockOf(c.Recv, t.rank, len(c.Send)), c.Send)
	t.waitAll()
}

// gathervLinear is gatherLinear in which each message says how long it is.
func gathervLinear(t *Team, c *Call) {
	u := c.Uneven
	if t.rank != c.Root {
		t.isendBlock(c.Root, u.Send[0])
		t.waitAll()
		return
	}
	t.move(t.fitBlock(t.rank, u, t.rank, u.Send[0].Count), u.Send[0].Bytes)
	for steps := 1; steps < t.size; steps++ {
		from := t.all.ahead(steps)
		t.recvBlock(from, u, from)
	}
	t.waitAll()
}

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
