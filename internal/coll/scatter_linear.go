package coll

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
