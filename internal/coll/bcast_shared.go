package coll

import "github.com/gorun-mpi/gorun/internal/coll/shared"

// bcastBuffered: the root writes n bytes once, in its broadcast buffer, and goes on. Each other rank waits for the root alone.
func bcastBuffered(t *Team, c *Call) {
	if !t.makeBufferRoom(len(c.Recv)) {
		return
	}
	entry, buffered := t.segment.NextBroadcast(c.Root, len(c.Recv))
	if t.rank == c.Root {
		t.put(buffered, c.Recv)
		t.post(entry)
	} else if t.collect(entry) {
		t.fetch(c.Recv, c.Root, buffered)
	}
}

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

// bcastDirect: each rank reads the root's buffer, and the root copies nothing.
func bcastDirect(t *Team, c *Call) {
	if t.rank != c.Root {
		t.fetch(c.Recv, c.Root, t.direct.ranks[c.Root].source.Bytes(0, len(c.Recv)))
	}
}
