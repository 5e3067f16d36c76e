package halo_test

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestADeathFailsTheStepsOfItsNeighboursAlone(t *testing.T) {
	harness.RunEverywhere(t, 4, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		g, h, array := ring(ctx, t, c, harness.Long)
		if c.Rank() == 0 {
			for rank := 1; rank < 4; rank++ {
				harness.AwaitSignal(ctx, t, c, rank)
			}
			mpitest.Kill(c)
		}
		pending := h.Start(array)
		harness.Signal(ctx, t, c, 0)
		for _, err := range []error{mpi.WaitAll(ctx, pending), mpi.WaitAll(ctx, h.Start(array))} {
			if c.Rank() == 2 {
				require.NoError(t, err)
			} else {
				require.ErrorIs(t, err, mpi.ErrRankFailed)
				require.ErrorContains(t, err, "Halo.Start: ")
			}
		}
		require.ErrorIs(t, harness.ErrorOf(mpi.NewHalo[int](ctx, g, []int{3, 3}, 1)), mpi.ErrRankFailed)
	})
}

func TestRevokingTheGridFailsPendingStepsEvenAfterFree(t *testing.T) {
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		for _, frees := range []bool{false, true} {
			g, h, array := ring(ctx, t, c, harness.Long)
			var r *mpi.Request
			if c.Rank() == 0 {
				if r = h.Start(array); frees {
					h.Free()
				}
				harness.Signal(ctx, t, c, 1)
			} else {
				harness.AwaitSignal(ctx, t, c, 0)
				g.Revoke()
				r = h.Start(array)
			}
			require.ErrorIs(t, mpi.WaitAll(ctx, r), mpi.ErrRevoked)
			clear(array)
		}
	})
}

func TestACancelledNewHaloLeavesNoRankWaiting(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		g, err := c.Cart(ctx, []int{2}, nil)
		require.NoError(t, err)
		want := mpi.ErrRevoked
		if c.Rank() == 0 {
			ctx, want = harness.Cancelled(ctx), context.Canceled
		}
		require.ErrorIs(t, harness.ErrorOf(mpi.NewHalo[int](ctx, g, []int{3}, 1)), want)
	})
}

func TestAStepFailsOnceItsNeighbourHasFinalized(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if _, h, array := ring(ctx, t, c, harness.Long); c.Rank() == 0 {
			err := mpi.WaitAll(ctx, h.Start(array))
			require.ErrorIs(t, err, mpi.ErrFinalized)
			require.ErrorContains(t, err, "Halo.Start: rank 1 has entered Finalize")
		}
	}, harness.WithWarnings(io.Discard))
}

func TestFinalizeWarnsOnceOfAStepThatNeverFinished(t *testing.T) {
	var warnings strings.Builder
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		_, h, array := ring(ctx, t, c, 3)
		if c.Rank() != 0 {
			h.Free()
		}
		require.NoError(t, c.Barrier(ctx))
		if c.Rank() == 0 {
			h.Start(array)
			require.NoError(t, c.Finalize(ctx))
			require.ErrorIs(t, mpi.WaitAll(context.Background(), h.Start(array)), mpi.ErrFinalized)
		} else {
			require.ErrorIs(t, harness.ErrorOf(c.Probe(ctx, 0, 0)), mpi.ErrFinalized)
		}
	}, harness.WithWarnings(&warnings))
	assert.Equal(t, "mpi: rank 0: Finalize: warning: 1 request never finished: a Halo.Start\n", warnings.String())
}
