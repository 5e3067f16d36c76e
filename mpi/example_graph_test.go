package mpi_test

import (
	"context"
	"fmt"

	"github.com/gorun-mpi/gorun/mpi"
)

// Each rank sends its keys to their owners, which do not know who has any for them.
func ExampleExchange() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		out := map[int][]int{}
		for _, key := range []int{3, 14, 15} {
			owner := key % world.Size()
			out[owner] = append(out[owner], key)
		}
		in, err := mpi.Exchange(ctx, world, out)
		fmt.Println(in)
		return err
	})
	// Output: map[0:[3 14 15]]
}

// Each rank names the next in a ring once, and then sends to it in every step.
func ExampleComm_Graph() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		g, err := world.Graph(ctx, []int{(world.Rank() + 1) % world.Size()})
		if err != nil {
			return err
		}
		defer g.Free()
		recv := make([][]int, len(g.Sources())) // the first step allocates its entries, and the second reuses them
		for step := range 2 {
			if err := mpi.NeighborAlltoallv(ctx, g, [][]int{{step, 10 * step}}, recv); err != nil {
				return err
			}
			fmt.Println(recv, "from", g.Sources())
		}
		return nil
	})
	// Output:
	// [[0 0]] from [0]
	// [[1 10]] from [0]
}

// The even ranks make a communicator while the odd ones do something else.
func ExampleComm_Subset() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		if world.Rank()%2 != 0 {
			return nil
		}
		var ranks []int
		for rank := 0; rank < world.Size(); rank += 2 {
			ranks = append(ranks, rank)
		}
		even, err := world.Subset(ctx, ranks)
		if err != nil {
			return err
		}
		defer even.Free()
		fmt.Println("rank", even.Rank(), "of", even.Size())
		return even.Barrier(ctx)
	})
	// Output: rank 0 of 1
}
