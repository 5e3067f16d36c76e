package mpi_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

// Under gorun -respawn 10, this counts all the ranks that the job started with, though some die meanwhile.
func ExampleComm_Repair() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		count, err := countAll(ctx, world)
		if err == nil {
			fmt.Println("ranks:", count)
		}
		return err
	})
	// Output: ranks: 1
}

// countAll starts in a replacement where the others try again, so all make the same calls.
func countAll(ctx context.Context, world *mpi.Comm) (int, error) {
	for {
		count := []int{1}
		failure := mpi.Allreduce(ctx, world, count, count, mpi.Sum)
		if errors.Is(failure, mpi.ErrRankFailed) || errors.Is(failure, mpi.ErrRevoked) {
			world.Revoke() // so that no rank goes on waiting for this one
		} else if failure != nil {
			return 0, failure
		}
		worked, err := world.Agree(ctx, failure == nil)
		if worked || err != nil {
			return count[0], err
		}
		if world, err = world.Repair(ctx); err != nil {
			return 0, err
		}
	}
}

func TestTheExampleOfRepairCountsAReplacedRank(t *testing.T) {
	var finished atomic.Int32
	mpitest.Run(t, 3, func(ctx context.Context, world *mpi.Comm) error {
		if world.Rank() == 0 && !world.Newcomer() {
			mpitest.Kill(world)
		}
		count, err := countAll(ctx, world)
		assert.Equal(t, 3, count)
		finished.Add(1)
		return err
	})
	assert.EqualValues(t, 3, finished.Load())
}

// Under gorun -open job, this takes in the ranks of each gorun -join job before its next step.
func ExampleComm_Grow() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		for step := []int{0}; ; step[0]++ {
			// A joiner starts here, and learns how far the others have come.
			if err := mpi.Bcast(ctx, world, step, 0); err != nil || step[0] == 2 {
				return err
			}
			if world.Rank() == 0 {
				fmt.Println("step", step[0], "ranks", world.Size())
			}
			grown, err := world.Grow(ctx)
			if err != nil {
				return err
			}
			world = grown
		}
	})
	// Output:
	// step 0 ranks 1
	// step 1 ranks 1
}
