package onesided

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestAnExclusiveLockKeepsOutLockAndLockAll(t *testing.T) {
	rounds := testsize.Pick[int64](4, 20)
	onWindows(t, 3, 2, func(t *testing.T, f *fixture) {
		for range rounds {
			got := make([]int64, 2)
			f.must(f.LockAll(false))
			f.must(f.Do(&Access{Verb: Get, Target: f.at(1, 0, 2), Result: bufferOf(got...)}))
			f.must(f.UnlockAll())
			assert.Equal(t, got[0], got[1])
			f.must(f.Lock(1, ExclusiveLock))
			for i := range got {
				f.must(f.Do(&Access{Verb: Get, Target: f.at(1, i, 1), Result: bufferOf(got[i : i+1]...)}))
				f.must(f.Flush(1, AtOrigin))
				f.must(f.Do(&Access{Verb: Put, Target: f.at(1, i, 1), Operand: bufferOf(got[i] + 1)}))
			}
			f.must(f.Unlock(1))
		}
		if f.barrier(); f.rank() == 1 {
			assert.Equal(t, []int64{3 * rounds, 3 * rounds}, f.local)
		}
		f.must(f.Free())
	})
}

func TestGoroutinesShareAnEpoch(t *testing.T) {
	onWindows(t, 2, 1, func(t *testing.T, f *fixture) {
		f.must(f.LockAll(false))
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				for range 25 {
					assert.NoError(t, f.Do(&Access{Verb: Accumulate, Target: f.at(0, 0, 1), Operand: bufferOf(1)}))
					assert.NoError(t, f.FlushAll(AtTarget))
				}
			})
		}
		group.Wait()
		f.must(f.UnlockAll())
		if f.barrier(); f.rank() == 0 {
			assert.Equal(t, []int64{200}, f.local)
		}
		f.must(f.Free())
	})
}

func TestWaitEndsOnceEveryOriginHasCompleted(t *testing.T) {
	onWindows(t, 3, 3, func(t *testing.T, f *fixture) {
		for round := range int64(3) {
			if f.rank() == 0 {
				f.must(f.Post([]int{1, 2}))
				ended, err := f.Test()
				f.must(err)
				assert.False(t, ended)
				f.barrier()
				f.must(f.Wait())
				assert.Equal(t, []int64{0, round + 1, round + 1}, f.local)
				continue
			}
			f.must(f.Start([]int{0}))
			f.must(f.Do(&Access{Verb: Put, Target: f.at(0, f.rank(), 1), Operand: bufferOf(round + 1)}))
			f.barrier()
			f.must(f.Complete())
		}
		f.must(f.Free())
	})
}

func TestACallOutsideItsEpochIsRefusedAndChangesNothing(t *testing.T) {
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		f := open(ctx, t, c, Created, 1)
		put := func() error { return f.Do(&Access{Verb: Put, Target: f.at(0, 0, 1), Operand: bufferOf(1)}) }
		refused := func(errs ...error) {
			t.Helper()
			for i, err := range errs {
				require.ErrorIs(t, err, ErrSync, i)
			}
		}
		refused(put(), f.Unlock(0), f.UnlockAll(), f.Complete(), f.Wait(), f.Flush(0, AtTarget), f.FlushAll(AtOrigin))
		f.must(f.Fence(false))
		f.must(f.Lock(0, Unchecked))
		refused(f.Lock(0, SharedLock), f.LockAll(false), f.UnlockAll(), f.Start(nil), f.Fence(false), f.Free())
		f.must(f.Unlock(0))
		refused(put())
		f.must(f.LockAll(false))
		refused(f.Lock(0, SharedLock), f.Unlock(0), f.LockAll(true), f.Complete(), f.Free())
		f.must(f.UnlockAll())
		f.must(f.Post(nil))
		f.must(f.Start(nil))
		refused(put(), f.Post(nil), f.Start(nil), f.Lock(0, SharedLock), f.Fence(false))
		f.must(f.Complete())
		refused(f.Free())
		f.must(f.Wait())
		f.must(f.Fence(true))
		refused(put())
		assert.Zero(t, f.local[0])
		f.must(f.Free())
	})
}

func TestEveryWaitForADeadRankFails(t *testing.T) {
	onWindows(t, 2, 1, func(t *testing.T, f *fixture) {
		if f.rank() == 1 {
			f.must(f.Lock(0, ExclusiveLock))
			harness.Signal(f.ctx, t, f.world, 0)
			harness.AwaitSignal(f.ctx, t, f.world, 0)
			mpitest.Kill(f.world)
			return
		}
		failed := func(err error) {
			t.Helper()
			require.ErrorIs(t, err, mpi.ErrRankFailed)
		}
		harness.AwaitSignal(f.ctx, t, f.world, 1)
		f.must(f.Post([]int{1}))
		f.must(f.Lock(1, SharedLock))
		f.must(f.Do(&Access{Verb: Put, Target: f.at(1, 0, 1), Operand: bufferOf(1)}))
		harness.Signal(f.ctx, t, f.world, 1)
		failed(f.Wait())
		failed(f.Unlock(1))
		failed(f.Lock(0, SharedLock))
		failed(f.Start([]int{1}))
		failed(f.Free())
	})
}

func TestAnAccumulateFailsIfARankDiedInTheMiddleOfOne(t *testing.T) {
	if !harness.Available("shm") {
		t.Skip("no memory can be shared")
	}
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		f := open(ctx, t, c, Allocated, 1)
		f.must(f.LockAll(true))
		add := &Access{Verb: Accumulate, Target: f.at(0, 0, 1), Operand: bufferOf(1)}
		if c.Rank() == 1 {
			f.must(f.Do(add))
			f.must(f.base.Latch(ctx, 0))
			mpitest.Kill(c)
			return
		}
		harness.AwaitDeaths(ctx, t, c, 1)
		require.ErrorIs(t, f.Do(add), mpi.ErrRankFailed)
	})
}
