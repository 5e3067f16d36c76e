package coll

// bcastDirect: each rank reads the root's buffer, and the root copies nothing.
func bcastDirect(t *Team, c *Call) {
	if t.rank != c.Root {
		t.fetch(c.Recv, c.Root, t.direct.ranks[c.Root].source.Bytes(0, len(c.Recv)))
	}
}
