package coll

import (
	"slices"

	"github.com/gorun-mpi/gorun/internal/rankmap"
)

// allgatherBruck: log p rounds, in which what a rank has doubles.
func allgatherBruck(t *Team, c *Call) {
	packed := t.scratch(c.gatheredSize())
	t.copy(packed, c.Send)
	t.bruck(t.all, packed, func(rank int) int { return len(c.gathered(rank)) })
	for steps := range t.size {
		packed = packed[t.copy(c.gathered(t.all.ahead(steps)), packed):]
	}
}

// bruck fills packed with the blocks of a group in ring order, given this rank's at the start.
func (t *Team) bruck(g group, packed []byte, sizeOf func(rank int) int) {
	bytesOf := func(first, blocks int) (size int) {
		for i := range blocks {
			size += sizeOf(g.ahead(first + i))
		}
		return size
	}
	filled := bytesOf(0, 1)
	for have := 1; have < g.size(); have *= 2 {
		blocks := min(have, g.size()-have)
		coming := bytesOf(have, blocks)
		t.exchange(g.ahead(-have), packed[:bytesOf(0, blocks)], g.ahead(have), packed[filled:][:coming])
		filled += coming
	}
}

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

// allgatherRing: p-1 rounds of one block. The ring goes host by host, so each block enters each host once at most.
func allgatherRing(t *Team, c *Call) {
	t.move(c.gathered(t.rank), c.Send)
	ring := t.all
	if t.clustered() {
		ranks := make([]int, 0, t.size)
		for host := range t.hosts {
			ranks = slices.AppendSeq(ranks, t.hosts[host].From(0))
		}
		ring = t.newGroup(new(rankmap.Of(ranks)))
	}
	next, previous := ring.ahead(1), ring.ahead(-1)
	for round := range t.size - 1 {
		t.exchange(next, c.gathered(ring.ahead(-round)), previous, c.gathered(ring.ahead(-round-1)))
	}
}
