package main

// Buffers that are not contiguous, and Issend. ../peer/blocks.h does the same work with derived datatypes.

import (
	"math"
	"slices"

	"github.com/gorun-mpi/gorun/mpi"
)

// openBlocks plans the workload if it is one of this file's, and returns what ends it.
func (x *bench) openBlocks(name string) (end func()) {
	end = func() {}
	switch name {
	case "vector":
		x.plannedStep = x.vector()
	case "subarray":
		x.plannedStep = x.subarray()
	case "pick":
		x.plannedStep = x.pick()
	case "ghosts":
		x.plannedStep, end = x.ghosts()
	}
	return end
}

func (x *bench) planned(i int) { x.plannedStep(i) }

// A shift sends a block of out round the ring, into the same block of in. Both are matrices of n/8 rows.
type shift struct {
	*bench
	block       mpi.Block
	first, last int // the offsets of its first element and of its last
	from, into  []float64
}

func (x *bench) newShift(block mpi.Block, first, last int) shift {
	return shift{x, block, first, last, floats(x.out, x.n/8*row), floats(x.in, x.n/8*row)}
}

// vector shifts a column.
func (x *bench) vector() (step func(int)) {
	rows := x.n / 8
	return x.newShift(mpi.Array(rows, row).Face(1, 1), 1, (rows-1)*row+1).started
}

// subarray shifts half of each of the first rows, by a blocking send.
func (x *bench) subarray() (step func(int)) {
	const from, width = 4, row / 2
	rows := max(1, x.n/8/width)
	return x.newShift(mpi.Array(x.n/8, row).Slice(0, 0, rows).Slice(1, from, from+width), from, (rows-1)*row+from+width-1).blocking
}

// pick shifts one element of each row, from a column that no stride foretells.
func (x *bench) pick() (step func(int)) {
	indices := make([]int, x.n/8)
	for k := range indices {
		indices[k] = k*row + int(uint32(k)*2654435761>>28)
	}
	return x.newShift(mpi.Pick(indices...), indices[0], indices[len(indices)-1]).started
}

func (s shift) started(i int) {
	s.begin(i)
	s.reqs[1] = mpi.IsendBlock(s.c, s.from, s.block, s.after(1), 9)
	s.finish(i, 2)
}

func (s shift) blocking(i int) {
	s.begin(i)
	must(mpi.SendBlock(s.ctx, s.c, s.from, s.block, s.after(1), 9))
	s.finish(i, 1)
}

func (s shift) begin(i int) {
	s.from[s.first], s.from[s.last] = float64(i), float64(i)
	s.reqs[0] = mpi.IrecvBlock(s.c, s.into, s.block, s.after(-1), 9)
}

func (s shift) finish(i, requests int) {
	must(mpi.WaitAll(s.ctx, s.reqs[:requests]...))
	check(s.into[s.first] == float64(i) && s.into[s.last] == float64(i))
}

// issend is a shift round the ring by synchronous sends.
func (x *bench) issend(i int) {
	x.reqs[0] = mpi.Irecv(x.c, x.in[:x.n], x.after(-1), 10)
	x.reqs[1] = mpi.Issend(x.c, stamp(x.out[:x.n], i), x.after(1), 10)
	must(mpi.WaitAll(x.ctx, x.reqs[:2]...))
	stamped(x.in[:x.n], i)
}

// ghosts fills one layer of ghost cells round a cube, whose face has n bytes, from 26 neighbours on a grid that wraps.
// The first exchange checks every cell. Each step changes the cube's corners, and checks one cell from each neighbour.
func (x *bench) ghosts() (step func(int), end func()) {
	side := int(math.Sqrt(float64(x.n / 8)))
	edge := side + 2
	grid, err := x.c.Cart(x.ctx, []int{0, 0, 0}, []bool{true, true, true})
	must(err)
	halo, err := mpi.NewHalo[float64](x.ctx, grid, []int{edge, edge, edge}, 1)
	must(err)
	cube, here := make([]float64, edge*edge*edge), grid.Coords(x.rank)
	// origin returns the rank that a cell's value comes from, and its offset there.
	origin := func(cell int) (rank, offset int) {
		coords := slices.Clone(here)
		for dim, stride := range []int{edge * edge, edge, 1} {
			at := cell/stride%edge - 1 + side
			coords[dim], offset = coords[dim]+at/side-1, offset+(at%side+1)*stride
		}
		return grid.RankAt(coords...), offset
	}
	for cell := range cube {
		cube[cell] = float64(cell*x.size + x.rank)
	}
	got(halo.Start(cube).Wait(x.ctx))
	for cell, value := range cube {
		rank, offset := origin(cell)
		check(value == float64(offset*x.size+rank))
	}

	var corners [8]int
	for k := range corners {
		corners[k] = ((1+k/4*(side-1))*edge+1+k/2%2*(side-1))*edge + 1 + k%2*(side-1)
	}
	var probes, sources [27]int
	for k, begin := 0, [3]int{0, 1, side + 1}; k < len(probes); k++ {
		probes[k] = (begin[k/9]*edge+begin[k/3%3])*edge + begin[k%3]
		sources[k], _ = origin(probes[k])
	}
	step = func(i int) {
		for _, cell := range corners {
			cube[cell] = float64(i + x.rank)
		}
		got(halo.Start(cube).Wait(x.ctx))
		for k, cell := range probes {
			check(cube[cell] == float64(i+sources[k]))
		}
	}
	return step, func() { halo.Free(); grid.Free() }
}
