package coll

// bcastBoard: the root writes n bytes once, and the others read each piece while it writes the next.
func bcastBoard(t *Team, c *Call) {
	for s := range spans(len(c.Recv), slotCapacity) {
		if t.rank == c.Root {
			t.board.courier.Copy(t.draft(s.size()), s.of(c.Recv))
		}
		if !t.post() {
			return
		}
		if t.rank != c.Root {
			t.take(s.of(c.Recv), c.Root, t.posted(c.Root, s.size()))
		}
	}
}
