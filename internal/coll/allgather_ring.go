package coll

import "slices"

// allgatherRing: p-1 rounds of one block. The ring goes host by host, so each block enters each host once at most.
func allgatherRing(t *Team, c *Call) {
	move(c.gathered(t.rank), c.Send)
	ring := t.all
	if t.clustered() {
		ring.ranks = slices.Concat(t.hosts...)
		ring.me = slices.Index(ring.ranks, t.rank)
	}
	next, previous := ring.ahead(1), ring.ahead(-1)
	for round := range t.size - 1 {
		t.exchange(next, c.gathered(ring.ahead(-round)), previous, c.gathered(ring.ahead(-round-1)))
	}
}
