package coll

// alltoallDirect: each rank reads its block from every other's buffer. It does not work in place.
func alltoallDirect(t *Team, c *Call) {
	size := len(c.Send) / t.size
	for steps := 1; steps < t.size; steps++ {
		from := t.all.ahead(-steps)
		t.fetch(blockOf(c.Recv, from, size), from, t.direct.ranks[from].source.Bytes(t.rank*size, (t.rank+1)*size))
	}
	t.copy(blockOf(c.Recv, t.rank, size), blockOf(c.Send, t.rank, size))
}
