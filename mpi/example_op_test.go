package mpi_test

import (
	"context"
	"fmt"
	"time"

	"github.com/gorun-mpi/gorun/mpi"
)

func ExampleMaxLoc() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		residual := 0.25 * float64(world.Rank()+1)
		worst := []mpi.Loc[float64]{{Value: residual, Index: world.Rank()}}
		if err := mpi.Allreduce(ctx, world, worst, worst, mpi.MaxLoc); err != nil {
			return err
		}
		fmt.Println("largest residual", worst[0].Value, "on rank", worst[0].Index)
		return nil
	})
	// Output: largest residual 0.25 on rank 0
}

// An Op is an ordinary function: pass it to a reduction, or call it.
func ExampleCombine() {
	type span struct{ Low, High float64 }
	cover := mpi.Combine(func(a, b span) span { return span{min(a.Low, b.Low), max(a.High, b.High)} })

	spans := []span{{1, 4}}
	cover(spans, spans, []span{{3, 9}})
	fmt.Println(spans)
	// Output: [{1 9}]
}

// total returns the sum of x over all ranks.
func total[T mpi.Number](ctx context.Context, c *mpi.Comm, x T) (T, error) {
	sum := []T{x}
	err := mpi.Allreduce(ctx, c, sum, sum, mpi.Sum)
	return sum[0], err
}

// A generic function, declared as total[T mpi.Number], can pass mpi.Sum for any T of its own.
func ExampleNumber() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		busy, err := total(ctx, world, 3*time.Second)
		fmt.Println(busy)
		return err
	})
	// Output: 3s
}
