package coll

import "github.com/gorun-mpi/gorun/internal/coll/shared"

// bcastShared: the root writes n bytes once, and the others read each piece while it writes the next.
func bcastShared(t *Team, c *Call) {
	for s := range spans(len(c.Recv), shared.SlotCapacity) {
		if t.rank == c.Root {
			t.put(t.segment.Next(s.size()), s.of(c.Recv))
		}
		if !t.step() {
			return
		}
		if t.rank != c.Root {
			t.fetch(s.of(c.Recv), c.Root, t.segment.Posted(c.Root, s.size()))
		}
	}
}
