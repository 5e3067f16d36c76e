package coll

// allreduceShared: one step, in which each rank writes n bytes and combines p·n.
func allreduceShared(t *Team, c *Call) {
	segment, operands := t.segment, t.operands
	t.put(segment.Next(len(c.Send)), c.Send)
	step := segment.Advance()
	t.post(step)
	for rank := range operands {
		operands[rank] = segment.Posted(rank, len(c.Send))
	}
	operands[t.rank] = c.Send // a reader may have taken the slot's line away
	if t.collect(step) {
		t.combinePosted(c.Recv)
	}
}
