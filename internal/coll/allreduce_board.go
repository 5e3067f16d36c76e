package coll

// allreduceBoard: one step, in which each rank writes n bytes and combines p·n.
func allreduceBoard(t *Team, c *Call) {
	copy(t.draft(len(c.Send)), c.Send)
	if !t.post() {
		return
	}
	operands := t.board.operands
	for rank := range operands {
		operands[rank] = t.posted(rank, len(c.Send))
	}
	operands[t.rank] = c.Send // a reader may have taken the slot's line away
	t.combinePosted(c.Recv, operands)
}
