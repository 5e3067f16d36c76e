package coll

// directBlock is how much is combined before it is handed out, so that it is still in the first-level cache.
const directBlock = 16 * kib

// reduceDirect serves Reduce, Allreduce and ReduceScatter. Each rank owns a slice of the vector. It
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
		switch target := &t.direct.ranks[rank].target; {
		case target.IsZero():
		case target.Write(offset, result):
			t.noteTraffic(t.rank, rank, len(result))
		default:
			t.awaitFault(rank)
			return false
		}
	}
	return true
}
