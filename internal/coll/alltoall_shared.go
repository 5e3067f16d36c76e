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

// alltoallDirect: each block is copied once, by its sender if the receiver has granted its buffer. It does not work in place.
func alltoallDirect(t *Team, c *Call) {
	size, ranks := len(c.Send)/t.size, t.direct.ranks
	start, end := t.rank*size, (t.rank+1)*size
	for steps := 1; steps < t.size; steps++ {
		to, from := t.all.ahead(steps), t.all.ahead(-steps)
		if ranks[to].target.Populate(start, end); !t.writeTarget(to, start, blockOf(c.Send, to, size)) {
			return
		}
		if ranks[t.rank].targetAt.IsZero() {
			t.fetch(blockOf(c.Recv, from, size), from, ranks[from].source.Bytes(start, end))
		}
	}
	t.copy(blockOf(c.Recv, t.rank, size), blockOf(c.Send, t.rank, size))
}
