package core

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/grid"
)

// Cart is Dup for a grid of all c's ranks, on which they must agree.
func (c *Comm) Cart(ctx context.Context, g grid.Grid) (*Comm, error) {
	return c.Dup(ctx, coll.Signature{Kind: coll.Cart, Extra: hashGrid(g.Dims, g.Periodic)})
}

// SubCart cuts c, which lies on g, into grids of the dimensions to keep, and returns this rank's.
func (c *Comm) SubCart(ctx context.Context, g grid.Grid, keep []bool) (*Comm, grid.Grid, error) {
	sub, ranks := g.Sub(c.rank, keep)
	// The inverted hash tells this call from a Cart with like arguments.
	child, err := c.Partition(ctx, coll.Signature{Kind: coll.Cart, Extra: ^hashGrid(g.Dims, keep)}, ranks)
	return child, sub, err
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
