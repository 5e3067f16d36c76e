package coll

// reduceSliced serves Reduce, Allreduce and ReduceScatter on the board. Each rank owns
// a slice of the vector and combines all operands for it: it writes n bytes and reads 2n.
//
// A slot has a cell for each owner. In each step a rank fills the others' cells
// with its next operands, and its own with the result for the step before.
func reduceSliced(t *Team, c *Call) {
	cell := wholeUnits(slotCapacity/t.size&^63, c.Unit)
	slices, longest := t.slicesOf(c)
	mine := slices[t.rank]
	steps := max(1, (longest+cell-1)/cell)
	cell = min(cell, wholeUnits(longest, c.Unit))
	cellOf := func(slot []byte, owner int) []byte { return slot[owner*cell:][:cell] }
	size := t.size * cell

	for step := 0; ; step++ {
		draft := t.draft(size)
		if step > 0 {
			w, operands := mine.window(step-1, cell), t.board.operands
			for rank := range operands {
				operands[rank] = cellOf(t.posted(rank, size), t.rank)
			}
			operands[t.rank] = w.of(c.Send)
			if c.Kind == ReduceScatter {
				t.combinePosted(c.Recv[w.start-mine.start:][:w.size()], operands)
			} else {
				t.combinePosted(cellOf(draft, t.rank)[:w.size()], operands)
			}
		}
		for owner, slice := range slices {
			if owner != t.rank {
				t.board.courier.Copy(cellOf(draft, owner), slice.window(step, cell).of(c.Send))
			}
		}
		if step == steps && c.Kind == ReduceScatter || !t.post() {
			return
		}
		if step > 0 && (c.Kind == Allreduce || t.rank == c.Root) {
			for owner, slice := range slices {
				t.take(slice.window(step-1, cell).of(c.Recv), owner, cellOf(t.posted(owner, size), owner))
			}
		}
		if step == steps {
			return
		}
	}
}

// slicesOf says which bytes each rank owns: by the user's counts, or else evenly.
func (t *Team) slicesOf(c *Call) (slices []span, longest int) {
	t.slices = t.slices[:0]
	start, elements := 0, len(c.Send)/c.Unit
	for rank := range t.size {
		end := elements * (rank + 1) / t.size * c.Unit
		if c.Kind == ReduceScatter {
			end = min(start+c.Uneven.Counts[rank]*c.Unit, len(c.Send))
		}
		t.slices = append(t.slices, span{start, end})
		start, longest = end, max(longest, end-start)
	}
	return t.slices, longest
}
