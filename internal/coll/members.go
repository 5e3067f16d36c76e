package coll

import (
	"slices"

	"github.com/gorun-mpi/gorun/internal/engine"
)

// Members says who is in a team, and where. It never changes, so teams may share one.
type Members struct {
	rank, size int
	endpoint   func(rank int) (*engine.Endpoint, error)
	tree       tree

	// hosts lists each host's ranks, in the order of their lowest. host indexes it by rank.
	hosts [][]int
	host  []int
	// local is this host's ranks, and leaders the lowest rank of each host.
	all, local, leaders group
	// subtreePerHost is how many leaves each host has, if each has one whole subtree of that size, or else 0.
	subtreePerHost int
}

// A group is some ranks of a team, numbered from 0.
type group struct {
	ranks []int
	me    int // -1 if this rank is not among them
}

func (g group) size() int { return len(g.ranks) }

// ahead returns the rank that is some steps round the ring from this one.
func (g group) ahead(steps int) int { return g.ranks[wrap(g.me+steps, len(g.ranks))] }

// wrap is i modulo n, for -n <= i < 2n, without a division.
func wrap(i, n int) int {
	switch {
	case i < 0:
		return i + n
	case i >= n:
		return i - n
	default:
		return i
	}
}

// NewMembers describes a team in which rank r is on the host labelled hostOf[r].
func NewMembers(rank int, hostOf []int, endpoint func(rank int) (*engine.Endpoint, error)) *Members {
	m := &Members{rank: rank, size: len(hostOf), endpoint: endpoint, tree: newTree(len(hostOf))}
	index := map[int]int{}
	for r, label := range hostOf {
		h, seen := index[label]
		if !seen {
			h = len(m.hosts)
			index[label] = h
			m.hosts = append(m.hosts, nil)
			m.leaders.ranks = append(m.leaders.ranks, r)
		}
		m.hosts[h] = append(m.hosts[h], r)
		m.host = append(m.host, h)
		m.all.ranks = append(m.all.ranks, r)
	}
	m.local.ranks = m.hosts[m.host[rank]]
	for _, g := range []*group{&m.all, &m.local, &m.leaders} {
		g.me = slices.Index(g.ranks, rank)
	}
	m.subtreePerHost = m.findSubtreePerHost()
	return m
}

// clustered reports that the team spans hosts, and some host has several of its ranks.
func (m *Members) clustered() bool { return len(m.hosts) > 1 && len(m.hosts) < m.size }

func (m *Members) findSubtreePerHost() int {
	if m.tree.leaves%len(m.hosts) != 0 {
		return 0
	}
	each := m.tree.leaves / len(m.hosts)
	for r, h := range m.host {
		if m.tree.leafOf(r)/each != h {
			return 0
		}
	}
	return each
}
