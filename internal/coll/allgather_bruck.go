package coll

// allgatherBruck: log p rounds, in which what a rank has doubles.
func allgatherBruck(t *Team, c *Call) {
	packed := t.scratch(c.gatheredSize())
	t.copy(packed, c.Send)
	t.bruck(t.all, packed, func(rank int) int { return len(c.gathered(rank)) })
	for steps := range t.size {
		packed = packed[t.copy(c.gathered(t.all.ahead(steps)), packed):]
	}
}

// bruck fills packed with the blocks of a group in ring order, given this rank's at the start.
func (t *Team) bruck(g group, packed []byte, sizeOf func(rank int) int) {
	bytesOf := func(first, blocks int) (size int) {
		for i := range blocks {
			size += sizeOf(g.ahead(first + i))
		}
		return size
	}
	filled := bytesOf(0, 1)
	for have := 1; have < g.size(); have *= 2 {
		blocks := min(have, g.size()-have)
		coming := bytesOf(have, blocks)
		t.exchange(g.ahead(-have), packed[:bytesOf(0, blocks)], g.ahead(have), packed[filled:][:coming])
		filled += coming
	}
}
