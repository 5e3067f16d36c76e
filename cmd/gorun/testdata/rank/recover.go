package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/gorun-mpi/gorun/mpi"
)

// missing has the last rank lack a file, in a step that the others wait for.
func missing(ctx context.Context, world *mpi.Comm) error {
	_, err := untilDone(ctx, world, func(comm *mpi.Comm) error {
		if world.Rank() == world.Size()-1 {
			if _, err := os.ReadFile("/no/such/input"); err != nil {
				return err
			}
		}
		return comm.Barrier(ctx)
	})
	return err
}

// untilDone repeats step among the living ranks until it has worked on all, and returns their communicator.
func untilDone(ctx context.Context, comm *mpi.Comm, step func(*mpi.Comm) error) (*mpi.Comm, error) {
	for {
		failure := step(comm)
		if failure != nil {
			comm.Revoke() // so that no rank goes on waiting for this one
		}
		worked, err := comm.Agree(ctx, failure == nil)
		if err != nil {
			return nil, errors.Join(failure, err)
		}
		if worked {
			return comm, nil
		}
		living, err := comm.Shrink(ctx)
		if err != nil {
			return nil, errors.Join(failure, err)
		}
		if living.Size() == comm.Size() { // no rank has died, so another try would fail too
			defer living.Free()
			return nil, shareCause(ctx, living, failure)
		}
		comm = living
	}
}

// shareCause returns why a step failed, on every rank, so that it shows whichever rank exits first.
func shareCause(ctx context.Context, comm *mpi.Comm, failure error) error {
	mine := ""
	if failure != nil && !errors.Is(failure, mpi.ErrRevoked) {
		mine = fmt.Sprintf("the step failed on rank %d: %v", comm.Rank(), failure)
	}
	causes, err := mpi.AllgatherValue(ctx, comm, mine)
	if first := cmp.Or(causes...); mine == "" && first != "" {
		return errors.New(first)
	}
	return cmp.Or(failure, err, mpi.ErrRevoked)
}
