// Package grid is the arithmetic of ranks on a Cartesian grid, in row-major order: the last coordinate varies fastest.
package grid

import "slices"

// A Grid says how many ranks lie along each dimension, and which dimensions wrap round.
type Grid struct {
	Dims     []int
	Periodic []bool
}

// stride is how far apart the ranks of neighbours in a dimension are.
func (g Grid) stride(dim int) int {
	stride := 1
	for _, size := range g.Dims[dim+1:] {
		stride *= size
	}
	return stride
}

// Coords returns where a rank lies.
func (g Grid) Coords(rank int) []int {
	coords := make([]int, len(g.Dims))
	for dim, size := range slices.Backward(g.Dims) {
		coords[dim], rank = rank%size, rank/size
	}
	return coords
}

// RankAt returns the rank at these coordinates, unless one is beyond an edge that does not wrap.
func (g Grid) RankAt(coords []int) (rank int, inside bool) {
	for dim, size := range g.Dims {
		coord, inside := g.wrap(dim, coords[dim])
		if !inside {
			return 0, false
		}
		rank = rank*size + coord
	}
	return rank, true
}

// Shift returns the ranks so many steps behind and ahead of one along a dimension. none stands for one beyond an edge.
func (g Grid) Shift(rank, dim, steps, none int) (behind, ahead int) {
	size, stride := g.Dims[dim], g.stride(dim)
	if g.Periodic[dim] {
		steps %= size // or the sums below could overflow, and wrap to the wrong rank
	}
	here := rank / stride % size
	at := func(coord int) int {
		if coord, inside := g.wrap(dim, coord); inside {
			return rank + (coord-here)*stride
		}
		return none
	}
	return at(here - steps), at(here + steps)
}

func (g Grid) wrap(dim, coord int) (wrapped int, inside bool) {
	size := g.Dims[dim]
	if g.Periodic[dim] {
		return (coord%size + size) % size, true
	}
	return coord, 0 <= coord && coord < size
}

// Sub returns the grid through a rank that has only the dimensions to keep, and its ranks in their order.
func (g Grid) Sub(rank int, keep []bool) (sub Grid, ranks []int) {
	// The members start from this rank, and spread along each kept dimension in turn.
	ranks, here := []int{rank}, g.Coords(rank)
	for dim, size := range g.Dims {
		if !keep[dim] {
			continue
		}
		sub.Dims, sub.Periodic = append(sub.Dims, size), append(sub.Periodic, g.Periodic[dim])
		spread, stride := make([]int, 0, len(ranks)*size), g.stride(dim)
		for _, rank := range ranks {
			for coord := range size {
				spread = append(spread, rank+(coord-here[dim])*stride)
			}
		}
		ranks = spread
	}
	return sub, ranks
}
