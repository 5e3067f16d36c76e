package mpitest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

// t stands for the argument of a test function.
var t = new(testing.T)

func ExampleRun() {
	mpitest.Run(t, 4, func(ctx context.Context, world *mpi.Comm) error {
		x := []int{world.Rank()}
		err := mpi.Allreduce(ctx, world, x, x, mpi.Sum)
		if world.Rank() == 0 {
			fmt.Println("sum:", x[0])
		}
		return err
	})
	// Output: sum: 6
}

func ExampleKill() {
	mpitest.Run(t, 2, func(ctx context.Context, world *mpi.Comm) error {
		if world.Rank() == 1 {
			mpitest.Kill(world)
		}
		_, err := mpi.Recv(ctx, world, []int{0}, 1, 0)
		fmt.Println(errors.Is(err, mpi.ErrRankFailed), world.Failed())
		return nil
	})
	// Output: true [1]
}
