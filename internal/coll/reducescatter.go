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

// reduceScatterByAllreduce costs what an Allreduce does, and each rank keeps its
// block. That beats p-1 messages when they are short, or would cross the network.
func reduceScatterByAllreduce(t *Team, c *Call) {
	blocks, _ := t.slicesOf(c)
	mine := blocks[t.rank]
	piece := min(len(c.Send), wholeUnits(chunkSize, c.Unit))
	results := t.scratch(piece)
	mark := t.scratchMark()
	for s := range spans(len(c.Send), piece) {
		part := &Call{Signature: Signature{Kind: Allreduce, Root: None}, Unit: c.Unit, Send: s.of(c.Send), Recv: results[:s.size()]}
		t.choose(part).run(t, part)
		t.releaseScratch(mark)
		if start, end := max(s.start, mine.start), min(s.end, mine.end); start < end {
			t.copy(c.Recv[start-mine.start:], results[start-s.start:end-s.start])
		}
	}
}
