package coll

// maxInFlight bounds the peers that one rank deals with at once.
const maxInFlight = 32

// alltoallLinear: p-1 messages, many in flight at once. In place, it first copies them all.
func alltoallLinear(t *Team, c *Call) {
	send, size := c.Send, len(c.Send)/t.size
	t.move(blockOf(c.Recv, t.rank, size), blockOf(send, t.rank, size))
	if c.inPlace() {
		send = t.scratch(len(send))
		t.copy(send, c.Send)
	}
	for steps := 1; steps < t.size; steps++ {
		to, from := t.all.ahead(steps), t.all.ahead(-steps)
		t.irecv(from, blockOf(c.Recv, from, size))
		t.isend(to, blockOf(send, to, size))
		if steps%maxInFlight == 0 {
			t.waitAll()
		}
	}
	t.waitAll()
}

// alltoallvLinear is alltoallLinear in which each message says how long it is.
func alltoallvLinear(t *Team, c *Call) {
	u := c.Uneven
	t.move(t.fitBlock(t.rank, u, t.rank, u.Send[t.rank].Count), u.Send[t.rank].Bytes)
	for batch := range spans(t.size-1, maxInFlight) {
		for steps := batch.start + 1; steps <= batch.end; steps++ {
			to := t.all.ahead(steps)
			t.isendBlock(to, u.Send[to])
		}
		for steps := batch.start + 1; steps <= batch.end; steps++ {
			from := t.all.ahead(-steps)
			t.recvBlock(from, u, from)
		}
		t.waitAll()
	}
}
