package coll

import "github.com/gorun-mpi/gorun/internal/coll/shared"

// allreduceShared: one step, in which each rank writes n bytes and combines p·n.
func allreduceShared(t *Team, c *Call) {
	segment, operands := t.segment, t.operands
	t.put(segment.Next(len(c.Send)), c.Send)
	step := segment.Advance()
	t.post(step)
	for rank := range operands {
		operands[rank] = segment.Posted(rank, len(c.Send))
	}
	operands[t.rank] = c.Send // a reader may have taken the slot's line away
	if t.collect(step) {
		t.combinePosted(c.Recv)
	}
}

// pairWindow leaves most of the second-level cache to the vectors.
const pairWindow = 32 * kib

// allreducePair serves two ranks in shared memory, and moves each cache line only once each way.
//
// Each rank owns half of the vector. It posts its operands for the other half, a window a step. The
// owner combines them where they lie, and the step after, their rank trades the result for its next ones.
func allreducePair(t *Team, c *Call) {
	halves, longest := t.slicesOf(c)
	peer := 1 - t.rank
	mine, theirs := halves[t.rank], halves[peer]
	size := min(wholeUnits(pairWindow, c.Unit), wholeUnits(longest, c.Unit))
	steps := (longest + size - 1) / size
	// A block stays in the first-level cache between its two passes.
	block := wholeUnits(pairWindow/2, c.Unit)

	for step := 0; ; step++ {
		next := t.segment.Next(shared.SlotCapacity) // only these come round in two steps
		result, operands := theirs.window(step-2, size).of(c.Recv), theirs.window(step, size).of(c.Send)
		for s := range spans(max(len(result), len(operands)), block) {
			t.fetch(s.of(result), peer, s.of(next))
			if step < 2 {
				t.put(s.of(next), s.of(operands))
			} else {
				t.copy(s.of(next), s.of(operands)) // its lines have just come
			}
		}
		if step > steps {
			return
		}
		w, posted := mine.window(step-1, size), t.segment.Posted(peer, shared.SlotCapacity)
		for s := range spans(w.size(), block) {
			var operands [2][]byte
			operands[t.rank], operands[peer] = s.of(w.of(c.Send)), s.of(posted)
			t.combine(s.of(posted), operands[:])
			t.fetch(s.of(w.of(c.Recv)), peer, s.of(posted))
		}
		if !t.step() {
			return
		}
	}
}
