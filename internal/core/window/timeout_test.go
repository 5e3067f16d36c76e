package window_test

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
)

// timeOutRepeatedly makes a call that cannot finish many times, and checks that goroutines do not pile up.
func timeOutRepeatedly(ctx context.Context, t *testing.T, times int, call func(context.Context) error) {
	t.Helper()
	before := runtime.NumGoroutine()
	for range times {
		brief, cancel := context.WithTimeout(ctx, time.Millisecond)
		err := call(brief)
		cancel()
		require.ErrorIs(t, err, context.DeadlineExceeded)
	}
	assert.Less(t, runtime.NumGoroutine()-before, times/4)
}

func TestLocksThatTimeOutOnAStoppedRankLeaveNoGoroutinesAndAFreeLock(t *testing.T) {
	var stopper harness.Stopper
	hasStopped, mayResume := make(chan struct{}), make(chan struct{})
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		w, err := mpi.NewWindow[int64](ctx, c, 1)
		require.NoError(t, err)
		require.NoError(t, w.Get(ctx, []int64{0}, 1, 0))
		require.NoError(t, c.Barrier(ctx))
		if c.Rank() == 1 {
			stopper.Stop(c)
			close(hasStopped)
			<-mayResume
			stopper.Resume()
		} else {
			func() {
				defer close(mayResume)
				<-hasStopped
				timeOutRepeatedly(ctx, t, 100, func(ctx context.Context) error { return w.Lock(ctx, 1) })
			}()
		}
		require.NoError(t, w.Lock(ctx, 1))
		require.NoError(t, w.Unlock(ctx, 1))
		require.NoError(t, w.Free(ctx))
	}, stopper.Options()...)
}

func TestShrinksThatTimeOutLeaveNoGoroutines(t *testing.T) {
	const times = 60
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		c := harness.Dup(ctx, t, world)
		if c.Rank() == 0 {
			timeOutRepeatedly(ctx, t, times, func(ctx context.Context) error { return harness.ErrorOf(c.Shrink(ctx)) })
			harness.Signal(ctx, t, world, 1)
		} else {
			harness.AwaitSignal(ctx, t, world, 0)
			for range times { // each vote stands
				smaller, err := c.Shrink(ctx)
				require.NoError(t, err)
				require.ErrorIs(t, smaller.Barrier(ctx), mpi.ErrRevoked)
				smaller.Free()
			}
		}
		require.NoError(t, world.Barrier(ctx))
	})
}
