package coll

import "github.com/gorun-mpi/gorun/internal/coll/shared"

// reduceSliced serves Reduce, Allreduce and ReduceScatter in shared memory. Each rank owns
// a slice of the vector and combines all operands for it: it writes n bytes and reads 2n.
//
// A slot has a cell for each owner. In each step a rank fills the others' cells
// with its next operands, and its own with the result for the step before.
func reduceSliced(t *Team, c *Call) {
	cell := wholeUnits(shared.SlotCapacity/t.size&^63, c.Unit)
	slices, longest := t.slicesOf(c)
	mine := slices[t.rank]
	steps := max(1, (longest+cell-1)/cell)
	cell = min(cell, wholeUnits(longest, c.Unit))
	cellOf := func(slot []byte, owner int) []byte { return slot[owner*cell:][:cell] }
	size := t.size * cell

	for step := 0; ; step++ {
		next := t.segment.Next(size)
		if step > 0 {
			w, operands := mine.window(step-1, cell), t.operands
			for rank := range operands {
				operands[rank] = cellOf(t.segment.Posted(rank, size), t.rank)
			}
			operands[t.rank] = w.of(c.Send)
			if c.Kind == ReduceScatter {
				t.combinePosted(c.Recv[w.start-mine.start:][:w.size()])
			} else {
				t.combinePosted(cellOf(next, t.rank)[:w.size()])
			}
		}
		for owner, slice := range slices {
			if owner != t.rank {
				t.put(cellOf(next, owner), slice.window(step, cell).of(c.Send))
			}
		}
		if step == steps && c.Kind == ReduceScatter || !t.step() {
			return
		}
		if step > 0 && (c.Kind == Allreduce || t.rank == c.Root) {
			for owner, slice := range slices {
				t.fetch(slice.window(step-1, cell).of(c.Recv), owner, cellOf(t.segment.Posted(owner, size), owner))
			}
		}
		if step == steps {
			return
		}
	}
}

// slicesOf says which bytes each rank owns: by the user's counts, or else evenly.
func (t *Team) slicesOf(c *Call) (slices []span, longest int) {
	t.owned = t.owned[:0]
	start, elements := 0, len(c.Send)/c.Unit
	for rank := range t.size {
		end := elements * (rank + 1) / t.size * c.Unit
		if c.Kind == ReduceScatter {
			end = min(start+c.Uneven.Counts[rank]*c.Unit, len(c.Send))
		}
		t.owned = append(t.owned, span{start, end})
		start, longest = end, max(longest, end-start)
	}
	return t.owned, longest
}
