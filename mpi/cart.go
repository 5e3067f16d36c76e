package mpi

import (
	"context"
	"slices"

	"github.com/gorun-mpi/gorun/internal/grid"
)

// A Cart is a communicator whose ranks lie on a grid, in row-major order: the last coordinate varies fastest.
// Functions such as [Send] take its Comm field. On misuse, a method with no error result gives nil or [Undefined].
type Cart struct {
	*Comm
	grid grid.Grid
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
	dims, err := grid.Fill(dims, c.Size())
	if err != nil {
		return nil, c.misuse("Cart", "%v", err)
	}
	g := grid.Grid{Dims: dims, Periodic: slices.Clone(periodic)}
	comm, err := asComm(c.core().Cart(ctx, g))
	if err != nil {
		return nil, err
	}
	return &Cart{comm, g}, nil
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
	if len(keep) != len(g.grid.Dims) {
		return nil, g.misuse("Sub", "keep %v and the grid's dims %v differ in length", keep, g.grid.Dims)
	}

	inner, sub, err := g.core().SubCart(ctx, g.grid, keep)
	comm, err := asComm(inner, err)
	if err != nil {
		return nil, err
	}
	return &Cart{comm, sub}, nil
}

func (g *Cart) valid() bool { return g != nil && g.Size() > 0 }

// Dims returns the number of ranks along each dimension.
func (g *Cart) Dims() []int {
	if !g.valid() {
		return nil
	}
	return append([]int{}, g.grid.Dims...)
}

// Coords returns where a rank lies.
func (g *Cart) Coords(rank int) []int {
	if !g.valid() || !g.core().Has(rank) {
		return nil
	}
	return g.grid.Coords(rank)
}

// RankAt returns the rank at these coordinates. A periodic dimension wraps; beyond the edge of another lies [ProcNull].
func (g *Cart) RankAt(coords ...int) int {
	if !g.valid() || len(coords) != len(g.grid.Dims) {
		return Undefined
	}
	if rank, inside := g.grid.RankAt(coords); inside {
		return rank
	}
	return ProcNull
}

// Shift returns whom this rank receives from and sends to when all move data by steps along a dimension:
// the ranks that far behind and ahead. A periodic dimension wraps; beyond the edge of another lies [ProcNull].
func (g *Cart) Shift(dim, steps int) (source, dest int) {
	if !g.valid() || dim < 0 || dim >= len(g.grid.Dims) {
		return Undefined, Undefined
	}
	return g.grid.Shift(g.Rank(), dim, steps, ProcNull)
}
