package coll

// alltoallBruck: log p rounds of half the blocks. The block for the rank i steps
// ahead hops forward by each power of two in i.
func alltoallBruck(t *Team, c *Call) {
	size := len(c.Send) / t.size
	blocks, out, in := t.scratch(len(c.Send)), t.scratch(len(c.Send)/2), t.scratch(len(c.Send)/2)
	t.copy(blocks[t.copy(blocks, c.Send[t.rank*size:]):], c.Send)
	for hop := 1; hop < t.size; hop *= 2 {
		packed := 0
		for i := hop; i < t.size; i = (i + 1) | hop {
			packed += t.copy(out[packed:], blockOf(blocks, i, size))
		}
		t.exchange(t.all.ahead(hop), out[:packed], t.all.ahead(-hop), in[:packed])
		packed = 0
		for i := hop; i < t.size; i = (i + 1) | hop {
			packed += t.copy(blockOf(blocks, i, size), in[packed:])
		}
	}
	for i := range t.size {
		t.copy(blockOf(c.Recv, t.all.ahead(-i), size), blockOf(blocks, i, size))
	}
}
