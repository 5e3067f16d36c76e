package coll

// bcastBuffered: the root writes n bytes once, in its broadcast buffer, and goes on. Each other rank waits for the root alone.
func bcastBuffered(t *Team, c *Call) {
	if !t.segment.CanBuffer(len(c.Recv)) && !t.step() {
		return
	}
	entry, buffered := t.segment.NextBroadcast(c.Root, len(c.Recv))
	if t.rank == c.Root {
		t.put(buffered, c.Recv)
		t.post(entry)
	} else if t.collect(entry) {
		t.fetch(c.Recv, c.Root, buffered)
	}
}
