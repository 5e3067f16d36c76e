// Twin is the Go half of a job with twin.c.
package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/gorun-mpi/gorun/mpi"
)

// double takes elements from the C rank that is half the world away, and sends each back doubled.
func double[T int8 | uint8 | int16 | int32 | uint32 | int64 | uint64 | float32 | float64 | complex128](ctx context.Context, world *mpi.Comm) error {
	peer := world.Rank() - world.Size()/2
	values, _, err := mpi.RecvAlloc[T](ctx, world, peer, 0)
	for i := range values {
		values[i] *= 2
	}
	return errors.Join(err, mpi.Send(ctx, world, values, peer, 0))
}

func main() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		for _, exchange := range []func(context.Context, *mpi.Comm) error{
			double[int8], double[uint8], double[int16], double[int32], double[uint32], double[int64], double[uint64],
			double[float32], double[float64], double[complex128],
		} {
			if err := exchange(ctx, world); err != nil {
				return err
			}
		}
		copied, err := world.Dup(ctx)
		if err != nil {
			return err
		}
		half, err := copied.Split(ctx, world.Rank()%2, 0)
		if err != nil {
			return err
		}
		sum, word, all := []float64{float64(world.Rank())}, make([]int32, 2), make([]int64, world.Size())
		err = errors.Join(
			mpi.Allreduce(ctx, half, sum, sum, mpi.Sum),
			mpi.Bcast(ctx, world, word, 0),
			mpi.Allgather(ctx, world, []int64{int64(world.Rank())}, all),
			world.Barrier(ctx))
		fmt.Println("Go:", sum, word, all)
		return err
	})
}
