// The Go ranks, 2 and 3, of a job whose others run rank.c.
package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/gorun-mpi/gorun/mpi"
)

func main() { mpi.Main(run) }

func run(ctx context.Context, c *mpi.Comm) error {
	rank, counts := c.Rank(), []int{1, 2, 0, 1}
	sums, news, blocks := []float64{float64(rank), 1}, []int32{int32(rank) + 4, 8}, make([][]float64, 4)
	mine := []float64{float64(rank)}[:counts[rank]]
	err := errors.Join(
		mpi.Allreduce(ctx, c, sums, sums, mpi.Sum),
		mpi.WaitAll(ctx, mpi.Ibcast(c, news, 3)),
		mpi.Allgatherv(ctx, c, mine, blocks),
		mpi.ReduceScatter(ctx, c, []float64{0, 1, 1, 3}, mine, counts, mpi.Sum),
	)
	if err != nil {
		return err
	}
	fmt.Println(rank, sums, news, blocks, mine)

	// Among Go ranks alone, types must still be the same.
	own, err := c.Split(ctx, 1, 0)
	if err != nil {
		return err
	}
	defer own.Free()
	if rank == 2 {
		err = mpi.Allgather(ctx, own, []int32{1}, make([]int32, 2))
	} else {
		err = mpi.Allgather(ctx, own, []float32{1}, make([]float32, 2))
	}
	fmt.Println(err)
	return nil
}
