package coll

import "github.com/gorun-mpi/gorun/internal/coll/shared"

// reduceSliced serves every reduction but a scan, through the segment. Each rank owns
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
		if step > 0 && c.hasWholeResultAt(t.rank) {
			for owner, slice := range slices {
				t.fetch(slice.window(step-1, cell).of(c.Recv), owner, cellOf(t.segment.Posted(owner, size), owner))
			}
		}
		if step == steps {
			return
		}
	}
}

// reduceScatterShared: one step, in which each rank writes n bytes and combines all operands for its own block.
func reduceScatterShared(t *Team, c *Call) {
	t.put(t.segment.Next(len(c.Send)), c.Send)
	step := t.segment.Advance()
	t.post(step)
	start := 0
	for _, count := range c.Counts[:t.rank] {
		start += count * c.Unit
	}
	mine := span{start, start + len(c.Recv)}
	for rank := range t.operands {
		t.operands[rank] = mine.of(t.segment.Posted(rank, len(c.Send)))
	}
	t.operands[t.rank] = mine.of(c.Send)
	if t.collect(step) {
		t.combinePosted(c.Recv)
	}
}

// slicesOf says which bytes each rank owns: by the user's counts, or else evenly.
func (t *Team) slicesOf(c *Call) (slices []span, longest int) {
	t.owned = t.owned[:0]
	start, elements := 0, len(c.Send)/c.Unit
	for rank := range t.size {
		end := elements * (rank + 1) / t.size * c.Unit
		if c.Kind == ReduceScatter {
			end = min(start+c.Counts[rank]*c.Unit, len(c.Send))
		}
		t.owned = append(t.owned, span{start, end})
		start, longest = end, max(longest, end-start)
	}
	return t.owned, longest
}

// directBlock is how much is combined before it is handed out, so that it is still in the first-level cache.
const directBlock = 16 * kib

// reduceDirect serves the same calls as reduceSliced. Each rank owns a slice of the vector. It
// combines all operands for it where they lie, and writes the result to those who want it: it reads n bytes,
// and writes at most n. No other rank touches that slice of any buffer, so it works in place.
func reduceDirect(t *Team, c *Call) {
	slices, _ := t.slicesOf(c)
	mine, ranks, block := slices[t.rank], t.direct.ranks, wholeUnits(directBlock, c.Unit)
	for rank := range ranks {
		ranks[rank].source.Populate(mine.start, mine.end)
		ranks[rank].target.Populate(mine.start, mine.end)
	}
	var spare []byte
	if c.Kind == Reduce && c.Root != t.rank {
		spare = t.scratch(block)
	}
	for s := range spans(mine.size(), block) {
		w := span{mine.start + s.start, mine.start + s.end}
		result := w.of(c.Recv)
		if c.Kind == ReduceScatter {
			result = s.of(c.Recv)
		} else if spare != nil {
			result = spare[:s.size()]
		}
		t.operands[t.rank] = w.of(c.Send)
		for steps := 1; steps < t.size; steps++ {
			rank := t.all.ahead(steps)
			t.operands[rank] = ranks[rank].source.Bytes(w.start, w.end)
		}
		t.combinePosted(result)
		if !t.handOut(result, w.start) {
			return
		}
	}
}

// handOut writes a part of the result to the ranks that want it, and reports whether the call may go on.
func (t *Team) handOut(result []byte, offset int) bool {
	for rank := range t.direct.ranks {
		if !t.writeTarget(rank, offset, result) {
			return false
		}
	}
	return true
}
