package mpi_test

import (
	"context"
	"fmt"
	"log"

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
