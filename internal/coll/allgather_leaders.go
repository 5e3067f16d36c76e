package coll

// allgatherLeaders: log h rounds across the network, for h hosts. Each block enters each host once.
func allgatherLeaders(t *Team, c *Call) {
	packed := t.scratch(c.gatheredSize())
	if t.local.me != 0 {
		t.send(t.local.ranks[0], c.Send)
	} else {
		rest := packed[copy(packed, c.Send):]
		for _, rank := range t.local.ranks[1:] {
			size := len(c.gathered(rank))
			t.irecv(rank, rest[:size])
			rest = rest[size:]
		}
		t.waitAll()
		t.bruck(t.leaders, packed, func(leader int) (size int) {
			for _, rank := range t.hosts[t.host[leader]] {
				size += len(c.gathered(rank))
			}
			return size
		})
	}
	t.bcastWithin(t.local, packed)
	for steps := 0; steps < len(t.hosts) && t.err == nil; steps++ {
		for _, rank := range t.hosts[wrap(t.host[t.rank]+steps, len(t.hosts))] {
			packed = packed[copy(c.gathered(rank), packed):]
		}
	}
}
