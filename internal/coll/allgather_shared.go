package coll

import "github.com/gorun-mpi/gorun/internal/coll/shared"

// allgatherShared: each rank writes its block once, and reads all the others'.
func allgatherShared(t *Team, c *Call) {
	longest := len(c.Send)
	if c.Uneven != nil {
		for _, b := range c.Uneven.Recv {
			longest = max(longest, len(b.Bytes))
		}
	}
	for s := range spans(longest, shared.SlotCapacity) {
		t.put(t.segment.Next(s.size()), s.of(c.Send))
		if !t.step() {
			return
		}
		for steps := 1; steps < t.size; steps++ {
			rank := t.all.ahead(steps)
			t.fetch(s.of(c.gathered(rank)), rank, t.segment.Posted(rank, s.size()))
		}
		t.move(s.of(c.gathered(t.rank)), s.of(c.Send))
	}
}

// allgatherDirect: each rank reads the others' blocks where they lie.
func allgatherDirect(t *Team, c *Call) {
	t.move(c.gathered(t.rank), c.Send)
	for steps := 1; steps < t.size; steps++ {
		rank := t.all.ahead(steps)
		t.fetch(c.gathered(rank), rank, t.direct.ranks[rank].source.Bytes(0, len(c.Send)))
	}
}
