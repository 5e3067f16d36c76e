package coll

import (
	"github.com/gorun-mpi/gorun/internal/coll/tree"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/rankmap"
)

// Members says who is in a team, and where. It never changes, so teams may share one.
type Members struct {
	// Untyped says that some member's calls are, so that all compare bytes and no types. AllUntyped says that every one's are.
	// They are set before the first use.
	Untyped, AllUntyped bool

	rank, size int
	endpoint   func(rank int) (*engine.Endpoint, error)
	tree       tree.Reduction

	// hosts lists each host's ranks, in the order of their lowest. hostIndex indexes it by a rank's label.
	hosts     []rankmap.Map
	hostIndex map[int]int
	labelOf   func(rank int) int
	// local is this host's ranks, and leaders the lowest rank of each host.
	all, local, leaders group
	// subtreePerHost is how many leaves each host has, if each has one whole subtree of that size, or else 0.
	subtreePerHost int
}

// A group is some ranks of a team, numbered from 0.
type group struct {
	*rankmap.Map
	me int // -1 if this rank is not among them
}

func (g group) size() int { return g.Len() }

// ahead returns the rank that is some steps round the ring from this one.
func (g group) ahead(steps int) int { return g.At(wrap(g.me+steps, g.Len())) }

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

// NewMembers describes a team of size ranks, in which rank r is on the host labelled labelOf(r).
func NewMembers(rank, size int, labelOf func(rank int) int, endpoint func(rank int) (*engine.Endpoint, error)) *Members {
	m := &Members{rank: rank, size: size, endpoint: endpoint, tree: tree.Over(size), labelOf: labelOf}
	if !m.onOneHost() {
		m.findHosts()
		return m
	}
	// Libraries make such teams often, so this allocates little.
	m.hosts = []rankmap.Map{rankmap.Range(size)}
	m.all = m.newGroup(&m.hosts[0])
	m.local, m.leaders, m.subtreePerHost = m.all, m.newGroup(&rankZero), m.tree.Leaves
	return m
}

var rankZero = rankmap.Range(1)

func (m *Members) onOneHost() bool {
	for r := 1; r < m.size; r++ {
		if m.labelOf(r) != m.labelOf(0) {
			return false
		}
	}
	return true
}

func (m *Members) findHosts() {
	var hosts [][]int
	var leaders []int
	m.hostIndex = map[int]int{}
	for r := range m.size {
		h, seen := m.hostIndex[m.labelOf(r)]
		if !seen {
			h = len(hosts)
			m.hostIndex[m.labelOf(r)] = h
			hosts, leaders = append(hosts, nil), append(leaders, r)
		}
		hosts[h] = append(hosts[h], r)
	}
	for _, ranks := range hosts {
		m.hosts = append(m.hosts, rankmap.Of(ranks))
	}
	m.all, m.local, m.leaders = m.newGroup(new(rankmap.Range(m.size))), m.newGroup(&m.hosts[m.hostOf(m.rank)]), m.newGroup(new(rankmap.Of(leaders)))
	m.subtreePerHost = m.findSubtreePerHost()
}

func (m *Members) newGroup(ranks *rankmap.Map) group {
	if me, found := ranks.Rank(m.rank); found {
		return group{ranks, me}
	}
	return group{ranks, -1}
}

// hostOf returns a rank's index in hosts.
func (m *Members) hostOf(rank int) int {
	if len(m.hosts) == 1 {
		return 0
	}
	return m.hostIndex[m.labelOf(rank)]
}

// clustered reports that the team spans hosts, and some host has several of its ranks.
func (m *Members) clustered() bool { return len(m.hosts) > 1 && len(m.hosts) < m.size }

func (m *Members) findSubtreePerHost() int {
	if m.tree.Leaves%len(m.hosts) != 0 {
		return 0
	}
	each := m.tree.Leaves / len(m.hosts)
	for r := range m.size {
		if m.tree.LeafOf(r)/each != m.hostOf(r) {
			return 0
		}
	}
	return each
}
