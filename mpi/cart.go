package mpi

import (
	"context"
	"slices"

	"github.com/gorun-mpi/gorun/internal/coll"
)

// A Cart is a communicator whose ranks lie on a grid, in row-major order: the last coordinate varies fastest.
// Functions such as [Send] take its Comm field. On misuse, a method with no error result gives nil or [Undefined].
type Cart struct {
	*Comm
	dims     []int
	periodic []bool
}

// Cart returns a new communicator with c's ranks, in their order, on a grid. The product of dims must be
// c.Size(); entries that are 0 are chosen to make it so, as close to each other as they can be, larger first.
// periodic says which dimensions wrap round: it is as long as dims, or nil if none does. Cart is collective,
// and ranks that differ on the grid get [ErrMismatch].
func (c *Comm) Cart(ctx context.Context, dims []int, periodic []bool) (*Cart, error) {
	if err := c.check(ctx, "Cart"); err != nil {
		return nil, err
	}
	if periodic == nil {
		periodic = make([]bool, len(dims))
	}
	if len(dims) != len(periodic) {
		return nil, c.misuse("Cart", "dims %v and periodic %v differ in length", dims, periodic)
	}
	dims, err := fillDims(dims, c.Size())
	if err != nil {
		return nil, c.misuse("Cart", "%v", err)
	}
	comm, err := asComm(c.core().Dup(ctx, coll.Signature{Kind: coll.Cart, Extra: hashGrid(dims, periodic)}))
	if err != nil {
		return nil, err
	}
	return &Cart{comm, dims, slices.Clone(periodic)}, nil
}

// Sub cuts the grid into smaller ones that have just the dimensions to keep, and returns the one that holds
// this rank: with {false, true}, its row. It is collective, and ranks that differ on keep get [ErrMismatch].
func (g *Cart) Sub(ctx context.Context, keep []bool) (*Cart, error) {
	if g == nil {
		return nil, noComm.misuse("Sub", "the grid is nil")
	}
	if err := g.check(ctx, "Sub"); err != nil {
		return nil, err
	}
	if len(keep) != len(g.dims) {
		return nil, g.misuse("Sub", "keep %v and the grid's dims %v differ in length", keep, g.dims)
	}

	// The members start from this rank, and spread along each kept dimension in turn.
	sub, ranks, here := new(Cart), []int{g.Rank()}, g.Coords(g.Rank())
	for dim, size := range g.dims {
		if !keep[dim] {
			continue
		}
		sub.dims, sub.periodic = append(sub.dims, size), append(sub.periodic, g.periodic[dim])
		spread, stride := make([]int, 0, len(ranks)*size), g.stride(dim)
		for _, rank := range ranks {
			for coord := range size {
				spread = append(spread, rank+(coord-here[dim])*stride)
			}
		}
		ranks = spread
	}

	// The inverted hash tells a Sub from a Cart with like arguments.
	call := coll.Signature{Kind: coll.Cart, Extra: ^hashGrid(g.dims, keep)}
	var err error
	if sub.Comm, err = asComm(g.core().Partition(ctx, call, ranks)); err != nil {
		return nil, err
	}
	return sub, nil
}

func hashGrid(dims []int, flags []bool) (hash uint64) {
	for dim, size := range dims {
		word := uint64(size) << 1
		if flags[dim] {
			word |= 1
		}
		hash = coll.Hash(hash, word)
	}
	return hash
}

func (g *Cart) valid() bool { return g != nil && g.Size() > 0 }

// stride is how far apart the ranks of neighbours in a dimension are.
func (g *Cart) stride(dim int) int {
	stride := 1
	for _, size := range g.dims[dim+1:] {
		stride *= size
	}
	return stride
}

// Dims returns the number of ranks along each dimension.
func (g *Cart) Dims() []int {
	if !g.valid() {
		return nil
	}
	return append([]int{}, g.dims...)
}

// Coords returns where a rank lies.
func (g *Cart) Coords(rank int) []int {
	if !g.valid() || !g.core().Has(rank) {
		return nil
	}
	coords := make([]int, len(g.dims))
	for dim, size := range slices.Backward(g.dims) {
		coords[dim], rank = rank%size, rank/size
	}
	return coords
}

// RankAt returns the rank at these coordinates. A periodic dimension wraps; beyond the edge of another lies [ProcNull].
func (g *Cart) RankAt(coords ...int) int {
	if !g.valid() || len(coords) != len(g.dims) {
		return Undefined
	}
	rank := 0
	for dim, size := range g.dims {
		coord, inside := g.wrap(dim, coords[dim])
		if !inside {
			return ProcNull
		}
		rank = rank*size + coord
	}
	return rank
}

// Shift returns whom this rank receives from and sends to when all move data by steps along a dimension:
// the ranks that far behind and ahead. A periodic dimension wraps; beyond the edge of another lies [ProcNull].
func (g *Cart) Shift(dim, steps int) (source, dest int) {
	if !g.valid() || dim < 0 || dim >= len(g.dims) {
		return Undefined, Undefined
	}
	size, stride := g.dims[dim], g.stride(dim)
	if g.periodic[dim] {
		steps %= size // or the sums below could overflow, and wrap to the wrong rank
	}
	here := g.Rank() / stride % size
	at := func(coord int) int {
		if coord, inside := g.wrap(dim, coord); inside {
			return g.Rank() + (coord-here)*stride
		}
		return ProcNull
	}
	return at(here - steps), at(here + steps)
}

// wrap brings a coordinate onto the grid, if it can.
func (g *Cart) wrap(dim, coord int) (wrapped int, inside bool) {
	size := g.dims[dim]
	if g.periodic[dim] {
		return (coord%size + size) % size, true
	}
	return coord, 0 <= coord && coord < size
}
