package main

import (
	"slices"

	"github.com/gorun-mpi/gorun/mpi"
)

// A counters is rank 1's window of int64, on which rank 0 works, and how many steps there have been.
type counters struct {
	window *mpi.Window[int64]
	ones   []int64
	steps  int64
}

func (x *bench) update(int) {
	if c := &x.counters; x.rank == 0 {
		must(c.window.Update(x.ctx, c.ones, 1, 0, mpi.Sum))
		must(c.window.Flush(x.ctx, 1))
	}
	x.counters.steps++
}

// swap needs no flush, since it returns with the old value.
func (x *bench) swap(int) {
	if c := &x.counters; x.rank == 0 {
		old, err := c.window.Swap(x.ctx, c.steps+1, 1, 0)
		must(err)
		check(old == c.steps)
	}
	x.counters.steps++
}

// openCounters returns what checks and frees them.
func (x *bench) openCounters(length int) func() {
	window, err := mpi.NewWindow[int64](x.ctx, x.c, length)
	must(err)
	x.counters = counters{window: window, ones: slices.Repeat([]int64{1}, length)}
	return func() {
		if x.rank == 1 {
			check(slices.Min(window.Local()) == x.counters.steps && slices.Max(window.Local()) == x.counters.steps)
		}
		must(window.Free(x.ctx))
	}
}
