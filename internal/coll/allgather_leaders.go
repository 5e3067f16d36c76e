package coll

// allgatherLeaders: log h rounds across the network, for h hosts. Each block enters each host once.
func allgatherLeaders(t *Team, c *Call) {
	packed := t.scratch(c.gatheredSize())
	if t.local.me != 0 {
		t.send(t.local.At(0), c.Send)
	} else {
		rest := packed[t.copy(packed, c.Send):]
		for rank := range t.local.From(1) {
			size := len(c.gathered(rank))
			t.irecv(rank, rest[:size])
			rest = rest[size:]
		}
		t.waitAll()
		t.bruck(t.leaders, packed, func(leader int) (size int) {
			for rank := range t.hosts[t.hostOf(leader)].From(0) {
				size += len(c.gathered(rank))
			}
			return size
		})
	}
	t.bcastWithin(t.local, packed)
	for steps := range t.hosts {
		for rank := range t.hosts[wrap(t.hostOf(t.rank)+steps, len(t.hosts))].From(0) {
			packed = packed[t.copy(c.gathered(rank), packed):]
		}
	}
}
