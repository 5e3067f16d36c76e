package coll

import "encoding/binary"

// The allgather algorithms serve both forms.

// gathered returns where a rank's block goes.
func (c *Call) gathered(rank int) []byte {
	if c.Uneven != nil {
		return c.Uneven.Recv[rank].Bytes
	}
	return blockOf(c.Recv, rank, len(c.Send))
}

// gatheredSize returns the size of all blocks together.
func (c *Call) gatheredSize() int {
	if c.Uneven == nil {
		return len(c.Recv)
	}
	total := 0
	for _, b := range c.Uneven.Recv {
		total += len(b.Bytes)
	}
	return total
}

// allgatherv gathers the counts first. With those known it is an Allgather.
func allgatherv(t *Team, c *Call) {
	u := c.Uneven
	counts := t.scratch(8 * t.size)
	mine := blockOf(counts, t.rank, 8)
	binary.LittleEndian.PutUint64(mine, uint64(u.Send[0].Count))
	part := &Call{Signature: Signature{Kind: Allgather}, Send: mine, Recv: counts}
	t.choose(part).run(t, part)
	for rank := range t.size {
		t.fitBlock(rank, u, rank, int(binary.LittleEndian.Uint64(counts[8*rank:])))
	}
	if t.err == nil {
		part.Send, part.Recv, part.Uneven = u.Send[0].Bytes, nil, u
		t.choose(part).run(t, part)
	}
}
