package comm

import (
	"slices"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/rankmap"
)

// members returns a group's ranks of the world.
func members(g *object.Group) []int { return slices.Collect(g.World.From(0)) }

func newGroup(world []int) *object.Group { return object.NewGroup(rankmap.Of(world)) }

func rankIn(g *object.Group, process int) int {
	if rank, found := g.World.Rank(process); found {
		return rank
	}
	return abi.Undefined
}

// GroupSize implements MPI_Group_size.
func GroupSize(g *object.Group) int { return g.World.Len() }

// GroupRank implements MPI_Group_rank.
func GroupRank(g *object.Group) int { return rankIn(g, object.Self.Core.WorldRank(0)) }

// GroupFree implements MPI_Group_free. The empty group stays, since constructors return it.
func GroupFree(g *object.Group) { object.Groups.Remove(g.Handle) }

func checkRank(g *object.Group, rank int) error {
	if rank < 0 || rank >= g.World.Len() {
		return object.Errorf(abi.ErrRank, "there is no rank %d in a group of %d", rank, g.World.Len())
	}
	return nil
}

func checkLength(n int) error {
	if n < 0 {
		return object.Errorf(abi.ErrArg, "n is %d", n)
	}
	return nil
}

// GroupTranslate implements MPI_Group_translate_ranks.
func GroupTranslate(from *object.Group, n int, ranks []int, to *object.Group, results abi.Ints) error {
	for i, rank := range ranks {
		if rank != abi.ProcNull {
			if err := checkRank(from, rank); err != nil {
				return err
			}
			rank = rankIn(to, from.World.At(rank))
		}
		results.Set(i, rank)
	}
	return checkLength(n)
}

// GroupCompare implements MPI_Group_compare.
func GroupCompare(a, b *object.Group) int { return compare(members(a), members(b)) }

// compare sorts its arguments.
func compare(a, b []int) int {
	if slices.Equal(a, b) {
		return abi.Ident
	}
	slices.Sort(a)
	if slices.Sort(b); slices.Equal(a, b) {
		return abi.Similar
	}
	return abi.Unequal
}

// filter returns the members of a that are in b, or those that are not.
func filter(a, b *object.Group, in bool) []int {
	return slices.DeleteFunc(members(a), func(process int) bool { return (rankIn(b, process) != abi.Undefined) != in })
}

// GroupUnion implements MPI_Group_union.
func GroupUnion(a, b *object.Group) *object.Group {
	return newGroup(append(members(a), filter(b, a, false)...))
}

// GroupIntersection implements MPI_Group_intersection.
func GroupIntersection(a, b *object.Group) *object.Group { return newGroup(filter(a, b, true)) }

// GroupDifference implements MPI_Group_difference.
func GroupDifference(a, b *object.Group) *object.Group { return newGroup(filter(a, b, false)) }

// choose returns the group of some ranks of g, in their order, or else that of the others.
func choose(g *object.Group, n int, ranks []int, include bool) (*object.Group, error) {
	if n < 0 || n > g.World.Len() {
		return nil, object.Errorf(abi.ErrArg, "n is %d, and the group has %d ranks", n, g.World.Len())
	}
	named := make([]bool, g.World.Len())
	var world []int
	for _, rank := range ranks {
		if err := checkRank(g, rank); err != nil {
			return nil, err
		}
		if named[rank] {
			return nil, object.Errorf(abi.ErrRank, "rank %d is named more than once", rank)
		}
		if named[rank] = true; include {
			world = append(world, g.World.At(rank))
		}
	}
	for rank, isNamed := range named {
		if !include && !isNamed {
			world = append(world, g.World.At(rank))
		}
	}
	return newGroup(world), nil
}

// GroupInclude implements MPI_Group_incl.
func GroupInclude(g *object.Group, n int, ranks []int) (*object.Group, error) {
	return choose(g, n, ranks, true)
}

// GroupExclude implements MPI_Group_excl.
func GroupExclude(g *object.Group, n int, ranks []int) (*object.Group, error) {
	return choose(g, n, ranks, false)
}

// chooseRanges is choose for n triples of a first rank, a last and a stride.
func chooseRanges(g *object.Group, n int, ranges abi.Ints, include bool) (*object.Group, error) {
	if err := checkLength(n); err != nil {
		return nil, err
	}
	var ranks []int
	for r := range slices.Chunk(ranges.Slice(3*n), 3) {
		first, last, stride := r[0], r[1], r[2]
		if stride == 0 || (last-first)*stride < 0 {
			return nil, object.Errorf(abi.ErrArg, "a stride of %d does not lead from %d to %d", stride, first, last)
		}
		last -= (last - first) % stride
		if checkRank(g, first) != nil || checkRank(g, last) != nil {
			return nil, object.Errorf(abi.ErrArg, "the range from %d to %d is not within a group of %d", first, last, g.World.Len())
		}
		for rank := first; rank != last+stride; rank += stride {
			ranks = append(ranks, rank)
		}
	}
	chosen, err := choose(g, len(ranks), ranks, include)
	if err != nil {
		return nil, object.Errorf(abi.ErrArg, "the ranges name a rank more than once")
	}
	return chosen, nil
}

// GroupIncludeRanges implements MPI_Group_range_incl.
func GroupIncludeRanges(g *object.Group, n int, ranges abi.Ints) (*object.Group, error) {
	return chooseRanges(g, n, ranges, true)
}

// GroupExcludeRanges implements MPI_Group_range_excl.
func GroupExcludeRanges(g *object.Group, n int, ranges abi.Ints) (*object.Group, error) {
	return chooseRanges(g, n, ranges, false)
}
