package window_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

// awaitWriter returns once a Lock that waits keeps new readers from rank 0's part. The caller holds that by RLock.
func awaitWriter(ctx context.Context, t *testing.T, w *mpi.Window[int]) {
	t.Helper()
	for {
		brief, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
		err := w.RLock(brief, 0)
		if cancel(); err != nil {
			require.ErrorIs(t, err, context.DeadlineExceeded)
			return
		}
		require.NoError(t, w.RUnlock(ctx, 0))
	}
}

func TestReadersShareTheLockOnEveryTransport(t *testing.T) {
	harness.RunEverywhere(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		w := newWindow[int](ctx, t, c, 1)
		require.ErrorIs(t, w.RUnlock(ctx, 0), mpi.ErrArgument)
		require.NoError(t, errors.Join(w.RLock(ctx, 0), w.RLock(ctx, 0), c.Barrier(ctx)))
		require.ErrorIs(t, w.Unlock(ctx, 0), mpi.ErrArgument)
		require.NoError(t, errors.Join(w.RUnlock(ctx, 0), w.RUnlock(ctx, 0), w.Lock(ctx, 0)))
		require.ErrorIs(t, w.RUnlock(ctx, 0), mpi.ErrArgument)
		require.NoError(t, errors.Join(w.Unlock(ctx, 0), w.RLock(ctx, mpi.ProcNull), w.RUnlock(ctx, mpi.ProcNull), w.Free(ctx)))
		require.ErrorIs(t, w.RLock(ctx, 0), mpi.ErrFinalized)
	})
}

func TestLockExcludesReadersThatNeverPauseAndIsNotStarved(t *testing.T) {
	const ranks, each = 3, 5
	var readers, writers, written atomic.Int32
	bothWays(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		goal := written.Load() + ranks*each
		w := newWindow[int](ctx, t, c, 1)
		var reading sync.WaitGroup
		for range 2 {
			reading.Go(func() {
				for written.Load() < goal && assert.NoError(t, w.RLock(ctx, 0)) {
					readers.Add(1)
					time.Sleep(time.Millisecond)
					assert.Zero(t, writers.Load())
					readers.Add(-1)
					assert.NoError(t, w.RUnlock(ctx, 0))
				}
			})
		}
		defer reading.Wait()
		for range each {
			time.Sleep(2 * time.Millisecond)
			require.NoError(t, w.Lock(ctx, 0))
			assert.EqualValues(t, 1, writers.Add(1))
			time.Sleep(200 * time.Microsecond)
			assert.Zero(t, readers.Load())
			writers.Add(-1)
			written.Add(1)
			require.NoError(t, w.Unlock(ctx, 0))
		}
	})
}

func TestLockCallsThatAreCutShortLeaveNothingHeld(t *testing.T) {
	onWindows(t, 2, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[int]) {
		for i := range 150 {
			take, release := w.RLock, w.RUnlock
			if i%3 == 0 {
				take, release = w.Lock, w.Unlock
			}
			brief, cancel := context.WithTimeout(ctx, time.Duration(2*i)*time.Microsecond)
			if err := take(brief, 0); err == nil {
				require.NoError(t, release(ctx, 0))
			} else {
				require.ErrorIs(t, err, context.DeadlineExceeded)
			}
			cancel()
		}
		require.NoError(t, errors.Join(w.Lock(ctx, 0), w.Unlock(ctx, 0), c.Barrier(ctx), w.RLock(ctx, 0), c.Barrier(ctx)))
		require.ErrorIs(t, w.Lock(harness.Shortly(ctx, t), 0), context.DeadlineExceeded)
		require.NoError(t, errors.Join(w.RLock(ctx, 0), w.Free(ctx)))
	})
}

func TestHolderThatIsGoneFailsThoseWhoWouldWaitForIt(t *testing.T) {
	for _, want := range []error{mpi.ErrRankFailed, mpi.ErrFinalized} {
		onWindows(t, 2, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[int]) {
			other := newWindow[int](ctx, t, c, 1)
			if c.Rank() == 1 {
				require.NoError(t, errors.Join(w.RLock(ctx, 0), other.Lock(ctx, 0)))
			}
			require.NoError(t, harness.ErrorOf(c.Agree(ctx, true)))
			if c.Rank() == 0 {
				assert.ErrorIs(t, w.Lock(ctx, 0), want)
				assert.NoError(t, w.RLock(ctx, 0))
				assert.ErrorIs(t, other.RLock(ctx, 0), want)
			} else if errors.Is(want, mpi.ErrRankFailed) {
				mpitest.Kill(c)
			}
		})
	}
}

func TestLockThatDiesWaitingHoldsUpNobody(t *testing.T) {
	onWindows(t, 2, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[int]) {
		if c.Rank() == 1 {
			harness.AwaitSignal(ctx, t, c, 0)
			go func() { _ = w.Lock(context.WithoutCancel(ctx), 0) }()
			harness.AwaitSignal(ctx, t, c, 0)
			mpitest.Kill(c)
		}
		require.NoError(t, w.RLock(ctx, 0))
		harness.Signal(ctx, t, c, 1)
		awaitWriter(ctx, t, w)
		harness.Signal(ctx, t, c, 1)
		require.ErrorIs(t, harness.ErrorOf(mpi.Recv(ctx, c, []int{}, 1, 0)), mpi.ErrRankFailed)
		require.NoError(t, errors.Join(w.RLock(ctx, 0), w.RUnlock(ctx, 0), w.RUnlock(ctx, 0), w.Lock(ctx, 0)))
	})
}

func TestRevokeEndsTheWaitsOfReadersAndWriters(t *testing.T) {
	onWindows(t, 3, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[int]) {
		switch c.Rank() {
		case 0:
			require.NoError(t, w.RLock(ctx, 0))
			harness.Signal(ctx, t, c, 1)
			awaitWriter(ctx, t, w)
			require.NoError(t, mpi.Ssend(ctx, c, []int{}, 2, 0))
			c.Revoke()
		case 1:
			_, _ = mpi.Recv(ctx, c, []byte{}, 0, mpi.AnyTag)
			require.ErrorIs(t, w.Lock(ctx, 0), mpi.ErrRevoked)
		default:
			_, _ = mpi.Recv(ctx, c, []int{}, 0, 0)
			for err := error(nil); !errors.Is(err, mpi.ErrRevoked); err = w.RLock(ctx, 0) {
				require.NoError(t, err)
			}
		}
	})
}

func TestWindowLockReachesAWaiterThoughItsHolderTakesItAgainAtOnce(t *testing.T) {
	onWindows(t, 2, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[int]) {
		if c.Rank() == 0 {
			require.NoError(t, w.Lock(ctx, 0))
		}
		require.NoError(t, c.Barrier(ctx))
		if c.Rank() == 1 {
			require.NoError(t, w.Lock(ctx, 0))
			require.NoError(t, w.Put(ctx, []int{1}, 0, 0))
		}
		// The first hold is long, so the waiter then sleeps through several.
		for flag, hold := []int{0}, 100*time.Millisecond; c.Rank() == 0 && flag[0] == 0; hold = time.Millisecond {
			time.Sleep(hold)
			require.NoError(t, w.Unlock(ctx, 0))
			require.NoError(t, w.Lock(ctx, 0))
			require.NoError(t, w.Get(ctx, flag, 0, 0))
		}
		require.NoError(t, w.Unlock(ctx, 0))
		require.NoError(t, w.Free(ctx))
	})
}
