// Package comm implements groups and communicators, and the calls for surviving a death.
package comm

import (
	"context"
	"slices"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/rankmap"
)

// Rank implements MPI_Comm_rank.
func Rank(c *object.Comm) int { return c.Rank() }

// Size implements MPI_Comm_size.
func Size(c *object.Comm) int { return c.Size() }

// Group implements MPI_Comm_group.
func Group(c *object.Comm) *object.Group { return object.GroupOf(c.Local) }

func localRanks(c *object.Comm) []int { return object.WorldRanks(c.Local, 0, c.Size()) }
func peerRanks(c *object.Comm) []int  { return object.WorldRanks(c.Core, c.FirstPeer, c.Peers) }

// Compare implements MPI_Comm_compare.
func Compare(a, b *object.Comm) int {
	switch {
	case a == b:
		return abi.Ident
	case a.IsInter() != b.IsInter():
		return abi.Unequal
	default: // the results rise from Ident to Unequal
		return max(abi.Congruent, compare(localRanks(a), localRanks(b)), compare(peerRanks(a), peerRanks(b)))
	}
}

// Free implements MPI_Comm_free.
func Free(c *object.Comm) error {
	if c == object.World || c == object.Self {
		return object.Errorf(abi.ErrComm, "%s cannot be freed", abi.CommKind.NameOf(c.Handle))
	}
	if err := c.Attributes.DeleteAll(c.Handle); err != nil {
		return err
	}
	c.Release()
	return nil
}

// Disconnect implements MPI_Comm_disconnect.
func Disconnect(c *object.Comm) error {
	if c != object.World && c != object.Self {
		if err := c.Core.Run(context.Background(), &coll.Call{Signature: coll.Signature{Kind: coll.Barrier, Root: coll.None}}); err != nil {
			return err
		}
	}
	return Free(c)
}

// assertions are the hints that a communicator keeps. It needs none of them to be fast.
var assertions = []string{
	"mpi_assert_no_any_tag", "mpi_assert_no_any_source", "mpi_assert_exact_length",
	"mpi_assert_allow_overtaking", "mpi_assert_strict_persistent_collective_ordering",
}

// SetInfo implements MPI_Comm_set_info.
func SetInfo(c *object.Comm, info *object.Info) {
	for _, hint := range info.Hints() {
		if slices.Contains(assertions, hint.Key) && (hint.Value == "true" || hint.Value == "false") {
			c.Info.Set(hint.Key, hint.Value)
		}
	}
}

// GetInfo implements MPI_Comm_get_info.
func GetInfo(c *object.Comm) *object.Info {
	info := object.NewInfo(object.Hint{Key: "mpi_memory_alloc_kinds", Value: "mpi,system"})
	for _, key := range assertions {
		info.Set(key, "false")
	}
	for _, hint := range c.Info.Hints() {
		info.Set(hint.Key, hint.Value)
	}
	return info.Publish()
}

// ranksIn returns a communicator's numbers for some ranks of the world, or an error if it lacks one.
func ranksIn(c *object.Comm, world []int) ([]int, error) {
	members, ranks := rankmap.Of(localRanks(c)), make([]int, len(world))
	for i, process := range world {
		var found bool
		if ranks[i], found = members.Rank(process); !found {
			return nil, object.Errorf(abi.ErrGroup, "the group holds world rank %d, which is not in the communicator", process)
		}
	}
	return ranks, nil
}
