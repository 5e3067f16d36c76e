package coll

// allgatherDirect: each rank reads the others' blocks where they lie.
func allgatherDirect(t *Team, c *Call) {
	t.move(c.gathered(t.rank), c.Send)
	for steps := 1; steps < t.size; steps++ {
		rank := t.all.ahead(steps)
		t.fetch(c.gathered(rank), rank, t.direct.ranks[rank].source.Bytes(0, len(c.Send)))
	}
}
