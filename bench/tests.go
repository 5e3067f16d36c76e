package main

import "slices"

// A test is one kind of operation.
type test struct {
	name   string
	layers []string
	// sizes picks the test's own from those that were asked for.
	sizes   func(asked []int) []int
	prepare func(b *bench, l *layer, size, goroutine int) workload
	// A collective test runs on every rank, and a concurrent one may run in many goroutines.
	collective, concurrent bool
}

var (
	allLayers = []string{"uct", "ucp", "mpi"}
	aboveUCT  = allLayers[1:]
	onlyMPI   = allLayers[2:]
)

var tests = []test{
	{name: "tag", layers: aboveUCT, sizes: slices.Clone[[]int], prepare: tagged, concurrent: true},
	{name: "am", layers: allLayers, sizes: slices.Clone[[]int], prepare: active},
	{name: "put", layers: aboveUCT, sizes: slices.Clone[[]int], prepare: put},
	{name: "get", layers: aboveUCT, sizes: slices.Clone[[]int], prepare: get},
	{name: "fetchadd", layers: aboveUCT, sizes: only(8), prepare: fetchAdd},
	{name: "cswap", layers: aboveUCT, sizes: only(8), prepare: compareAndSwap},
	{name: "barrier", layers: onlyMPI, sizes: only(0), prepare: barrier, collective: true},
	{name: "bcast", layers: onlyMPI, sizes: slices.Clone[[]int], prepare: bcast, collective: true},
	{name: "allreduce", layers: onlyMPI, sizes: wholeFloats, prepare: allreduce, collective: true},
	{name: "allgather", layers: onlyMPI, sizes: slices.Clone[[]int], prepare: allgather, collective: true},
	{name: "alltoall", layers: onlyMPI, sizes: slices.Clone[[]int], prepare: alltoall, collective: true},
}

func only(size int) func([]int) []int { return func([]int) []int { return []int{size} } }

func wholeFloats(asked []int) (sizes []int) {
	for _, size := range asked {
		sizes = append(sizes, (size+7)/8*8)
	}
	return slices.Compact(sizes)
}

// repeated is the workload of an operation that cannot overlap with the next.
func repeated(step func(serial int) error) workload {
	l := loop{step: step, operations: 1}
	return workload{l, l}
}
