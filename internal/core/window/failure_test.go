package window_test

import (
	"context"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestWindowDoesNotBlameALivingRankWhoseFreeFailed(t *testing.T) {
	freed := make(chan struct{})
	onWindows(t, 2, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[int]) {
		require.NoError(t, w.Get(ctx, []int{0}, 1, 0))
		require.NoError(t, c.Barrier(ctx))
		if c.Rank() == 1 {
			ended, cancel := context.WithCancel(ctx)
			cancel()
			require.ErrorIs(t, w.Free(ended), context.Canceled)
			freed <- struct{}{}
		} else {
			<-freed
			err := w.Get(ctx, []int{0}, 1, 0)
			require.Error(t, err)
			require.NotErrorIs(t, err, mpi.ErrRankFailed)
			assert.Empty(t, c.Failed())
		}
		require.NoError(t, c.Barrier(ctx))
	})
}

func TestWindowFreeTellsEverySurvivorOfADeath(t *testing.T) {
	first := make(chan struct{})
	onWindows(t, 3, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[int]) {
		require.NoError(t, w.Get(ctx, []int{0}, 0, 0))
		_, err := c.Agree(ctx, true)
		require.NoError(t, err)
		switch c.Rank() {
		case 0:
			require.ErrorIs(t, w.Free(ctx), mpi.ErrRankFailed)
			first <- struct{}{}
		case 1:
			_, err := mpi.Recv(ctx, c, []int{}, 2, 0)
			require.ErrorIs(t, err, mpi.ErrRankFailed)
			require.ErrorIs(t, w.Fence(ctx), mpi.ErrRankFailed)
			<-first
			require.ErrorIs(t, w.Get(ctx, []int{0}, 0, 0), mpi.ErrRankFailed)
			require.ErrorIs(t, w.Free(ctx), mpi.ErrRankFailed)
		default:
			mpitest.Kill(c)
		}
		assert.Equal(t, []int{2}, c.Failed())
	})
}

func TestWindowLockThatIsCutShortLeavesTheLockFree(t *testing.T) {
	onWindows(t, 2, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm, w *mpi.Window[int]) {
		for i := range 100 {
			brief, cancel := context.WithTimeout(ctx, time.Duration(i)*time.Microsecond)
			err := w.Lock(brief, 1-c.Rank())
			cancel()
			if err != nil {
				require.ErrorIs(t, err, context.DeadlineExceeded)
				require.NoError(t, w.Lock(ctx, 1-c.Rank()))
			}
			require.NoError(t, w.Unlock(ctx, 1-c.Rank()))
		}
		require.NoError(t, w.Free(ctx))
	})
}

func TestWindowTooLargeForItsHostIsAnError(t *testing.T) {
	if policy, _ := os.ReadFile("/proc/sys/vm/overcommit_memory"); runtime.GOOS != "linux" || strings.HasPrefix(string(policy), "1") {
		t.Skip("this kernel promises any amount of memory")
	}
	onWindows(t, 2, 0, func(ctx context.Context, t *testing.T, c *mpi.Comm, _ *mpi.Window[byte]) {
		_, err := mpi.NewWindow[byte](ctx, c, c.Rank()<<45)
		require.ErrorIs(t, err, []error{mpi.ErrRevoked, mpi.ErrArgument}[c.Rank()])
		require.ErrorContains(t, err, "NewWindow")
		require.NoError(t, c.Barrier(ctx))
	})
}

func TestWindowMadeDuringARevocationIsRevoked(t *testing.T) {
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		for i := range 300 {
			c, revoked := harness.Dup(ctx, t, world), make(chan struct{})
			begin := time.Now().Add(100 * time.Microsecond)
			go func() {
				for time.Since(begin) < time.Duration(i)*time.Microsecond/4 {
					runtime.Gosched()
				}
				c.Revoke()
				close(revoked)
			}()
			for time.Now().Before(begin) {
				runtime.Gosched()
			}
			w, err := mpi.NewWindow[int](ctx, c, 1)
			if <-revoked; err == nil {
				err = w.Free(ctx)
			}
			require.ErrorIs(t, err, mpi.ErrRevoked)
			c.Free()
		}
	})
}

func TestWindowSaysWhyItsCommunicatorWasRevoked(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		w, err := mpi.NewWindow[int](ctx, c, 1)
		require.NoError(t, err)
		if c.Rank() == 0 {
			harness.AwaitSignal(ctx, t, c, 1)
			require.ErrorIs(t, c.Barrier(harness.Shortly(ctx, t)), context.DeadlineExceeded)
		} else {
			harness.Signal(ctx, t, c, 0)
		}
		require.ErrorContains(t, w.Fence(ctx), "rank 0 cancelled a collective")
	})
}

func TestRevokeEndsWindowAccessesThatWaitOnAStoppedOwner(t *testing.T) {
	const length = 1 << 20 // more than a put may leave unconfirmed
	var stopper harness.Stopper
	hasStopped, mayResume := make(chan struct{}), make(chan struct{})
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		w, err := mpi.NewWindow[int64](ctx, c, length)
		require.NoError(t, err)
		require.NoError(t, w.Get(ctx, []int64{0}, 1, 0))
		require.NoError(t, c.Barrier(ctx))
		if c.Rank() == 1 {
			stopper.Stop(c)
			close(hasStopped)
			<-mayResume
			stopper.Resume()
			return
		}
		defer close(mayResume)
		<-hasStopped
		require.NoError(t, w.Put(ctx, []int64{1}, 1, 0))
		calls := []func() error{
			func() error { return w.Get(ctx, []int64{0}, 1, 0) },
			func() error { return w.Flush(ctx, 1) },
			func() error { return w.Lock(ctx, 1) },
			func() error { return w.Fence(ctx) },
			func() error { return w.Put(ctx, make([]int64, length), 1, 0) },
		}
		results := make(chan error, len(calls))
		for _, call := range calls {
			go func() { results <- call() }()
		}
		time.Sleep(50 * time.Millisecond) // a call that is later still must fail alike
		c.Revoke()
		for range calls {
			require.ErrorIs(t, <-results, mpi.ErrRevoked)
		}
	}, stopper.Options()...)
}
