// Newcomer is the Go half of a job with newcomer.c. It repairs a world of two, and grows a world of one.
package main

import (
	"context"
	"time"

	"github.com/gorun-mpi/gorun/mpi"
)

func main() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) (err error) {
		if world.Size() > 1 {
			_, _, _ = mpi.RecvAlloc[byte](ctx, world, 1, 0) // it fails once that rank is dead
			world, err = world.Repair(ctx)
		}
		for err == nil && world.Size() == 1 {
			time.Sleep(10 * time.Millisecond)
			world, err = world.Grow(ctx)
		}
		if err == nil {
			world, err = world.Dup(ctx)
		}
		if err != nil {
			return err
		}
		sum := []int32{10}
		return mpi.Allreduce(ctx, world, sum, sum, mpi.Sum)
	})
}
