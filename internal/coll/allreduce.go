package coll

// allreduceDoubling: log p rounds of n bytes.
func allreduceDoubling(t *Team, c *Call) { t.doubling(c, 1) }

// allreduceLeaders: log h rounds of n bytes across the network, for h hosts that each hold one subtree.
func allreduceLeaders(t *Team, c *Call) { t.doubling(c, t.subtreePerHost) }

// doubling gathers each subtree of width leaves on its first rank. Those ranks swap, and pass the result back down.
func (t *Team) doubling(c *Call, width int) {
	piece := min(len(c.Send), wholeUnits(chunkSize, c.Unit))
	buffer := t.scratch(piece)
	leaf := t.tree.LeafOf(t.rank)
	for s := range spans(len(c.Send), piece) {
		result, spare := s.of(c.Recv), buffer[:s.size()]
		operand, represents := t.foldPair(s.of(c.Send), result, spare, 0)
		active := represents
		if active {
			operand, active = t.reduceSubtrees(operand, result, spare, 0, width)
		}
		if active {
			for bit := width; bit < t.tree.Leaves; bit *= 2 {
				peer := t.tree.FirstRank(leaf ^ bit)
				t.exchange(peer, operand, peer, spare)
				t.applyInOrder(result, operand, peer, spare)
				operand = result
			}
			t.move(result, operand)
		}
		if width > 1 {
			t.bcastWithin(t.local, result)
		} else {
			t.unfoldPair(result, represents)
		}
	}
}
