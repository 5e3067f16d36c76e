package main

// The steps of real programs. Their only computing is to copy and compare, so that the compilers are not what is timed.

import (
	"bytes"
	"slices"

	"github.com/gorun-mpi/gorun/mpi"
)

const neighbours, row, buckets = 6, 16, 8

func (x *bench) prepare() {
	x.pattern = make([]byte, x.n+256)
	for k := range x.pattern {
		x.pattern[k] = byte(k * 7)
	}
	matrix := mpi.Array(x.n/8, row)
	x.edge, x.ghost = matrix.Face(1, 1), matrix.Face(1, row-1)
	x.counts = slices.Repeat([]int{x.n / 8}, x.size)
}

func (x *bench) fill(b []byte, i int) []byte {
	copy(b[:x.n], x.pattern[i&255:])
	return b[:x.n]
}

func (x *bench) filled(b []byte, i int) { check(bytes.Equal(b[:x.n], x.pattern[i&255:][:x.n])) }

func (x *bench) after(steps int) int { return ((x.rank+steps)%x.size + x.size) % x.size }

func (x *bench) dot(c *mpi.Comm, i int) {
	x.mine[0] = float64(i)
	must(mpi.Allreduce(x.ctx, c, x.mine[:], x.sum[:], mpi.Sum))
	check(x.sum[0] == float64(i*x.size))
}

// exchange is a shift round the ring, of data that was just written and is then read.
func (x *bench) exchange(i int) {
	got(mpi.Sendrecv(x.ctx, x.c, x.fill(x.out, i), x.after(1), 5, x.in[:x.n], x.after(-1), 5))
	x.filled(x.in, i)
}

// halo is a solver's step: six faces, then a dot product.
func (x *bench) halo(i int) {
	offsets := [neighbours]int{1, -1, 3, -3, 5, -5}
	for k, offset := range offsets {
		x.reqs[k] = mpi.Irecv(x.c, x.block(x.in, k), x.after(-offset), k)
	}
	for k, offset := range offsets {
		x.reqs[neighbours+k] = mpi.Isend(x.c, x.fill(x.block(x.out, k), i+k), x.after(offset), k)
	}
	must(mpi.WaitAll(x.ctx, x.reqs[:2*neighbours]...))
	for k := range offsets {
		x.filled(x.block(x.in, k), i+k)
	}
	x.dot(x.c, i)
}

// column sends column 1 of a matrix into the neighbour's last column.
func (x *bench) column(i int) {
	m, last := floats(x.out, x.n/8*row), (x.n/8-1)*row
	m[1], m[last+1] = float64(i), float64(i)
	got(mpi.SendrecvBlock(x.ctx, x.c, m, x.edge, x.after(1), 6, x.ghost, x.after(-1), 6))
	check(m[row-1] == float64(i) && m[last+row-1] == float64(i))
}

// transpose is an FFT's transpose.
func (x *bench) transpose(i int) {
	for r := range x.size {
		x.fill(x.block(x.out, r), i+x.rank+2*r)
	}
	must(mpi.Alltoall(x.ctx, x.c, x.out[:x.n*x.size], x.in[:x.n*x.size]))
	for r := range x.size {
		x.filled(x.block(x.in, r), i+r+2*x.rank)
	}
}

// farm has rank 0 probe for each result, from any worker, and answer with a task.
func (x *bench) farm(i int) {
	if x.rank != 0 {
		must(mpi.Send(x.ctx, x.c, x.fill(x.out, i+x.rank), 0, i))
		got(mpi.Recv(x.ctx, x.c, x.in[:x.n], 0, i))
		x.filled(x.in, i+x.rank)
		return
	}
	for range x.size - 1 {
		status, err := x.c.Probe(x.ctx, mpi.AnySource, i)
		must(err)
		got(mpi.Recv(x.ctx, x.c, x.in[:x.n], status.Source, i))
		must(mpi.Send(x.ctx, x.c, x.in[:x.n], status.Source, i))
	}
}

// poll is an exchange that is finished by Test in a loop.
func (x *bench) poll(i int) {
	x.fill(x.out, i)
	x.reqs[0] = mpi.Irecv(x.c, x.in[:x.n], x.after(-1), 7)
	x.reqs[1] = mpi.Isend(x.c, x.out[:x.n], x.after(1), 7)
	for _, request := range x.reqs[:2] {
		for done := false; !done; {
			var err error
			_, done, err = request.Test()
			must(err)
		}
	}
	x.filled(x.in, i)
}

// buckets is training's gradients: several Iallreduce at once.
func (x *bench) buckets(i int) {
	m := x.n / 8
	a, b := floats(x.out, m*buckets), floats(x.in, m*buckets)
	for k := range buckets {
		a[k*m], a[k*m+m-1] = float64(i+k), float64(i+k)
		x.reqs[k] = mpi.Iallreduce(x.c, a[k*m:][:m], b[k*m:][:m], mpi.Sum)
	}
	must(mpi.WaitAll(x.ctx, x.reqs[:buckets]...))
	for k := range buckets {
		check(b[k*m] == float64((i+k)*x.size) && b[k*m+m-1] == b[k*m])
	}
}

// pipelined is a pipelined solver's step: a dot product is in flight during an exchange.
func (x *bench) pipelined(i int) {
	x.mine[0] = float64(i)
	request := mpi.Iallreduce(x.c, x.mine[:], x.sum[:], mpi.Sum)
	x.exchange(i)
	got(request.Wait(x.ctx))
	check(x.sum[0] == float64(i*x.size))
}

// shard is sharded training's step: each rank reduces its share, and all gather the shares.
func (x *bench) shard(i int) {
	m := x.n / 8
	a, b := floats(x.out, m*x.size), x.b
	for r := range x.size {
		a[r*m] = float64(i + r)
	}
	must(mpi.ReduceScatter(x.ctx, x.c, a, b, x.counts, mpi.Sum))
	check(b[0] == float64((i+x.rank)*x.size))
	clear(b)
	b[m-1] = float64(i)
	must(mpi.Allgather(x.ctx, x.c, b, a))
	check(a[m-1] == float64(i) && a[len(a)-1] == float64(i))
}

// collect has rank 0 deal work out, and gather it back.
func (x *bench) collect(i int) {
	all := x.out[:x.n*x.size]
	for r := 0; x.rank == 0 && r < x.size; r++ {
		x.fill(x.block(all, r), i+r)
	}
	must(mpi.Scatter(x.ctx, x.c, all, x.in[:x.n], 0))
	x.filled(x.in, i+x.rank)
	must(mpi.Gather(x.ctx, x.c, x.in[:x.n], all, 0))
	for r := 0; x.rank == 0 && r < x.size; r++ {
		x.filled(x.block(all, r), i+r)
	}
}

// split makes a communicator, uses it once and frees it, as a library does.
func (x *bench) split(i int) {
	part, err := x.c.Split(x.ctx, 0, -x.rank)
	must(err)
	x.dot(part, i)
	part.Free()
}

// first is the first message between every pair.
func (x *bench) first(i int) {
	for r := 1; r < x.size; r++ {
		x.reqs[2*r-2] = mpi.Irecv(x.c, x.block(x.in, r), x.after(-r), 8)
		x.reqs[2*r-1] = mpi.Isend(x.c, x.fill(x.block(x.out, r), i+r), x.after(r), 8)
	}
	must(mpi.WaitAll(x.ctx, x.reqs[:2*x.size-2]...))
	for r := 1; r < x.size; r++ {
		x.filled(x.block(x.in, r), i+r)
	}
}
