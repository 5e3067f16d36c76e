package coll

// alltoallBoard: each rank writes its blocks once, and reads its own from every other. It works in place.
func alltoallBoard(t *Team, c *Call) {
	size := len(c.Send) / t.size
	for s := range spans(size, wholeLines(slotCapacity/t.size)) {
		all := t.size * s.size()
		draft := t.draft(all)
		if s.size() == size && t.size > 2 {
			t.board.courier.Copy(draft, c.Send) // one long copy is worth the block that nobody reads
		} else {
			for steps := 1; steps < t.size; steps++ {
				to := t.all.ahead(steps)
				t.board.courier.Copy(blockOf(draft, to, s.size()), s.of(blockOf(c.Send, to, size)))
			}
		}
		if !t.post() {
			return
		}
		for steps := 1; steps < t.size; steps++ {
			from := t.all.ahead(-steps)
			t.take(s.of(blockOf(c.Recv, from, size)), from, blockOf(t.posted(from, all), t.rank, s.size()))
		}
	}
	move(blockOf(c.Recv, t.rank, size), blockOf(c.Send, t.rank, size))
}
