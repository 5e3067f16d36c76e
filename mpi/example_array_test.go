package mpi_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/gorun-mpi/gorun/mpi"
)

func ExamplePack() {
	array := []int{
		11, 12, 13, 14,
		21, 22, 23, 24,
		31, 32, 33, 34,
	}
	all := mpi.Array(3, 4)
	column, err := mpi.Pack(nil, array, all.Face(1, 3))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(column)

	if err := mpi.Unpack(array, []int{0, 0, 0, 0}, all.Slice(0, 1, 3).Slice(1, 0, 2)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(array)
	// Output:
	// [14 24 34]
	// [11 12 13 14 0 0 23 24 0 0 33 34]
}

func ExampleBytes() {
	type particle struct{ X, Y, Mass float32 }
	saved, restored := []particle{{1, 2, 3}, {4, 5, 6}}, make([]particle, 2)

	from, err := mpi.Bytes(saved)
	if err != nil {
		log.Fatal(err)
	}
	to, err := mpi.Bytes(restored)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(copy(to, from), "bytes:", restored) // or through a file
	// Output: 24 bytes: [{1 2 3} {4 5 6}]
}

// The ranks form a ring, and each fills its left ghost cell from its neighbour. One rank is its own neighbour.
func ExampleComm_Cart() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		ring, err := world.Cart(ctx, []int{0}, []bool{true})
		if err != nil {
			return err
		}
		defer ring.Free()

		cells, all := []int{0, 7, 8, 9}, mpi.Array(4)
		left, right := ring.Shift(0, 1)
		_, err = mpi.SendrecvBlock(ctx, ring.Comm, cells, all.Face(0, 3), right, 0, all.Face(0, 0), left, 0)
		fmt.Println(ring.Dims(), cells)
		return err
	})
	// Output: [1] [9 7 8 9]
}

// A rank sends the nodes on the boundary of its mesh, and they land in a column of a matrix. Here it is its own peer.
func ExamplePick() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		nodes, boundary := []float64{0.0, 0.1, 0.2, 0.3, 0.4, 0.5}, mpi.Pick(5, 0, 3)
		matrix, column := make([]float64, 6), mpi.Array(3, 2).Face(1, 1)
		err := mpi.WaitAll(ctx,
			mpi.IrecvBlock(world, matrix, column, world.Rank(), 0),
			mpi.IsendBlock(world, nodes, boundary, world.Rank(), 0))
		fmt.Println(matrix)
		return err
	})
	// Output: [0 0.5 0 0 0 0.3]
}

func ExampleIssend() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		r := mpi.Issend(world, []int{7}, world.Rank(), 0)
		_, done, _ := r.Test()
		fmt.Println("done before its receive:", done)
		if _, err := mpi.Recv(ctx, world, []int{0}, world.Rank(), 0); err != nil {
			return err
		}
		_, err := r.Wait(ctx)
		return err
	})
	// Output: done before its receive: false
}

// The grid wraps from left to right, but not from top to bottom. One rank is its own neighbour.
func ExampleHalo() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		grid, err := world.Cart(ctx, []int{0, 0}, []bool{false, true})
		if err != nil {
			return err
		}
		defer grid.Free()
		halo, err := mpi.NewHalo[int](ctx, grid, []int{4, 5}, 1)
		if err != nil {
			return err
		}
		defer halo.Free()

		cells := []int{
			0, 0, 0, 0, 0,
			0, 1, 2, 3, 0,
			0, 4, 5, 6, 0,
			0, 0, 0, 0, 0,
		}
		exchange := halo.Start(cells)
		// The work that needs no ghosts goes here.
		_, err = exchange.Wait(ctx)
		for row := range slices.Chunk(cells, 5) {
			fmt.Println(row)
		}
		return err
	})
	// Output:
	// [0 0 0 0 0]
	// [3 1 2 3 1]
	// [6 4 5 6 4]
	// [0 0 0 0 0]
}
