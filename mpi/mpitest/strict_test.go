package mpitest_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestStrictEndsADeadlockWithItsReport(t *testing.T) {
	t.Parallel()
	r := &recorder{TB: t}
	mpitest.Strict(r, 3, func(ctx context.Context, world *mpi.Comm) error {
		switch world.Rank() {
		case 0:
			_, err := mpi.Recv(context.WithoutCancel(ctx), world, []int{0}, 1, 7)
			return err
		case 1:
			for {
				brief, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
				_, err := mpi.Recv(brief, world, []int{0}, 0, 7)
				if cancel(); !errors.Is(err, context.DeadlineExceeded) {
					return err
				}
			}
		default:
			return nil
		}
	})
	require.Len(t, r.failures, 1)
	assert.Contains(t, r.failures[0], "stalled: every rank has waited for 2s")
	assert.Regexp(t, `rank 1: Recv from rank 0, tag 7, at mpitest/strict_test.go:\d+ \(retrying for `, r.failures[0])
	assert.Contains(t, r.failures[0], "rank 2: Finalize")
	assert.Contains(t, r.failures[0], "deadlock cycle: rank 0 -> rank 1 -> rank 0")
}

func TestStrictWaitsForARankThatIsBusyElsewhere(t *testing.T) {
	t.Parallel()
	mpitest.Strict(t, 2, func(ctx context.Context, world *mpi.Comm) error {
		if world.Rank() == 0 {
			time.Sleep(300 * time.Millisecond)
			_, _, _ = world.Iprobe(1, 0)
			time.Sleep(2300 * time.Millisecond)
		}
		return world.Barrier(ctx)
	})
}

func TestStrictFailsOnEveryWarningOfFinalize(t *testing.T) {
	r := &recorder{TB: t}
	mpitest.Strict(r, 2, func(ctx context.Context, world *mpi.Comm) error {
		if world.Rank() == 1 {
			return nil
		}
		mpi.Irecv(world, []int{0}, 0, 4)
		return mpi.Send(ctx, world, []int{0}, 1, 3)
	})
	require.Len(t, r.failures, 2)
	failures := strings.Join(r.failures, "\n")
	assert.Contains(t, failures, "rank 0: Finalize: warning: 1 request never finished")
	assert.Contains(t, failures, "rank 1: Finalize: warning: 1 message was never received")
}

func TestStrictLetsARankBeKilled(t *testing.T) {
	mpitest.Strict(t, 2, func(ctx context.Context, world *mpi.Comm) error {
		if world.Rank() == 0 {
			mpi.Irecv(world, []int{0}, 1, 4)
			mpitest.Kill(world)
		}
		_, err := world.Agree(ctx, true)
		return err
	})
}
