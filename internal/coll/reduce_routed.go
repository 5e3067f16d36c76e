package coll

import "slices"

// reduceRouted is reduceBinomial for any placement. Each node of the tree is evaluated
// by a rank that holds one of its operands, chosen so that the fewest messages cross the network.
func reduceRouted(t *Team, c *Call) { t.reduceByRoute(c, c.Root) }

// allreduceTree: 2·log p rounds of n bytes. On the way up it crosses the network as few
// times as the tree allows, and on the way down once to each host, however the ranks are placed.
func allreduceTree(t *Team, c *Call) {
	top := t.reduceByRoute(c, None)
	t.bcastTree(c.Recv, top, binomialTree, pipelineSize)
}

// A route is one rank's part in a reduction.
type route struct {
	planned bool
	root    int
	// top evaluates the whole tree, and passes that on if it is not the root.
	top int
	// sources send this rank the operands that it combines with its own, in order. It sends the result to target, or to None.
	sources []int
	target  int
}

// reduceByRoute leaves the result on root, or if that is None wherever is cheapest. It returns that rank.
func (t *Team) reduceByRoute(c *Call, root int) int {
	r := &t.route
	if !r.planned || r.root != root {
		*r = t.planRoute(root)
	}
	if root == None {
		root = r.top
	}
	piece := min(len(c.Send), wholeUnits(pipelineSize, c.Unit))
	acc, buffer := t.scratch(piece), t.scratch(piece)
	for s := range spans(len(c.Send), piece) {
		operand, into, spare := s.of(c.Send), acc[:s.size()], buffer[:s.size()]
		if t.rank == root {
			into = s.of(c.Recv)
		}
		for _, source := range r.sources {
			t.recv(source, spare)
			t.applyInOrder(into, operand, source, spare)
			operand = into
		}
		if r.target != None {
			t.send(r.target, operand)
		}
		if t.rank == root && root == r.top {
			move(into, operand)
		} else if t.rank == root {
			t.recv(r.top, into)
		}
	}
	return root
}

// A node is a subtree, and the hosts on which it costs the least to have its value.
type node struct {
	first     int // its lowest rank
	low, high *node
	hosts     []int
}

// planRoute is Fitch's method: it finds each node's cheapest hosts from the leaves up, and picks among them from the top down.
func (m *Members) planRoute(root int) route {
	r := route{planned: true, root: root, target: None}
	r.top = m.assign(m.subtreeOver(0, m.tree.leaves), root, &r)
	if m.rank == r.top && root != r.top {
		r.target = root
	}
	return r
}

// subtreeOver returns the subtree over some leaves.
func (m *Members) subtreeOver(first, leaves int) *node {
	if leaves > 1 {
		return join(m.subtreeOver(first, leaves/2), m.subtreeOver(first+leaves/2, leaves/2))
	}
	single := func(rank int) *node { return &node{first: rank, hosts: []int{m.hostOf(rank)}} }
	rank := m.tree.firstRank(first)
	if first < m.tree.pairs {
		return join(single(rank), single(rank+1))
	}
	return single(rank)
}

func join(low, high *node) *node {
	hosts := slices.DeleteFunc(slices.Clone(low.hosts), func(host int) bool { return !slices.Contains(high.hosts, host) })
	if len(hosts) == 0 {
		hosts = slices.Concat(low.hosts, high.hosts)
	}
	return &node{low.first, low, high, hosts}
}

// assign returns the rank that evaluates n, given the one that wants its value, or None. It notes this rank's part in r.
func (m *Members) assign(n *node, consumer int, r *route) int {
	if n.low == nil {
		return n.first
	}
	host := n.hosts[0]
	if consumer != None && slices.Contains(n.hosts, m.hostOf(consumer)) {
		host = m.hostOf(consumer)
	} else {
		consumer = m.hosts[host].At(0)
	}
	receiver, sender := m.assign(n.low, consumer, r), m.assign(n.high, consumer, r)
	if m.hostOf(receiver) != host || sender == consumer {
		receiver, sender = sender, receiver
	}
	switch m.rank {
	case receiver:
		r.sources = append(r.sources, sender)
	case sender:
		r.target = receiver
	}
	return receiver
}
