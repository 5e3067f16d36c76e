package main

import "github.com/gorun-mpi/gorun/mpi"

func (x *bench) pingpong(i int) {
	for turn := range 2 {
		if x.rank == turn {
			must(mpi.Send(x.ctx, x.c, stamp(x.out[:x.n], i), 1-x.rank, 1))
		} else {
			got(mpi.Recv(x.ctx, x.c, x.in[:x.n], 1-x.rank, 1))
			stamped(x.in[:x.n], i)
		}
	}
}

// stream sends a window of messages, and waits for an empty reply.
func (x *bench) stream(i int) {
	w := x.window()
	for k := range w {
		if x.rank == 0 {
			x.reqs[k] = mpi.Isend(x.c, stamp(x.block(x.out, k), i+k), 1, 2)
		} else {
			x.reqs[k] = mpi.Irecv(x.c, x.block(x.in, k), 0, 2)
		}
	}
	must(mpi.WaitAll(x.ctx, x.reqs[:w]...))
	if x.rank == 0 {
		got(mpi.Recv(x.ctx, x.c, x.in[:0], 1, 3))
		return
	}
	for k := range w {
		stamped(x.block(x.in, k), i+k)
	}
	must(mpi.Send(x.ctx, x.c, x.out[:0], 0, 3))
}

// match posts depth receives, whose messages come in the opposite order.
func (x *bench) match(i int) {
	if x.rank == 0 {
		got(mpi.Recv(x.ctx, x.c, x.in[:0], 1, depth))
		for k := depth - 1; k >= 0; k-- {
			must(mpi.Send(x.ctx, x.c, stamp(x.out[:x.n], i+k), 1, k))
		}
		return
	}
	for k := range depth {
		x.reqs[k] = mpi.Irecv(x.c, x.block(x.in, k), 0, k)
	}
	must(mpi.Send(x.ctx, x.c, x.out[:0], 0, depth))
	must(mpi.WaitAll(x.ctx, x.reqs[:]...))
	for k := range depth {
		stamped(x.block(x.in, k), i+k)
	}
}

func (x *bench) ring(i int) {
	got(mpi.Sendrecv(x.ctx, x.c, stamp(x.out[:x.n], i), (x.rank+1)%x.size, 4, x.in[:x.n], (x.rank+x.size-1)%x.size, 4))
	stamped(x.in[:x.n], i)
}

func (x *bench) barrier(int) { must(x.c.Barrier(x.ctx)) }

func (x *bench) allreduce(i int) {
	last := len(x.a) - 1
	x.a[0], x.a[last] = float64(i), float64(i)
	must(mpi.Allreduce(x.ctx, x.c, x.a, x.b, mpi.Sum))
	check(x.b[0] == float64(i*x.size) && x.b[last] == x.b[0])
}

func (x *bench) bcast(i int) {
	if x.rank == i%x.size {
		stamp(x.in[:x.n], i)
	}
	must(mpi.Bcast(x.ctx, x.c, x.in[:x.n], i%x.size))
	stamped(x.in[:x.n], i)
}

func (x *bench) allgather(i int) {
	must(mpi.Allgather(x.ctx, x.c, stamp(x.out[:x.n], i+x.rank), x.in[:x.n*x.size]))
	for r := range x.size {
		stamped(x.block(x.in, r), i+r)
	}
}

func (x *bench) alltoall(i int) {
	for r := range x.size {
		stamp(x.block(x.out, r), i+x.rank+2*r)
	}
	must(mpi.Alltoall(x.ctx, x.c, x.out[:x.n*x.size], x.in[:x.n*x.size]))
	for r := range x.size {
		stamped(x.block(x.in, r), i+r+2*x.rank)
	}
}

func (x *bench) put(i int) {
	if x.rank == 0 {
		must(x.bytes.Put(x.ctx, stamp(x.out[:x.n], i), 1, 0))
		must(x.bytes.Flush(x.ctx, 1))
	}
}

func (x *bench) fetchadd(int) {
	if x.rank == 0 {
		old, err := x.counter.FetchAdd(x.ctx, 1, 1, 0)
		must(err)
		check(old == x.added)
		x.added++
	}
}

// openWindow makes the window that a kind of workload needs, and returns what checks and frees it.
func (x *bench) openWindow(kind string) func() {
	var err error
	switch kind {
	case "put":
		x.bytes, err = mpi.NewWindow[byte](x.ctx, x.c, x.n)
		must(err)
		return func() {
			if x.rank == 1 {
				stamped(x.bytes.Local(), x.serial-1)
			}
			must(x.bytes.Free(x.ctx))
		}
	case "update":
		return x.openCounters(x.n / 8)
	case "swap":
		return x.openCounters(1)
	case "fetchadd":
		x.counter, err = mpi.NewWindow[int64](x.ctx, x.c, 1)
		must(err)
		x.added = 0
		return func() { must(x.counter.Free(x.ctx)) }
	}
	return func() {}
}
