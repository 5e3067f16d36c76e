package window_test

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

// bothWays runs a job twice: with mapped windows, and with each mapped by its owner alone.
func bothWays(t *testing.T, ranks int, f harness.RankTest) { //nolint:unparam // as harness.Run
	t.Helper()
	t.Run("default", func(t *testing.T) { harness.Run(t, ranks, f) })
	t.Run("tcp", func(t *testing.T) { harness.Run(t, ranks, f, mpi.WithTransports("tcp")) })
}

func newWindow[T any](ctx context.Context, t *testing.T, c *mpi.Comm, length int) *mpi.Window[T] {
	t.Helper()
	w, err := mpi.NewWindow[T](ctx, c, length)
	require.NoError(t, err)
	return w
}

func checkUpdates[T uint8 | int16 | float32 | int64](t *testing.T) {
	const ranks, rounds, length = 3, 20, 301
	bothWays(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		w, ones := newWindow[T](ctx, t, c, length+2), slices.Repeat([]T{1}, length)
		yieldingSum := func(dst, a, b []T) {
			runtime.Gosched()
			mpi.Sum(dst, a, b)
		}
		for i := range rounds {
			require.NoError(t, w.Update(ctx, ones, 0, 1, yieldingSum))
			require.NoError(t, w.Update(ctx, ones[:1], 0, 1+i, yieldingSum))
			require.NoError(t, w.Accumulate(ctx, ones, 0, 1))
			require.NoError(t, harness.ErrorOf(w.FetchAdd(ctx, 1, 0, length-i)))
		}
		require.NoError(t, w.Fence(ctx))
		if c.Rank() == 0 {
			want := make([]T, length+2)
			for i := range length {
				if want[1+i] = 2 * ranks * rounds; i < rounds || i >= length-rounds {
					want[1+i] += ranks
				}
			}
			assert.Equal(t, want, w.Local())
		}
	})
}

func TestUpdateIsAtomicWithAdditionsAtEveryWidth(t *testing.T) {
	t.Run("uint8", checkUpdates[uint8])
	t.Run("int16", checkUpdates[int16])
	t.Run("float32", checkUpdates[float32])
	t.Run("int64", checkUpdates[int64])
}

func TestUpdateHasTheTargetOnTheLeftOnEveryTransport(t *testing.T) {
	const length = 33_000 // more than one piece
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		w, src, want := newWindow[int64](ctx, t, c, length), make([]int64, length), make([]int64, length)
		for i := range src {
			w.Local()[i], src[i], want[i] = int64(3*i), int64(i), int64(2*i)
		}
		require.NoError(t, w.Fence(ctx))
		require.NoError(t, w.Update(ctx, src, 1-c.Rank(), 0, mpi.Combine(func(a, b int64) int64 { return a - b })))
		require.NoError(t, w.Fence(ctx))
		assert.True(t, slices.Equal(want, w.Local()))
	})
}

func TestUpdateGoesByBitsForNaNsAndZeros(t *testing.T) {
	negativeZero := math.Copysign(0, -1)
	onWindows(t, 2, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[float64]) {
		copy(w.Local(), []float64{math.Float64frombits(0xfff8_0000_0000_0007), 0, math.NaN()})
		require.NoError(t, w.Fence(ctx))
		require.NoError(t, w.Update(ctx, []float64{1, negativeZero}, 1-c.Rank(), 0, mpi.Min))
		require.NoError(t, w.Update(ctx, []float64{1}, 1-c.Rank(), 2, mpi.Sum))
		require.NoError(t, w.Fence(ctx))
		assert.Equal(t, elem.Bytes([]float64{math.NaN(), negativeZero, math.NaN()}), elem.Bytes(w.Local()))
	})
}

func TestSwapLosesNoValue(t *testing.T) {
	const ranks, each = 3, 40
	bothWays(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		w, mine := newWindow[uint8](ctx, t, c, 3), make([]uint8, each)
		for i := range mine {
			var err error
			mine[i], err = w.Swap(ctx, uint8(1+c.Rank()*each+i), 0, 1)
			require.NoError(t, err)
		}
		all := make([]uint8, ranks*each)
		require.NoError(t, mpi.Allgather(ctx, c, mine, all))
		if local := w.Local(); c.Rank() == 0 {
			assert.Equal(t, []uint8{0, local[1], 0}, local)
			all = append(all, local[1])
			slices.Sort(all)
			assert.Len(t, slices.Compact(all), ranks*each+1)
		}
	})
}

func TestUpdateFromAfarGetsThroughWhileOthersNeverPause(t *testing.T) {
	var done atomic.Bool
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		w, added := newWindow[int64](ctx, t, c, 1), []int64{0}
		var busy sync.WaitGroup
		busy.Go(func() {
			for ; !done.Load() && assert.NoError(t, harness.ErrorOf(w.FetchAdd(ctx, 1, 0, 0))); runtime.Gosched() {
				added[0]++
			}
		})
		const updates = 3
		for i := 0; i < updates && c.Rank() == 2; i++ {
			assert.NoError(t, w.Update(ctx, []int64{1 << 40}, 0, 0, func(dst, a, b []int64) { //nolint:testifylint // the others must be told to stop
				time.Sleep(5 * time.Millisecond)
				mpi.Sum(dst, a, b)
			}))
		}
		if c.Rank() == 2 {
			done.Store(true)
		}
		busy.Wait()
		require.NoError(t, mpi.Allreduce(ctx, c, added, added, mpi.Sum))
		if c.Rank() == 0 {
			assert.Equal(t, []int64{updates<<40 + added[0]}, w.Local())
		}
	}, mpi.WithTransports("tcp"))
}

func TestRankThatDiesInItsOpHoldsUpNobody(t *testing.T) {
	const victim = 1
	bothWays(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		w := newWindow[int](ctx, t, c, 2)
		require.NoError(t, harness.ErrorOf(c.Agree(ctx, true)))
		if tries := 0; c.Rank() == victim {
			err := w.Update(ctx, []int{1}, 0, 0, func(dst, _, _ []int) {
				if tries++; tries == 3 { // from afar, it has now reserved the memory
					mpitest.Kill(c)
				}
				dst[0] = -1
				require.NoError(t, harness.ErrorOf(w.FetchAdd(ctx, 1, 0, 0)))
			})
			t.Errorf("Update returned %v", err)
		}
		require.ErrorIs(t, harness.ErrorOf(mpi.Recv(ctx, c, []int{}, victim, 0)), mpi.ErrRankFailed)
		require.NoError(t, w.Update(ctx, []int{0, 5}, 0, 0, mpi.Max))
		old, err := w.FetchAdd(ctx, 0, 0, 0)
		require.NoError(t, err)
		assert.Equal(t, 2, old)
		require.ErrorIs(t, w.Update(ctx, []int{1}, victim, 0, mpi.Sum), mpi.ErrRankFailed)
		require.ErrorIs(t, harness.ErrorOf(w.Swap(ctx, 1, victim, 0)), mpi.ErrRankFailed)
		_, _ = c.Agree(ctx, true)
	})
}

func TestMisuseOfUpdateAndSwapIsAnError(t *testing.T) {
	onWindows(t, 2, 4, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[int]) {
		for _, at := range [][2]int{{2, 0}, {0, -1}, {1, 4}} {
			require.ErrorIs(t, w.Update(ctx, []int{1}, at[0], at[1], mpi.Sum), mpi.ErrArgument)
			require.ErrorIs(t, harness.ErrorOf(w.Swap(ctx, 1, at[0], at[1])), mpi.ErrArgument)
		}
		require.NoError(t, w.Update(ctx, []int{1}, mpi.ProcNull, 0, mpi.Sum))
		require.NoError(t, w.Update(ctx, nil, 1, 4, mpi.Sum))
		require.ErrorIs(t, w.Update(ctx, []int{1}, 1, 0, nil), mpi.ErrArgument)
		require.ErrorIs(t, (*mpi.Window[int])(nil).Update(ctx, nil, 0, 0, mpi.Sum), mpi.ErrArgument)
		ended, cancel := context.WithCancel(ctx)
		cancel()
		require.ErrorIs(t, w.Update(ended, []int{1}, 1, 0, mpi.Sum), context.Canceled)

		wide := newWindow[complex128](ctx, t, c, 1)
		require.ErrorIs(t, wide.Update(ctx, []complex128{1}, 0, 0, mpi.Sum), mpi.ErrType)
		require.ErrorIs(t, harness.ErrorOf(wide.Swap(ctx, 1, 0, 0)), mpi.ErrType)
		require.NoError(t, w.Free(ctx))
		require.ErrorIs(t, w.Update(ctx, []int{1}, 1, 0, mpi.Sum), mpi.ErrFinalized)
	})
}

func TestMappedUpdateAndSwapAllocateNothing(t *testing.T) {
	if race.Enabled {
		t.Skip("the detector empties pools")
	}
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		w, src := newWindow[int](ctx, t, c, 1000), slices.Repeat([]int{1}, 1000)
		assert.Zero(t, testing.AllocsPerRun(100, func() {
			_, _ = w.Update(ctx, src, 0, 0, mpi.Sum[int]), w.Update(ctx, src[:1], 0, 0, mpi.Sum[int])
			_, _ = w.Swap(ctx, 1, 0, 0)
		}))
	})
}
