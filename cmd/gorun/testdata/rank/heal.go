package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gorun-mpi/gorun/mpi"
)

// heal repairs and grows its world until the file named by its argument says "end", or "hang".
// In each world that works, every rank prints a line, which starts with its process id.
func heal(ctx context.Context, world *mpi.Comm) error {
	for {
		var failure error
		if world, failure = serve(ctx, world); failure != nil {
			world.Revoke()
		}
		if failure != nil && !errors.Is(failure, mpi.ErrRankFailed) && !errors.Is(failure, mpi.ErrRevoked) {
			giveUp(world, 0, failure)
		}
		if done, err := world.Agree(ctx, failure == nil); done || err != nil {
			return err
		}
		next, err := world.Repair(ctx)
		if errors.Is(err, mpi.ErrRankFailed) {
			next, err = world.Shrink(ctx)
		}
		if world = next; err != nil {
			return err
		}
	}
}

func serve(ctx context.Context, world *mpi.Comm) (*mpi.Comm, error) {
	for shown := (*mpi.Comm)(nil); ; time.Sleep(time.Millisecond) {
		if world != shown {
			here, err := world.SplitHost(ctx)
			if err != nil {
				return world, err
			}
			fmt.Printf("%d: rank %s=%d of %d, %d here, newcomer %t, encrypt %q\n", os.Getpid(),
				os.Getenv("GORUN_RANK"), world.WorldRank(world.Rank()), world.Size(), here.Size(), world.Newcomer(), os.Getenv("GORUN_ENCRYPT"))
			shown = world
		}
		order, _ := os.ReadFile(os.Args[2])
		length := []int{len(order)}
		if err := mpi.Allreduce(ctx, world, length, length, mpi.Max); err != nil || length[0] == len("end") {
			return world, err
		}
		if length[0] == len("hang") {
			_, err := mpi.Recv(ctx, world, length, (world.Rank()+1)%world.Size(), 0)
			return world, err
		}
		grown, err := world.Grow(ctx)
		if err != nil {
			return world, err
		}
		world = grown
	}
}
