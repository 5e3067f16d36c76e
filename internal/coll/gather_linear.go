package coll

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
