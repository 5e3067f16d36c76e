package window_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

// onWindows runs f with a window of length elements on each rank: mapped, as far as the default transports go, and emulated.
func onWindows[T any](t *testing.T, ranks, length int, f func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[T])) {
	t.Helper()
	for name, opts := range map[string][]mpi.Option{"default": nil, "tcp": {mpi.WithTransports("tcp")}} {
		t.Run(name, func(t *testing.T) {
			mpitest.Run(t, ranks, func(ctx context.Context, world *mpi.Comm) error {
				w, err := mpi.NewWindow[T](ctx, world, length)
				if err == nil {
					f(ctx, t, world, w)
				}
				return err
			}, opts...)
		})
	}
}

func TestWindowPutIsVisibleAfterFenceAndGetReadsIt(t *testing.T) {
	const length = 700_001 // several pieces, and more than one window of unconfirmed bytes
	onWindows(t, 3, length, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[int64]) {
		valuesOf := func(rank int) []int64 {
			values := make([]int64, length-1)
			for i := range values {
				values[i] = int64(i*3 + rank)
			}
			return values
		}
		next, previous := (c.Rank()+1)%3, (c.Rank()+2)%3
		require.NoError(t, w.Put(ctx, valuesOf(c.Rank()), next, 1))
		require.NoError(t, w.Fence(ctx))
		assert.Zero(t, w.Local()[0])
		assert.True(t, slices.Equal(valuesOf(previous), w.Local()[1:]))
		got := make([]int64, length-1)
		require.NoError(t, w.Get(ctx, got, next, 1))
		assert.True(t, slices.Equal(valuesOf(c.Rank()), got))
		require.NoError(t, w.Free(ctx))
	})
}

func TestWindowNeedsNoCallByItsOwner(t *testing.T) {
	done := make(chan struct{})
	onWindows(t, 2, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[int]) {
		if c.Rank() == 0 {
			<-done
			assert.Equal(t, []int{7}, w.Local())
			return
		}
		require.NoError(t, w.Put(ctx, []int{7}, 0, 0))
		require.NoError(t, w.Flush(ctx, 0))
		done <- struct{}{}
	})
}

func TestWindowsMayDifferInLength(t *testing.T) {
	mpitest.Run(t, 3, func(ctx context.Context, world *mpi.Comm) error {
		w, err := mpi.NewWindow[float32](ctx, world, world.Rank())
		require.NoError(t, err)
		assert.Len(t, w.Local(), world.Rank())
		for rank := range 3 {
			require.NoError(t, w.Get(ctx, make([]float32, rank), rank, 0))
			require.ErrorIs(t, w.Get(ctx, make([]float32, rank+1), rank, 0), mpi.ErrArgument)
		}
		return w.Free(ctx)
	})
}

func checkAdditions[T int8 | uint16 | int32 | int | float32 | float64](t *testing.T) {
	t.Helper()
	const ranks, each = 4, 25
	onWindows(t, ranks, 4, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[T]) {
		tickets := make([]T, each)
		for i := range tickets {
			var err error
			tickets[i], err = w.FetchAdd(ctx, 1, 0, 1)
			require.NoError(t, err)
			require.NoError(t, w.Accumulate(ctx, []T{1, 0}, 0, 2))
		}
		require.NoError(t, w.Fence(ctx))
		all := make([]T, ranks*each)
		require.NoError(t, mpi.Allgather(ctx, c, tickets, all))
		slices.Sort(all)
		assert.Len(t, slices.Compact(all), ranks*each, "each ticket is drawn once")
		if c.Rank() == 0 {
			assert.Equal(t, []T{0, ranks * each, ranks * each, 0}, w.Local())
		}
	})
}

func TestWindowAdditionsAreAtomicAtEveryWidth(t *testing.T) {
	t.Run("int8", checkAdditions[int8])
	t.Run("uint16", checkAdditions[uint16])
	t.Run("int32", checkAdditions[int32])
	t.Run("int", checkAdditions[int])
	t.Run("float32", checkAdditions[float32])
	t.Run("float64", checkAdditions[float64])
}

func TestWindowAdditionWrapsWithinItsElement(t *testing.T) {
	onWindows(t, 2, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[int8]) {
		old, err := w.FetchAdd(ctx, -1, 1-c.Rank(), 1)
		require.NoError(t, err)
		assert.Zero(t, old)
		old, err = w.FetchAdd(ctx, 3, 1-c.Rank(), 1)
		require.NoError(t, err)
		assert.Equal(t, int8(-1), old)
		require.NoError(t, w.Fence(ctx))
		assert.Equal(t, []int8{0, 2, 0}, w.Local())
	})
}

func TestWindowAccumulatesComplexNumbers(t *testing.T) {
	onWindows(t, 3, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[complex128]) {
		require.NoError(t, w.Accumulate(ctx, []complex128{1 + 2i}, 0, 0))
		_, err := w.FetchAdd(ctx, 1, 0, 0)
		require.ErrorIs(t, err, mpi.ErrType)
		require.NoError(t, w.Fence(ctx))
		if c.Rank() == 0 {
			assert.Equal(t, []complex128{3 + 6i}, w.Local())
		}
	})
}

func TestWindowCompareAndSwapHasOneWinner(t *testing.T) {
	type pair struct{ A, B int16 }
	onWindows(t, 4, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[pair]) {
		old, err := w.CompareAndSwap(ctx, pair{}, pair{1, int16(c.Rank())}, 2, 1)
		require.NoError(t, err)
		winners := []int{0}
		if old == (pair{}) {
			winners[0] = 1
		}
		require.NoError(t, mpi.Allreduce(ctx, c, winners, winners, mpi.Sum))
		assert.Equal(t, 1, winners[0])
		assert.ErrorIs(t, w.Accumulate(ctx, []pair{{}}, 0, 0), mpi.ErrType)
	})
}

func TestWindowLockExcludes(t *testing.T) {
	const ranks, each = 4, 30
	onWindows(t, ranks, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[int]) {
		counter := []int{0}
		for range each {
			require.NoError(t, w.Lock(ctx, 1))
			require.NoError(t, w.Get(ctx, counter, 1, 0))
			counter[0]++
			require.NoError(t, w.Put(ctx, counter, 1, 0))
			require.NoError(t, w.Unlock(ctx, 1))
		}
		require.ErrorIs(t, w.Unlock(ctx, 0), mpi.ErrArgument)
		require.NoError(t, w.Fence(ctx))
		if c.Rank() == 1 {
			assert.Equal(t, ranks*each, w.Local()[0])
		}
	})
}

func TestWindowLockNeverWaitsForARankThatIsGone(t *testing.T) {
	for _, want := range []error{mpi.ErrRankFailed, mpi.ErrFinalized} {
		locked := make(chan struct{})
		onWindows(t, 2, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[int]) {
			if c.Rank() == 0 {
				<-locked
				assert.ErrorIs(t, w.Lock(ctx, 0), want)
				return
			}
			require.NoError(t, w.Lock(ctx, 0))
			locked <- struct{}{}
			if want == mpi.ErrRankFailed { //nolint:errorlint // it is the sentinel itself
				mpitest.Kill(c)
			}
		})
	}
}

func TestWindowLockEndsWithItsContext(t *testing.T) {
	onWindows(t, 2, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[int]) {
		require.NoError(t, w.Lock(ctx, 1-c.Rank()))
		require.NoError(t, w.Fence(ctx))
		brief, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
		defer cancel()
		require.ErrorIs(t, w.Lock(brief, c.Rank()), context.DeadlineExceeded)
		require.NoError(t, w.Free(ctx))
	})
}

func TestWindowMisuseIsAnError(t *testing.T) {
	onWindows(t, 2, 4, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[int]) {
		for _, at := range [][2]int{{2, 0}, {-1, 0}, {0, -1}, {1, 3}, {1, 1 << 62}} {
			require.ErrorIs(t, w.Put(ctx, []int{1, 2}, at[0], at[1]), mpi.ErrArgument, at)
		}
		require.NoError(t, w.Put(ctx, []int{1}, mpi.ProcNull, 0))
		require.NoError(t, w.Put(ctx, nil, 1, 4))
		_, err := mpi.NewWindow[string](ctx, c, 1)
		require.ErrorIs(t, err, mpi.ErrType)
		_, err = mpi.NewWindow[int](ctx, c, -1)
		require.ErrorIs(t, err, mpi.ErrArgument)
		require.ErrorIs(t, (*mpi.Window[int])(nil).Flush(ctx, 0), mpi.ErrArgument)

		require.NoError(t, w.Free(ctx))
		require.ErrorIs(t, w.Get(ctx, []int{0}, 0, 0), mpi.ErrFinalized)
		require.ErrorIs(t, w.Free(ctx), mpi.ErrFinalized)
	})
}

func TestWindowsOfDifferentTypesAreAMismatch(t *testing.T) {
	errs := make([]error, 2)
	mpitest.Run(t, 2, func(ctx context.Context, world *mpi.Comm) error {
		if world.Rank() == 0 {
			_, errs[0] = mpi.NewWindow[int64](ctx, world, 1)
		} else {
			_, errs[1] = mpi.NewWindow[float64](ctx, world, 1)
		}
		return nil
	})
	assert.ErrorIs(t, errors.Join(errs...), mpi.ErrMismatch)
}

func TestWindowOutlivesItsCommunicatorButNotItsRevocation(t *testing.T) {
	mpitest.Run(t, 2, func(ctx context.Context, world *mpi.Comm) error {
		c, err := world.Dup(ctx)
		require.NoError(t, err)
		w, err := mpi.NewWindow[int](ctx, c, 1)
		require.NoError(t, err)
		c.Free()
		require.NoError(t, w.Put(ctx, []int{1}, 1-world.Rank(), 0))
		require.NoError(t, w.Free(ctx))

		w, err = mpi.NewWindow[int](ctx, world, 1)
		require.NoError(t, err)
		if world.Rank() == 0 {
			_, err = mpi.Recv(ctx, world, []int{}, 1, 0)
			require.NoError(t, err)
			world.Revoke()
		} else {
			require.NoError(t, mpi.Send(ctx, world, []int{}, 0, 0))
		}
		require.ErrorIs(t, w.Fence(ctx), mpi.ErrRevoked)
		require.ErrorIs(t, w.Put(ctx, []int{1}, 0, 0), mpi.ErrRevoked)
		return nil
	})
}

func TestWindowAccessToADeadRankFails(t *testing.T) {
	onWindows(t, 2, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[int]) {
		if c.Rank() == 1 {
			_, err := mpi.Recv(ctx, c, []int{}, 0, 0)
			require.NoError(t, err)
			mpitest.Kill(c)
		}
		require.NoError(t, w.Get(ctx, []int{0}, 1, 0))
		require.NoError(t, mpi.Send(ctx, c, []int{}, 1, 0))
		var err error
		for err == nil {
			_, err = w.FetchAdd(ctx, 1, 1, 0)
		}
		require.ErrorIs(t, err, mpi.ErrRankFailed)
		assert.Equal(t, []int{1}, c.Failed())
		require.ErrorIs(t, w.Free(ctx), mpi.ErrRankFailed)
	})
}

func ExampleWindow() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		// Rank 0 holds a counter, from which every rank draws tasks.
		counter, err := mpi.NewWindow[int](ctx, world, 1)
		if err != nil {
			return err
		}
		for {
			task, err := counter.FetchAdd(ctx, 1, 0, 0)
			if err != nil {
				return err
			}
			if task >= 3 {
				return counter.Free(ctx)
			}
			fmt.Println("task", task)
		}
	})
	// Output:
	// task 0
	// task 1
	// task 2
}
