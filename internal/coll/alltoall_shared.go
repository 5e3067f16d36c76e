package coll

import "github.com/gorun-mpi/gorun/internal/coll/shared"

// alltoallShared: each rank writes its blocks once, and reads its own from every other. It works in place.
func alltoallShared(t *Team, c *Call) {
	size := len(c.Send) / t.size
	for s := range spans(size, wholeLines(shared.SlotCapacity/t.size)) {
		all := t.size * s.size()
		next := t.segment.Next(all)
		if s.size() == size && t.size > 2 {
			t.put(next, c.Send) // one long copy is worth the block that nobody reads
		} else {
			for steps := 1; steps < t.size; steps++ {
				to := t.all.ahead(steps)
				t.put(blockOf(next, to, s.size()), s.of(blockOf(c.Send, to, size)))
			}
		}
		if !t.step() {
			return
		}
		for steps := 1; steps < t.size; steps++ {
			from := t.all.ahead(-steps)
			t.fetch(s.of(blockOf(c.Recv, from, size)), from, blockOf(t.segment.Posted(from, all), t.rank, s.size()))
		}
	}
	t.move(blockOf(c.Recv, t.rank, size), blockOf(c.Send, t.rank, size))
}

// alltoallDirect: each rank reads its block from every other's buffer. It does not work in place.
func alltoallDirect(t *Team, c *Call) {
	size := len(c.Send) / t.size
	for steps := 1; steps < t.size; steps++ {
		from := t.all.ahead(-steps)
		t.fetch(blockOf(c.Recv, from, size), from, t.direct.ranks[from].source.Bytes(t.rank*size, (t.rank+1)*size))
	}
	t.copy(blockOf(c.Recv, t.rank, size), blockOf(c.Send, t.rank, size))
}
