package window_test

import (
	"context"
	"errors"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
)

// These are litmus tests of mapped windows. Each can fail only on a processor that reorders as its comment says.

// onMappedWindow gives two ranks a window of zeros.
func onMappedWindow(t *testing.T, length int, f func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[int64])) {
	t.Helper()
	if !harness.Available("shm") {
		t.Skip("no window is mapped without shared memory")
	}
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		w, err := mpi.NewWindow[int64](ctx, c, length)
		require.NoError(t, err)
		f(ctx, t, c, w)
		require.NoError(t, w.Free(ctx))
	}, mpi.WithTransports("shm"))
}

// arm64 may reorder two loads, or two stores.
func TestGetAfterTheGetOfAFlagSeesTheDataThatWasFlushedBeforeIt(t *testing.T) {
	const rounds, data, flag = 20_000, 0, 64
	onMappedWindow(t, flag+1, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[int64]) {
		if c.Rank() == 0 {
			for round := []int64{1}; round[0] <= rounds; round[0]++ {
				require.NoError(t, errors.Join(w.Put(ctx, round, 0, data), w.Flush(ctx, 0), w.Put(ctx, round, 0, flag)))
			}
			return
		}
		for got := make([]int64, 2); got[0] < rounds; runtime.Gosched() {
			require.NoError(t, errors.Join(w.Get(ctx, got[:1], 0, flag), w.Get(ctx, got[1:], 0, data)))
			require.LessOrEqual(t, got[0], got[1])
		}
	})
}

// amd64 too lets a load pass a store.
func TestOfTwoRanksThatPutFlushAndGetOneSeesTheOthersPut(t *testing.T) {
	const rounds, apart = 2000, 16
	onMappedWindow(t, rounds*apart, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[int64]) {
		me, seen := c.Rank(), make([]int64, rounds)
		for round := range rounds {
			require.NoError(t, c.Barrier(ctx))
			at := round * apart
			require.NoError(t, errors.Join(w.Put(ctx, []int64{1}, 1-me, at), w.Flush(ctx, 1-me), w.Get(ctx, seen[round:][:1], me, at)))
		}
		require.NoError(t, mpi.Allreduce(ctx, c, seen, seen, mpi.Sum))
		require.NotContains(t, seen, int64(0))
	})
}
