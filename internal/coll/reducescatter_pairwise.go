package coll

// reduceScatterPairwise: p-1 messages and n bytes. Each rank combines all operands for its own block.
func reduceScatterPairwise(t *Team, c *Call) {
	blocks, longest := t.slicesOf(c)
	piece := min(longest, wholeUnits(chunkSize/t.size, c.Unit))
	received, operands := t.scratch(t.size*piece), make([][]byte, t.size)
	for s := range spans(longest, piece) {
		result := s.of(c.Recv)
		operands[t.rank] = s.of(blocks[t.rank].of(c.Send))
		for steps := 1; steps < t.size; steps++ {
			to, from := t.all.ahead(steps), t.all.ahead(-steps)
			operands[from] = received[from*piece:][:len(result)]
			t.irecv(from, operands[from])
			t.isend(to, s.of(blocks[to].of(c.Send)))
		}
		t.waitAll()
		t.combine(result, operands)
	}
}
