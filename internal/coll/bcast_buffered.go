package coll

// bcastBuffered: the root writes n bytes once, in its broadcast buffer, and goes on. Each other rank waits for the root alone.
func bcastBuffered(t *Team, c *Call) {
	if !t.segment.CanBuffer(len(c.Recv)) && !t.step() {
		return
	}
	if t.rank == c.Root {
		t.segment.Broadcast(c.Recv, t.hash)
	} else if data, ok := t.segment.AwaitBroadcast(c.Root, len(c.Recv), t.hash); ok && t.err == nil {
		t.fetch(c.Recv, c.Root, data)
	}
}
