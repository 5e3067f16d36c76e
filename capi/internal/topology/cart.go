package topology

import (
	"cmp"
	"context"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/grid"
)

// DimsCreate implements MPI_Dims_create.
func DimsCreate(nodes, count int, dims abi.Ints) error {
	if nodes < 1 || count < 0 {
		return object.Errorf(abi.ErrArg, "%d ranks cannot lie on %d dimensions", nodes, count)
	}
	filled, err := grid.Fill(dims.Slice(count), nodes)
	if err != nil {
		return object.Errorf(abi.ErrDims, "%w", err)
	}
	dims.Fill(filled)
	return nil
}

func flagsOf(numbers []int) []bool {
	flags := make([]bool, len(numbers))
	for i, n := range numbers {
		flags[i] = n != 0
	}
	return flags
}

// nodesOf returns how many ranks a grid holds, or some number beyond c's size.
func nodesOf(c *object.Comm, count int, dims []int) (nodes int, err error) {
	if count < 0 {
		return 0, object.Errorf(abi.ErrDims, "there cannot be %d dimensions", count)
	}
	nodes = 1
	for _, size := range dims {
		if size < 0 {
			return 0, object.Errorf(abi.ErrDims, "dims %v has a negative entry", dims)
		}
		nodes = min(nodes*size, c.Size()+1)
	}
	return nodes, nil
}

// CartMap implements MPI_Cart_map.
func CartMap(c *object.Comm, count int, dims, _ []int) (int, error) {
	nodes, err := nodesOf(c, count, dims)
	if err != nil {
		return abi.Undefined, err
	}
	return rankAmong(c, nodes)
}

// CartCreate implements MPI_Cart_create.
func CartCreate(c *object.Comm, count int, dims, periods []int, _ bool) (*object.Comm, error) {
	_, err := CartMap(c, count, dims, periods)
	if err != nil {
		return nil, err
	}
	var inner *core.Comm
	g := grid.Grid{Dims: dims, Periodic: flagsOf(periods)}
	if nodes, _ := nodesOf(c, count, dims); nodes == c.Size() {
		inner, err = c.Core.Cart(context.Background(), g)
	} else {
		inner, err = firstRanks(c, nodes)
	}
	if inner == nil {
		return nil, err
	}
	return publishCart(c, inner, g), nil
}

func publishCart(parent *object.Comm, inner *core.Comm, g grid.Grid) *object.Comm {
	var neighbours []int
	for dim := range g.Dims {
		behind, ahead := g.Shift(inner.Rank(), dim, 1, abi.ProcNull)
		neighbours = append(neighbours, behind, ahead)
	}
	return publish(parent, inner, &object.Topology{Kind: abi.Cart, Sources: neighbours, Dests: neighbours, Grid: g})
}

// CartSub implements MPI_Cart_sub.
func CartSub(c *object.Comm, remain abi.Ints) (*object.Comm, error) {
	t, err := of(c, abi.Cart)
	if err != nil {
		return nil, err
	}
	keep, err := load("remain_dims", remain, len(t.Grid.Dims))
	if err != nil {
		return nil, err
	}
	inner, sub, err := c.Core.SubCart(context.Background(), t.Grid, flagsOf(keep))
	if err != nil {
		return nil, err
	}
	return publishCart(c, inner, sub), nil
}

// CartDimensions implements MPI_Cartdim_get.
func CartDimensions(c *object.Comm) (int, error) {
	t, err := of(c, abi.Cart)
	if err != nil {
		return 0, err
	}
	return len(t.Grid.Dims), nil
}

// gridWithin returns c's grid, if arrays of this length can describe it.
func gridWithin(c *object.Comm, room int) (grid.Grid, error) {
	t, err := of(c, abi.Cart)
	if err != nil {
		return grid.Grid{}, err
	}
	if room < len(t.Grid.Dims) {
		return grid.Grid{}, object.Errorf(abi.ErrArg, "maxdims is %d, but the grid has %d dimensions", room, len(t.Grid.Dims))
	}
	return t.Grid, nil
}

// CartGet implements MPI_Cart_get.
func CartGet(c *object.Comm, room int, dims, periods, coords abi.Ints) error {
	g, err := gridWithin(c, room)
	if err != nil {
		return err
	}
	wraps := make([]int, len(g.Dims))
	for dim, periodic := range g.Periodic {
		if periodic {
			wraps[dim] = 1
		}
	}
	return cmp.Or(store("dims", dims, room, g.Dims), store("periods", periods, room, wraps), store("coords", coords, room, g.Coords(c.Rank())))
}

// CartCoords implements MPI_Cart_coords.
func CartCoords(c *object.Comm, rank, room int, coords abi.Ints) error {
	g, err := gridWithin(c, room)
	if err = cmp.Or(err, checkRanks(c.Size(), rank)); err != nil {
		return err
	}
	return store("coords", coords, room, g.Coords(rank))
}

// CartRank implements MPI_Cart_rank.
func CartRank(c *object.Comm, array abi.Ints) (int, error) {
	t, err := of(c, abi.Cart)
	if err != nil {
		return 0, err
	}
	coords, err := load("coords", array, len(t.Grid.Dims))
	if err != nil {
		return 0, err
	}
	rank, inside := t.Grid.RankAt(coords)
	if !inside {
		return 0, object.Errorf(abi.ErrArg, "the coordinates %v are outside the grid %v", coords, t.Grid.Dims)
	}
	return rank, nil
}

// CartShift implements MPI_Cart_shift.
func CartShift(c *object.Comm, dim, steps int) (source, dest int, err error) {
	t, err := of(c, abi.Cart)
	if err != nil {
		return 0, 0, err
	}
	if dim < 0 || dim >= len(t.Grid.Dims) {
		return 0, 0, object.Errorf(abi.ErrArg, "there is no direction %d in a grid of %d dimensions", dim, len(t.Grid.Dims))
	}
	source, dest = t.Grid.Shift(c.Rank(), dim, steps, abi.ProcNull)
	return source, dest, nil
}
