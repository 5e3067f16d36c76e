package object

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/rankmap"
)

// A Group is some processes, in order.
type Group struct {
	Handle abi.Handle
	// World takes its ranks to those of MPI_COMM_WORLD.
	World rankmap.Map
}

// Groups holds the groups.
var Groups = newTable[Group](&abi.GroupKind, abi.ErrGroup)

func init() { Groups.Define(abi.GroupEmpty, &Group{Handle: abi.GroupEmpty}) }

// WorldRanks returns the world's numbers for count ranks of a communicator, from first on.
func WorldRanks(c *core.Comm, first, count int) []int {
	ranks := make([]int, count)
	for i := range ranks {
		ranks[i] = c.WorldRank(first + i)
	}
	return ranks
}

// GroupOf returns a new handle for the group of all a communicator's ranks.
func GroupOf(c *core.Comm) *Group { return NewGroup(rankmap.Of(WorldRanks(c, 0, c.Size()))) }

// NewGroup returns a group with a handle of its own, or MPI_GROUP_EMPTY.
func NewGroup(world rankmap.Map) *Group {
	if world.Len() == 0 {
		return Groups.Lookup(abi.GroupEmpty)
	}
	g := &Group{World: world}
	g.Handle = Groups.Add(g)
	return g
}
