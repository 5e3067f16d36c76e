package main

import (
	"context"
	"errors"

	"github.com/gorun-mpi/gorun/mpi"
)

// exposed makes, once each, the calls that a window over the program's memory is used with.
func exposed(ctx context.Context, world *mpi.Comm) error {
	memory, err := mpi.Alloc[int64](world, 2)
	if err != nil {
		return err
	}
	w, err := mpi.ExposeWindow(ctx, world, memory)
	if err != nil {
		return err
	}
	peer := 1 - world.Rank()
	if err := w.RLock(ctx, peer); err != nil {
		return err
	}
	_, err = w.Swap(ctx, 1, peer, 0)
	return errors.Join(err, w.Update(ctx, []int64{2, 3}, peer, 0, mpi.Max), w.RUnlock(ctx, peer), w.Free(ctx))
}
