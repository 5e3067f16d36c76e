package tree

import "slices"

// A Route is one rank's part in a reduction.
type Route struct {
	Root int
	// Top evaluates the whole tree, and passes that on if it is not the root.
	Top int
	// Sources send this rank the operands that it combines with its own, in order. It sends the result to Target, or to None.
	Sources []int
	Target  int
}

// A node is a subtree, and the hosts on which it costs the least to have its value.
type node struct {
	first     int // its lowest rank
	low, high *node
	hosts     []int
}

// A planner works out one rank's route.
type planner struct {
	Reduction
	rank             int
	hostOf, leaderOf func(int) int
	route            Route
}

// Route plans a rank's part in a reduction to root, or if that is None to wherever is cheapest, so that the fewest
// messages cross the network. hostOf numbers a rank's host, and leaderOf returns a host's lowest rank.
//
// It is Fitch's method: it finds each node's cheapest hosts from the leaves up, and picks among them from the top down.
func (t Reduction) Route(rank, root int, hostOf, leaderOf func(int) int) *Route {
	p := &planner{t, rank, hostOf, leaderOf, Route{Root: root, Target: None}}
	r := &p.route
	if r.Top = p.assign(p.subtreeOver(0, t.Leaves), root); rank == r.Top && root != r.Top {
		r.Target = root
	}
	return r
}

// subtreeOver returns the subtree over some leaves.
func (p *planner) subtreeOver(first, leaves int) *node {
	if leaves > 1 {
		return join(p.subtreeOver(first, leaves/2), p.subtreeOver(first+leaves/2, leaves/2))
	}
	single := func(rank int) *node { return &node{first: rank, hosts: []int{p.hostOf(rank)}} }
	rank := p.FirstRank(first)
	if first < p.Pairs {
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

// assign returns the rank that evaluates n, given the one that wants its value, or None. It notes this rank's part in the route.
func (p *planner) assign(n *node, consumer int) int {
	if n.low == nil {
		return n.first
	}
	host := n.hosts[0]
	if consumer != None && slices.Contains(n.hosts, p.hostOf(consumer)) {
		host = p.hostOf(consumer)
	} else {
		consumer = p.leaderOf(host)
	}
	receiver, sender := p.assign(n.low, consumer), p.assign(n.high, consumer)
	if p.hostOf(receiver) != host || sender == consumer {
		receiver, sender = sender, receiver
	}
	switch p.rank {
	case receiver:
		p.route.Sources = append(p.route.Sources, sender)
	case sender:
		p.route.Target = receiver
	}
	return receiver
}
