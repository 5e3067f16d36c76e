package core

import (
	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/rankmap"
)

// These stand in for a rank or a tag.
const (
	AnySource = -1
	AnyTag    = -1
	ProcNull  = -2
	Undefined = -3
)

// A group is who is in a communicator. It never changes, so copies share its memory.
type group struct {
	rank int
	ids  rankmap.Map
	// table is the runtime's, as it was when the group was made, so it is read without a lock.
	table   []*process
	members *coll.Members
}

// newGroup takes the indices of processes, among which is this one.
func (rt *Runtime) newGroup(ids rankmap.Map) group {
	g := group{ids: ids, table: rt.processes.all()}
	g.rank = g.rankOf(rt.self)
	hostOf := func(rank int) int { return g.process(rank).Host }
	g.members = coll.NewMembers(g.rank, ids.Len(), hostOf, func(rank int) (*engine.Endpoint, error) { return rt.connect(g.process(rank)) })
	if rt.processes.anyUntyped.Load() {
		untyped := len(g.ranksWhere(func(rank int) bool { return g.process(rank).untyped }))
		g.members.Untyped, g.members.AllUntyped = untyped > 0, untyped == ids.Len()
	}
	return g
}

// subgroup returns the group of these ranks of c, among which is this one.
func (c *Comm) subgroup(ranks []int) group {
	ids := make([]int, len(ranks))
	for i, rank := range ranks {
		ids[i] = c.ids.At(rank)
	}
	return c.rt.newGroup(rankmap.Of(ids))
}

func (g *group) process(rank int) *process { return g.table[g.ids.At(rank)] }

func (g *group) rankOf(p *process) int {
	if rank, found := g.ids.Rank(p.index); found {
		return rank
	}
	return Undefined
}

func (g *group) rankOfEndpoint(ep *engine.Endpoint) int {
	for rank := range g.ids.Len() {
		if ep != nil && g.process(rank).endpoint.Load() == ep {
			return rank
		}
	}
	return Undefined
}

func (g *group) ranksWhere(wanted func(rank int) bool) (ranks []int) {
	for rank := range g.ids.Len() {
		if wanted(rank) {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

func (g *group) ranksOnHost(host int) []int {
	return g.ranksWhere(func(rank int) bool { return g.process(rank).Host == host })
}
