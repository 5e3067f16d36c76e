package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/gorun-mpi/gorun/mpi"
)

// allocated has the ranks copy in each other's memory from Alloc, until the last is killed in the middle of that.
// Its argument says whether they do so by "messages", by "collectives", or by "blocks", which their senders write.
func allocated(ctx context.Context, world *mpi.Comm) error {
	const n, turnsAlive = 3 << 16, 40
	memory, err := mpi.Alloc[int64](world, 2*n)
	if err != nil {
		return err
	}
	out, in, size := memory[:n], memory[n:], world.Size()
	for turn := int64(1); err == nil; turn++ {
		if turn == turnsAlive && world.Rank() == size-1 {
			time.AfterFunc(time.Millisecond, func() { _ = syscall.Kill(os.Getpid(), syscall.SIGKILL) })
		}
		for i := range out {
			out[i] = turn
		}
		want := turn
		switch os.Args[2] {
		case "blocks":
			err = mpi.Alltoall(ctx, world, out, in)
		case "messages":
			_, err = mpi.Sendrecv(ctx, world, out, (world.Rank()+1)%size, 0, in, (world.Rank()+size-1)%size, 0)
		default:
			want, err = turn*int64(size), mpi.Allreduce(ctx, world, out, in, mpi.Sum)
		}
		if err == nil && slices.ContainsFunc(in, func(x int64) bool { return x != want }) {
			world.Abort(3)
		}
	}
	if !errors.Is(err, mpi.ErrRankFailed) && !errors.Is(err, mpi.ErrRevoked) {
		return err
	}
	clear(memory)
	world.Revoke()
	rest, err := world.Shrink(ctx)
	if err != nil {
		return err
	}
	if slices.Max(memory) != 0 {
		return errors.New("a buffer was written after its call had failed")
	}
	fmt.Println(rest.Size(), "outlived", world.Failed())
	return mpi.Free(rest, memory)
}
