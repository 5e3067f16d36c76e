package coll

import (
	"math/bits"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/half"
	"github.com/gorun-mpi/gorun/internal/kernel"
)

// These are the primitives of an AllreduceHalf. Its operands and result are halves, and all that lies between is float32.

// widening is how many times as long a value is in float32.
const widening = 2

// SumHalves sets the Op and the format of an AllreduceHalf.
func (c *Call) SumHalves(format half.Format) { c.Op, c.Extra = sumWidened, uint64(format) }

// sumWidened adds float32. Like any Op, it is given its lengths in the call's units, which are halves.
var sumWidened = elem.OpOf(func(dst, a, b []uint16) {
	kernel.Sum(floatsOf(elem.Bytes(dst)), floatsOf(elem.Bytes(a)), floatsOf(elem.Bytes(b)))
})

func floatsOf(b []byte) []float32 { return elem.Slice[float32](b) }

func halvesOf(b []byte) []uint16 { return elem.Slice[uint16](b) }

// widen converts a to float32, and adds b unless that is nil.
func (t *Team) widen(dst, a, b []byte) {
	switch format := half.Format(t.call.Extra); {
	case t.err != nil:
	case t.recording != nil:
		noted := t.note(doWiden)
		noted.dst, noted.a, noted.b = dst, a, b
	case b == nil:
		format.Widen(floatsOf(dst), halvesOf(a))
	default:
		format.Add(floatsOf(dst), halvesOf(a), halvesOf(b))
	}
}

// narrow rounds a result.
func (t *Team) narrow(dst, src []byte) {
	if t.recording != nil {
		noted := t.note(doNarrow)
		noted.dst, noted.a = dst, src
	} else if t.err == nil {
		half.Format(t.call.Extra).Narrow(halvesOf(dst), floatsOf(src))
	}
}

// combineHalves is combine for halves. No float32 leaves the first-level cache.
func (t *Team) combineHalves(dst []byte, operands [][]byte) {
	mark := t.scratchMark()
	block := min(len(dst), combineBlock)
	sums := t.scratch(bits.Len(uint(t.tree.Leaves)) * widening * block)
	for s := range spans(len(dst), block) {
		t.sumSubtree(sums, operands, s, 0, t.tree.Leaves)
		t.narrow(s.of(dst), sums)
	}
	t.releaseScratch(mark)
}

// sumSubtree leaves the value of some leaves at the start of sums, and uses the rest for partial results.
func (t *Team) sumSubtree(sums []byte, operands [][]byte, s span, first, leaves int) {
	n, rank := widening*s.size(), t.tree.FirstRank(first)
	switch t.tree.FirstRank(first+leaves) - rank {
	case 1:
		t.widen(sums[:n], s.of(operands[rank]), nil)
	case 2:
		t.widen(sums[:n], s.of(operands[rank]), s.of(operands[rank+1]))
	default:
		t.sumSubtree(sums, operands, s, first, leaves/2)
		t.sumSubtree(sums[n:], operands, s, first+leaves/2, leaves/2)
		t.apply(sums[:n], sums, sums[n:])
	}
}
