package coll

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/gorun-mpi/gorun/internal/coll/tree"
)

// The team of an intercommunicator holds both of its groups, one after the other, and data goes only from one to the other.
// The ranks beside a root know neither it nor the length. So a signature lacks those: the ranks
// compare their roots first, and each message says how long the whole is.

// Inter is one rank's part in a call between two groups.
type Inter struct {
	// Local is this rank's group. Its data is for To, and it gets that of From. Each of those is the other group, the root, or empty.
	Local, To, From Ranks
	// Root is the rank of the team that this one takes for the root, in a kind that has one. It is None beside the root.
	Root int
}

// Ranks are some that follow each other in a team.
type Ranks struct{ First, Size int }

func (r Ranks) at(i int) int { return r.First + i }

func (r Ranks) has(rank int) bool { return r.First <= rank && rank < r.First+r.Size }

func (k Kind) hasInterRoot() bool {
	return k == InterBcast || k == InterReduce || k == InterGather || k == InterScatter
}

// compareRoots: log p rounds, in which all learn the lowest and the highest root that any has named.
func (t *Team) compareRoots(c *Call) {
	if !c.Kind.hasInterRoot() {
		return
	}
	in := c.Uneven.Inter
	lowest, highest := math.MaxInt32, None
	if in.Root != None {
		lowest, highest = in.Root, in.Root
	}
	mine, theirs, order := t.scratch(8), t.scratch(8), binary.LittleEndian
	for steps := 1; steps < t.size; steps *= 2 {
		order.PutUint32(mine, uint32(lowest))
		order.PutUint32(mine[4:], uint32(highest))
		t.exchange(t.all.ahead(steps), mine, t.all.ahead(-steps), theirs)
		lowest, highest = min(lowest, int(order.Uint32(theirs))), max(highest, int(int32(order.Uint32(theirs[4:]))))
	}
	switch {
	case t.err != nil || highest == None:
	case lowest != highest:
		t.err = t.mismatch(fmt.Sprintf("in %v, some take rank %d for the root, and some rank %d", c.Kind, lowest, highest))
	case in.Root == None && (lowest == t.rank || !in.Local.has(lowest)):
		t.err = t.mismatch(fmt.Sprintf("in %v, others take rank %d for the root, but rank %d takes no part", c.Kind, lowest, t.rank))
	}
}

// interLinear serves the kinds that have blocks: one message for each rank of To, and one from each of From.
func interLinear(t *Team, c *Call) {
	t.compareRoots(c)
	u := c.Uneven
	for i := range u.Recv {
		t.recvBlock(u.Inter.From.at(i), u, i)
	}
	for steps := range u.Send {
		i := (t.rank + steps) % len(u.Send) // so that all do not begin with the same rank
		t.isendBlock(u.Inter.To.at(i), u.Send[i])
	}
	t.waitAll()
}

// interBcast: the root sends its Send to the first rank of the other group, and log p rounds of n bytes follow there.
func interBcast(t *Team, c *Call) {
	t.compareRoots(c)
	in := c.Uneven.Inter
	for s := range spans(c.expectVector(), pipelineSize) {
		if in.To.Size > 0 {
			t.isendPiece(in.To.First, s.of(c.Send))
			t.waitAll()
		} else if in.From.Size > 0 {
			t.bcastFrom(in, s.of(c.Recv))
		}
	}
}

// interReduce serves every reduction: log p rounds of n bytes to the first rank of a group, which sends the result across.
// Unless that is for a root, log p more rounds spread it.
func interReduce(t *Team, c *Call) {
	t.compareRoots(c)
	in, total := c.Uneven.Inter, c.expectVector()
	piece := min(total, wholeUnits(pipelineSize, c.Unit))
	acc, buffer := t.scratch(piece), t.scratch(piece)
	var mine span
	if c.Kind == InterReduceScatter {
		for _, count := range c.Counts[:t.rank-in.Local.First] {
			mine.start += count * c.Unit
		}
		mine.end = mine.start + len(c.Recv)
	}
	for s := range spans(total, piece) {
		spare := buffer[:s.size()]
		if in.To.Size > 0 {
			parent, value := t.reduceSubtreeOf(in, s.of(c.Send), acc[:s.size()], spare)
			t.isendPiece(parent, value)
		}
		switch {
		case in.From.Size == 0:
		case c.Kind == InterReduce:
			t.recvPiece(in.From.First, s.of(c.Recv))
		case c.Kind == InterAllreduce:
			t.bcastFrom(in, s.of(c.Recv))
		default:
			t.bcastFrom(in, spare)
			if start, end := max(s.start, mine.start), min(s.end, mine.end); start < end {
				t.copy(c.Recv[start-mine.start:], spare[start-s.start:end-s.start])
			}
		}
		t.waitAll()
	}
}

// reduceSubtreeOf combines the operands below this rank in its group's tree. It returns their value, and the rank that wants it.
func (t *Team) reduceSubtreeOf(in *Inter, operand, acc, spare []byte) (parent int, value []byte) {
	shape, me := tree.Over(in.Local.Size), t.rank-in.Local.First
	leaf, peer := shape.LeafOf(me), shape.Partner(me)
	for bit := 1; ; bit *= 2 {
		switch {
		case peer == None:
		case peer < me:
			return in.Local.at(peer), operand
		default:
			t.recvPiece(in.Local.at(peer), spare)
			t.apply(acc, operand, spare)
			operand = acc
		}
		if bit == shape.Leaves {
			return in.To.First, operand
		}
		peer = shape.FirstRank(leaf ^ bit)
	}
}

// bcastFrom passes a piece from the first rank of From down a tree of this rank's group.
func (t *Team) bcastFrom(in *Inter, piece []byte) {
	t.children = t.children[:0]
	parent := t.branch(tree.Binomial, t.rank-in.Local.First, 0, in.Local.Size, in.Local.at)
	if parent == None {
		parent = in.From.First
	}
	t.recvPiece(parent, piece)
	for _, child := range t.children {
		t.isendPiece(child, piece)
	}
	t.waitAll()
}

// expectVector returns the length of a broadcast or a reduction. It makes that the count of the call's one block, to which each piece is held.
func (c *Call) expectVector() int {
	total := max(len(c.Send), len(c.Recv))
	c.Uneven.Recv = append(c.Uneven.Recv[:0], Block{Count: total})
	return total
}

func (t *Team) isendPiece(to int, piece []byte) {
	t.isendBlock(to, Block{piece, t.call.Uneven.Recv[0].Count})
}

func (t *Team) recvPiece(from int, piece []byte) {
	t.irecvBlock(from, piece, 0)
	t.waitAll()
}
