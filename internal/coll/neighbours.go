package coll

import "slices"

// Neighbours are one rank's edges in a team that is a graph. The blocks of a NeighborAlltoallv follow their order.
type Neighbours struct {
	// A negative rank gets nothing, and sends nothing. Neither list changes.
	Dests, Sources []int
	// ownDest and ownSource are this rank's places in those, or -1 if no block is simply copied.
	ownDest, ownSource int
	// onlyDests and onlySources are the neighbours with no edge back.
	onlyDests, onlySources []int
	calls                  int // whoever has the team's turn counts them
}

// NewNeighbours keeps its arguments, and sorts sources.
func NewNeighbours(rank int, dests, sources []int) *Neighbours {
	slices.Sort(sources)
	n := NewRepeatingNeighbours(dests, sources)
	n.ownDest, n.ownSource = slices.Index(dests, rank), slices.Index(sources, rank)
	return n
}

// NewRepeatingNeighbours is for edges that may repeat, and keeps their order. The blocks for
// a rank match those from this one in turn, as messages do, and so do this rank's own.
func NewRepeatingNeighbours(dests, sources []int) *Neighbours {
	return &Neighbours{
		Dests: dests, Sources: sources, ownDest: -1, ownSource: -1,
		onlyDests: ranksNotIn(dests, sources), onlySources: ranksNotIn(sources, dests),
	}
}

func ranksNotIn(ranks, others []int) []int {
	sorted := slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Clone(ranks), func(rank int) bool {
		_, found := slices.BinarySearch(sorted, rank)
		return found || rank < 0
	})
}

// ownBlockFits is [Team.ownBlockFits] for a call on these neighbours.
func (n *Neighbours) ownBlockFits(u *Uneven) bool {
	return n.ownDest < 0 || u.Send[n.ownDest].Count == u.Recv[n.ownSource].Count
}

// maxNeighbourLead bounds how many calls a rank can run ahead of one that it only sends to, and so what that one must hold.
const maxNeighbourLead = 16

// neighborAlltoallv: one message along each edge. Now and then an empty one goes back along those that lead one way.
func neighborAlltoallv(t *Team, c *Call) {
	u, n := c.Uneven, c.Uneven.Neighbours
	for i, dest := range n.Dests {
		if dest >= 0 && i != n.ownDest {
			t.isendBlock(dest, u.Send[i])
		}
	}
	if n.calls++; n.calls%maxNeighbourLead == 0 {
		for _, source := range n.onlySources {
			t.isend(source, nil)
		}
		for _, dest := range n.onlyDests {
			t.irecv(dest, nil)
		}
		t.thinHistory()
	}
	for i, source := range n.Sources {
		if i == n.ownSource {
			own := u.Send[n.ownDest]
			t.move(t.fitBlock(source, u, i, own.Count), own.Bytes)
		} else if source >= 0 {
			t.recvBlock(source, u, i)
		}
	}
	t.waitAll()
}

// thinHistory keeps the calls that a neighbour may still be in.
func (t *Team) thinHistory() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.history.Thin(NeighborAlltoallv, t.current-min(t.current, maxNeighbourLead))
}
