package coll

import (
	"slices"

	"github.com/gorun-mpi/gorun/internal/rankmap"
)

// allgatherRing: p-1 rounds of one block. The ring goes host by host, so each block enters each host once at most.
func allgatherRing(t *Team, c *Call) {
	t.move(c.gathered(t.rank), c.Send)
	ring := t.all
	if t.clustered() {
		ranks := make([]int, 0, t.size)
		for host := range t.hosts {
			ranks = slices.AppendSeq(ranks, t.hosts[host].From(0))
		}
		ring = t.newGroup(rankmap.Of(ranks))
	}
	next, previous := ring.ahead(1), ring.ahead(-1)
	for round := range t.size - 1 {
		t.exchange(next, c.gathered(ring.ahead(-round)), previous, c.gathered(ring.ahead(-round-1)))
	}
}
