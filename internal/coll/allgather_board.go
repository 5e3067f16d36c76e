package coll

// allgatherBoard: each rank writes its block once, and reads all the others'.
func allgatherBoard(t *Team, c *Call) {
	longest := len(c.Send)
	if c.Uneven != nil {
		for _, b := range c.Uneven.Recv {
			longest = max(longest, len(b.Bytes))
		}
	}
	for s := range spans(longest, slotCapacity) {
		t.board.courier.Copy(t.draft(s.size()), s.of(c.Send))
		if !t.post() {
			return
		}
		for steps := 1; steps < t.size; steps++ {
			rank := t.all.ahead(steps)
			t.take(s.of(c.gathered(rank)), rank, t.posted(rank, s.size()))
		}
		move(s.of(c.gathered(t.rank)), s.of(c.Send))
	}
}
