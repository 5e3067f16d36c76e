package mpi_test

import (
	"context"
	"fmt"

	"github.com/gorun-mpi/gorun/mpi"
)

// Gradients travel in half the bytes. The program computes in float32, and converts on the way out and in.
func ExampleAllreduceHalf() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		gradient := []float32{0.5, -3, 1.0001}
		halves := make([]mpi.BFloat16, len(gradient))
		mpi.ToHalf(halves, gradient)
		if err := mpi.AllreduceHalf(ctx, world, halves, halves); err != nil {
			return err
		}
		mpi.FromHalf(gradient, halves)
		for i := range gradient {
			gradient[i] /= float32(world.Size())
		}
		if world.Rank() == 0 {
			fmt.Println("mean", gradient)
		}
		return nil
	})
	// Output: mean [0.5 -3 1]
}
