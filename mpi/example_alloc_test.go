package mpi_test

import (
	"context"
	"fmt"

	"github.com/gorun-mpi/gorun/mpi"
)

// Each rank passes half of its memory round a ring, into the next rank's other half. One rank is its own neighbour.
func ExampleAlloc() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		const n = 1 << 17
		memory, err := mpi.Alloc[float64](world, 2*n)
		if err != nil {
			return err
		}
		out, in := memory[:n], memory[n:]
		out[n-1] = 2.5

		next, previous := (world.Rank()+1)%world.Size(), (world.Rank()+world.Size()-1)%world.Size()
		if _, err := mpi.Sendrecv(ctx, world, out, next, 0, in, previous, 0); err != nil {
			return err
		}
		fmt.Println(in[0], in[n-1])
		return mpi.Free(world, memory)
	})
	// Output: 0 2.5
}
