package mpi_test

import (
	"context"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/mpi"
)

func racing() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func memoryStats() (stats runtime.MemStats) {
	runtime.ReadMemStats(&stats)
	return stats
}

// The count is of the whole process, and a wait that turns slow may allocate. So the best of some tries counts.
func TestHotCallsAllocateNothing(t *testing.T) {
	const calls, tries = 20, 50
	type particle struct{ X, Y float64 }
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if !harness.WarmUp(ctx, t, c) && racing() {
			return // the detector's pointer checks move the arguments of system calls to the heap
		}
		x, p, peer := make([]float64, 4), make([]particle, 2), 1-c.Rank()
		h := make([]mpi.Float16, 4)
		for _, hot := range []struct {
			name string
			call func() error
		}{
			{"Send and Recv", func() error { _ = mpi.Send(ctx, c, x, peer, 0); return harness.ErrorOf(mpi.Recv(ctx, c, x, peer, 0)) }},
			{"wildcards", func() error {
				_ = mpi.Send(ctx, c, p, peer, 0)
				return harness.ErrorOf(mpi.Recv(ctx, c, p, mpi.AnySource, mpi.AnyTag))
			}},
			{"ProcNull", func() error { return harness.ErrorOf(mpi.Sendrecv(ctx, c, x, mpi.ProcNull, 0, x, mpi.ProcNull, 0)) }},
			{"Barrier", func() error { return c.Barrier(ctx) }},
			{"Allreduce", func() error { return mpi.Allreduce(ctx, c, x, x, mpi.Sum) }},
			{"AllreduceHalf", func() error { return mpi.AllreduceHalf(ctx, c, h, h) }},
		} {
			allocations := []uint64{1}
			for try := 0; try < tries && allocations[0] > 0; try++ {
				before := memoryStats().Mallocs
				for range calls {
					if err := hot.call(); err != nil {
						require.NoError(t, err)
					}
				}
				allocations[0] = memoryStats().Mallocs - before
				require.NoError(t, mpi.Allreduce(ctx, c, allocations, allocations, mpi.Min))
			}
			assert.Zero(t, allocations[0], hot.name)
		}
	})
}

func processorTime(t *testing.T) time.Duration {
	var usage syscall.Rusage
	require.NoError(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func TestWaitingRankSleeps(t *testing.T) {
	const window, tries = 100 * time.Millisecond, 20
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		other := harness.Dup(ctx, t, c)
		harness.WarmUp(ctx, t, c)
		if c.Rank() == 0 {
			used := window
			for try := 0; try < tries && used >= window/50; try++ {
				before := processorTime(t)
				time.Sleep(window)
				used = processorTime(t) - before
			}
			assert.Less(t, used, window/50, "under 2% of a core")
			harness.Signal(ctx, t, c, 1)
		}
		var waiting sync.WaitGroup
		waiting.Go(func() { assert.NoError(t, c.Barrier(ctx)) })
		waiting.Go(func() { assert.NoError(t, harness.ErrorOf(other.Agree(ctx, true))) })
		if c.Rank() == 1 {
			harness.AwaitSignal(ctx, t, c, 0)
		}
		waiting.Wait()
	})
}

func TestThousandsOfCommunicatorsWorkAndLeaveNothingBehind(t *testing.T) {
	count := testsize.Pick(2000, 10_000)
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		// liveAfter returns the size of the heap once some communicators have come and gone.
		liveAfter := func(count, perBatch int) int64 {
			for range count / perBatch {
				comms := make([]*mpi.Comm, perBatch)
				for i := range comms {
					comms[i] = harness.Dup(ctx, t, world)
					harness.Send(ctx, t, comms[i], 1-world.Rank(), 0, i)
				}
				for i, c := range comms {
					if i%10 == 0 || perBatch < count && i%2 == 0 { // the other messages are dropped
						require.Equal(t, []int{i}, harness.Receive[int](ctx, t, c, mpi.AnySource, 0))
						require.NoError(t, harness.ErrorOf(c.Agree(ctx, true)))
					}
					c.Free()
				}
			}
			require.NoError(t, world.Barrier(ctx))
			runtime.GC()
			live := int64(memoryStats().HeapAlloc)
			require.NoError(t, world.Barrier(ctx))
			return live
		}
		// Tables and pools keep their size, and grow now and then. A leak grows every time.
		const more, limit = 1000, 2 * 16 // bytes for each, on both ranks
		live, growth := liveAfter(count, count), []int64{more * limit}
		for try := 0; try < 5 && growth[0] >= more*limit; try++ {
			before := live
			live = liveAfter(more, 100)
			growth[0] = live - before
			require.NoError(t, mpi.Bcast(ctx, world, growth, 0))
		}
		assert.Less(t, growth[0], int64(more*limit))
	})
}
