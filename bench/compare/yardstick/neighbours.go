package main

import (
	"slices"

	"github.com/gorun-mpi/gorun/mpi"
)

// fanOut is how many ranks each one sends to. On fewer ranks than that, it sends to all, itself included.
const fanOut = 3

// neighbourhood is what the workloads of this file keep between steps.
type neighbourhood struct {
	graph      *mpi.Graph
	send, recv [][]byte
	out        map[int][]byte
	members    []int // the graph's sources, or the subset's ranks
}

// ahead returns the rank that is some steps round the ring, which may be negative or more than a lap.
func (x *bench) ahead(steps int) int { return ((x.rank+steps)%x.size + x.size) % x.size }

// sparse sends to other ranks in each step, and they find out who has, and how much.
func (x *bench) sparse(i int) {
	degree := min(fanOut, x.size)
	clear(x.near.out)
	for k := range degree {
		x.near.out[x.ahead(i+k)] = stamp(x.block(x.out, k), i+x.rank)
	}
	in, err := mpi.Exchange(x.ctx, x.c, x.near.out)
	must(err)
	check(len(in) == degree)
	for source, block := range in {
		check(len(block) == x.n)
		stamped(block, i+source)
	}
}

// neighbor swaps blocks with the ranks on either side, and sends one to the rank three ahead.
func (x *bench) neighbor(i int) {
	for _, block := range x.near.send {
		stamp(block, i+x.rank)
	}
	must(mpi.NeighborAlltoallv(x.ctx, x.near.graph, x.near.send, x.near.recv))
	for k, source := range x.near.members {
		stamped(x.near.recv[k], i+source)
	}
}

// subset makes a communicator of the even ranks and one of the odd, and uses each once.
func (x *bench) subset(i int) {
	sub, err := x.c.Subset(x.ctx, x.near.members)
	must(err)
	x.mine[0] = float64(i)
	must(mpi.Allreduce(x.ctx, sub, x.mine[:], x.sum[:], mpi.Sum))
	check(x.sum[0] == float64(i*len(x.near.members)) && sub.Rank() == x.rank/2)
	sub.Free()
}

// openNeighbourhood makes what a kind of workload needs, and returns what frees it.
func (x *bench) openNeighbourhood(kind string) func() {
	x.near = neighbourhood{out: map[int][]byte{}}
	switch near := &x.near; kind {
	case "subset":
		for rank := x.rank % 2; rank < x.size; rank += 2 {
			near.members = append(near.members, rank)
		}
	case "neighbor":
		var dests []int
		for _, steps := range [fanOut]int{-1, 1, 3} {
			if k := len(dests); !slices.Contains(dests, x.ahead(steps)) {
				dests, near.send, near.recv = append(dests, x.ahead(steps)), append(near.send, x.block(x.out, k)), append(near.recv, x.block(x.in, k))
			}
		}
		var err error
		near.graph, err = x.c.Graph(x.ctx, dests)
		must(err)
		near.members = near.graph.Sources()
		return near.graph.Free
	}
	return func() {}
}
