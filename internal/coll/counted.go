package coll

import "encoding/binary"

// Where not every rank knows the lengths, one collective spreads them, and a second the data.

// bcastCounted: a Bcast of the length, which only the root knows, and then one of the block.
func bcastCounted(t *Team, c *Call) {
	u, count := c.Uneven, t.scratch(8)
	if t.rank == c.Root {
		binary.LittleEndian.PutUint64(count, uint64(u.Send[0].Count))
	}
	part := &Call{Signature: Signature{Kind: Bcast, Root: c.Root}, Unit: 1, Recv: count}
	if t.choose(part).run(t, part); t.err != nil {
		return
	}
	if t.rank == c.Root {
		part.Recv = u.Send[0].Bytes
	} else {
		part.Recv = t.fitBlock(c.Root, u, 0, countOf(count, 0))
	}
	// The segment tells broadcasts apart by their hashes, so each part needs its own.
	t.hash = Hash(t.hash, uint64(len(part.Recv))) | 1
	t.choose(part).run(t, part)
}

// allgathervCounted: an Allgather of the counts, and then one of the blocks.
func allgathervCounted(t *Team, c *Call) {
	u := c.Uneven
	counts := t.scratch(8 * t.size)
	mine := blockOf(counts, t.rank, 8)
	binary.LittleEndian.PutUint64(mine, uint64(u.Send[0].Count))
	part := &Call{Signature: Signature{Kind: Allgather}, Send: mine, Recv: counts}
	t.choose(part).run(t, part)
	if t.fitCounts(counts); t.err == nil {
		part.Send, part.Recv, part.Uneven = u.Send[0].Bytes, nil, u
		t.choose(part).run(t, part)
	}
}

func countOf(counts []byte, rank int) int { return int(binary.LittleEndian.Uint64(counts[8*rank:])) }

// fitCounts is fitBlock for every rank.
func (t *Team) fitCounts(counts []byte) {
	if t.recording != nil {
		t.note(doFitCounts).a = counts
		return
	}
	for rank := range t.size {
		t.fitBlock(rank, t.call.Uneven, rank, countOf(counts, rank))
	}
}

func (t *Team) countsFit(counts []byte) bool {
	for rank, b := range t.call.Uneven.Recv {
		if b.Count != countOf(counts, rank) {
			return false
		}
	}
	return true
}
