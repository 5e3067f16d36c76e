package coll

import "github.com/gorun-mpi/gorun/internal/coll/tree"

// bcastBinomial: log p rounds of n bytes. The vector enters each host once.
func bcastBinomial(t *Team, c *Call) { t.bcastTree(c.Recv, c.Root, tree.Binomial, max(1, len(c.Recv))) }

// bcastPipelined: about n bytes through each rank, or 2n with many, in pieces that follow each other down the tree.
func bcastPipelined(t *Team, c *Call) { t.bcastTree(c.Recv, c.Root, tree.Narrow, pipelineSize) }

// bcastTree sends down a tree of the hosts, and on down a tree within each.
func (t *Team) bcastTree(buffer []byte, root int, shape tree.Shape, piece int) {
	gateway := func(host int) int {
		if host == t.hostOf(root) {
			return root
		}
		return t.hosts[host].At(0)
	}
	host, parent := t.hostOf(t.rank), None
	t.children = t.children[:0]
	if gateway(host) == t.rank {
		parent = t.branch(shape, host, t.hostOf(root), len(t.hosts), gateway)
	}
	top, _ := t.local.Rank(gateway(host))
	if p := t.branch(shape, t.local.me, top, t.local.size(), t.local.At); p != None {
		parent = p
	}
	t.relay(buffer, parent, piece)
}

// bcastWithin sends from the first rank of a group to the rest.
func (t *Team) bcastWithin(g group, buffer []byte) {
	t.children = t.children[:0]
	parent := t.branch(tree.Binomial, g.me, 0, g.size(), g.At)
	t.relay(buffer, parent, max(1, len(buffer)))
}

// branch adds to t.children the ranks below node me, in a tree of n nodes with top as its root. It returns the rank above.
func (t *Team) branch(shape tree.Shape, me, top, n int, rankOf func(int) int) int {
	before := len(t.children)
	var parent int
	parent, t.children = shape(wrap(me-top, n), n, t.children)
	for i := before; i < len(t.children); i++ {
		t.children[i] = rankOf(wrap(t.children[i]+top, n))
	}
	if parent == None {
		return None
	}
	return rankOf(wrap(parent+top, n))
}

// relay receives each piece while the one before it goes out to t.children.
func (t *Team) relay(buffer []byte, parent, piece int) {
	for s := range spans(len(buffer), piece) {
		if parent != None {
			t.recv(parent, s.of(buffer))
		}
		t.waitAll()
		for _, child := range t.children {
			t.isend(child, s.of(buffer))
		}
	}
	t.waitAll()
}
