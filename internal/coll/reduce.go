package coll

import "github.com/gorun-mpi/gorun/internal/coll/tree"

// reduceBinomial: log p rounds of n bytes, in pieces that follow each other up the tree.
func reduceBinomial(t *Team, c *Call) {
	piece := min(len(c.Send), wholeUnits(pipelineSize, c.Unit))
	acc, spare := t.scratch(piece), t.scratch(piece)
	for s := range spans(len(c.Send), piece) {
		into := acc[:s.size()]
		if t.rank == c.Root {
			into = s.of(c.Recv)
		}
		if operand, active := t.foldPair(s.of(c.Send), into, spare[:s.size()], c.Root); active {
			if operand, active = t.reduceSubtrees(operand, into, spare[:s.size()], c.Root, t.tree.Leaves); active {
				t.move(into, operand)
			}
		}
	}
}

// reduceSubtrees combines subtrees of width leaves. It returns the value on the one rank of each that is still active.
func (t *Team) reduceSubtrees(operand, acc, spare []byte, root, width int) (value []byte, active bool) {
	leaf, rootLeaf := t.tree.LeafOf(t.rank), t.tree.LeafOf(root)
	for bit := 1; bit < width; bit *= 2 {
		peer := t.tree.Representative(leaf^bit, root)
		if (leaf^rootLeaf)&bit != 0 {
			t.send(peer, operand)
			return nil, false
		}
		t.recv(peer, spare)
		t.applyInOrder(acc, operand, peer, spare)
		operand = acc
	}
	return operand, true
}

// reduceRouted is reduceBinomial for any placement. Each node of the tree is evaluated
// by a rank that holds one of its operands, chosen so that the fewest messages cross the network.
func reduceRouted(t *Team, c *Call) { t.reduceByRoute(c, c.Root) }

// allreduceTree: 2·log p rounds of n bytes. On the way up it crosses the network as few
// times as the tree allows, and on the way down once to each host, however the ranks are placed.
func allreduceTree(t *Team, c *Call) {
	top := t.reduceByRoute(c, None)
	t.bcastTree(c.Recv, top, tree.Binomial, pipelineSize)
}

// reduceByRoute leaves the result on root, or if that is None wherever is cheapest. It returns that rank.
func (t *Team) reduceByRoute(c *Call, root int) int {
	r := t.route
	if r == nil || r.Root != root {
		r = t.tree.Route(t.rank, root, t.hostOf, t.leaders.At)
		t.route = r
	}
	if root == None {
		root = r.Top
	}
	piece := min(len(c.Send), wholeUnits(pipelineSize, c.Unit))
	acc, buffer := t.scratch(piece), t.scratch(piece)
	for s := range spans(len(c.Send), piece) {
		operand, into, spare := s.of(c.Send), acc[:s.size()], buffer[:s.size()]
		if t.rank == root {
			into = s.of(c.Recv)
		}
		for _, source := range r.Sources {
			t.recv(source, spare)
			t.applyInOrder(into, operand, source, spare)
			operand = into
		}
		if r.Target != None {
			t.send(r.Target, operand)
		}
		if t.rank == root && root == r.Top {
			t.move(into, operand)
		} else if t.rank == root {
			t.recv(r.Top, into)
		}
	}
	return root
}
