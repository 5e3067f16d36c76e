package coll

import (
	"iter"

	"github.com/gorun-mpi/gorun/internal/coll/tree"
)

// An AllreduceHalf rounds only its result, so a partial sum must travel as float32. An algorithm in which one rank
// sees all operands of an element moves nothing but halves: those of Allreduce in shared memory, and the first here.
// The others widen their operands, and follow one of Allreduce's. Costs are for n bytes of halves.

// halfPiece is the longest message of allreduceHalfPairwise, so that it is still in the cache when it is summed.
const halfPiece = 512 * kib

// allreduceHalfPairwise: 2(p-1) messages, 2n bytes. Each rank owns a slice of the vector. In each round
// it gets a piece of that slice from every rank, and sends them the sum of the piece before.
func allreduceHalfPairwise(t *Team, c *Call) {
	slices, longest := t.slicesOf(c)
	mine := slices[t.rank]
	piece := wholeUnits(min(longest, halfPiece, wholeLines(chunkSize/t.size)), c.Unit)
	rounds := max(1, (longest+piece-1)/piece)
	received, operands := t.scratch(t.size*piece), t.operandsByRank()
	for round := range rounds + 1 {
		w := mine.window(round, piece)
		for steps := 1; steps < t.size; steps++ {
			to, from := t.all.ahead(steps), t.all.ahead(-steps)
			if round > 0 {
				t.irecv(from, slices[from].window(round-1, piece).of(c.Recv))
				t.isend(to, mine.window(round-1, piece).of(c.Recv))
			}
			if round < rounds {
				operands[from] = blockOf(received, from, piece)[:w.size()]
				t.irecv(from, operands[from])
				t.isend(to, slices[to].window(round, piece).of(c.Send))
			}
			if steps%maxInFlight == 0 {
				t.waitAll()
			}
		}
		if t.waitAll(); round < rounds {
			operands[t.rank] = w.of(c.Send)
			t.combine(w.of(c.Recv), operands)
		}
	}
	clear(operands)
}

// operandsByRank returns t.operands, which a team with no segment makes only if it needs them.
func (t *Team) operandsByRank() [][]byte {
	if t.operands == nil {
		t.operands = make([][]byte, t.size)
	}
	return t.operands
}

// allreduceHalfHalving: 2·log p rounds, 3n bytes. It is allreduceHalving in which halves come back.
func allreduceHalfHalving(t *Team, c *Call) {
	for sums, result := range t.widened(c) {
		spare := t.scratch(len(sums))
		_, active := t.foldPair(sums, sums, spare, 0)
		if active {
			t.halveWidened(sums, result, spare, 1)
		}
		t.unfoldPair(result, active)
	}
}

// halveWidened is halve that rounds each part where its sum is complete.
func (t *Team) halveWidened(sums, result, spare []byte, bit int) {
	if bit == t.tree.Leaves {
		t.narrow(result, sums)
		return
	}
	peer, kept, given := t.split(len(result), 0, bit)
	keptSums, givenSums := sums[widening*kept.start:widening*kept.end], sums[widening*given.start:widening*given.end]
	t.exchange(peer, givenSums, peer, spare[:len(keptSums)])
	t.applyInOrder(keptSums, keptSums, peer, spare)
	t.halveWidened(keptSums, kept.of(result), spare, 2*bit)
	t.exchange(peer, kept.of(result), peer, given.of(result))
}

// allreduceHalfTree is allreduceTree with 2n bytes on the way up, and n on the way down.
func allreduceHalfTree(t *Team, c *Call) {
	for sums, result := range t.widened(c) {
		top := t.reduceByRoute(inPlaceOn(sums), None)
		if t.rank == top {
			t.narrow(result, sums)
		}
		t.bcastTree(result, top, tree.Binomial, pipelineSize)
	}
}

// allreduceHalfDoubling and allreduceHalfLeaders are Allreduce's on 2n bytes.
func allreduceHalfDoubling(t *Team, c *Call) { t.doublingWidened(c, 1) }
func allreduceHalfLeaders(t *Team, c *Call)  { t.doublingWidened(c, t.subtreePerHost) }

func (t *Team) doublingWidened(c *Call, width int) {
	for sums, result := range t.widened(c) {
		t.doubling(inPlaceOn(sums), width)
		t.narrow(result, sums)
	}
}

// widened yields each chunk of this rank's operand as float32, with the place of its result. Scratch memory lasts a chunk.
func (t *Team) widened(c *Call) iter.Seq2[[]byte, []byte] {
	return func(yield func(sums, result []byte) bool) {
		mark := t.scratchMark()
		for s := range spans(len(c.Send), chunkSize/widening) {
			sums := t.scratch(widening * s.size())
			if t.widen(sums, s.of(c.Send), nil); !yield(sums, s.of(c.Recv)) {
				return
			}
			t.releaseScratch(mark)
		}
	}
}

func inPlaceOn(sums []byte) *Call { return &Call{Unit: 4, Send: sums, Recv: sums} }
