package window_test

import (
	"bytes"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func alloc[T any](t *testing.T, c *mpi.Comm, length int) []T {
	t.Helper()
	memory, err := mpi.Alloc[T](c, length)
	require.NoError(t, err)
	return memory
}

func expose[T any](ctx context.Context, t *testing.T, c *mpi.Comm, memory []T) *mpi.Window[T] {
	t.Helper()
	w, err := mpi.ExposeWindow(ctx, c, memory)
	require.NoError(t, err)
	return w
}

func TestRanksExposeMemoryOfAnyKindAndKeepIt(t *testing.T) {
	harness.EachSetup(t, func(t *testing.T, s harness.Setup) {
		harness.Run(t, 4, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			lengths := []int{3, 5, 7, 0}
			around := [][]int16{make([]int16, 9), alloc[int16](t, c, 9), alloc[int16](t, c, 1<<16)[40_000:][:9], make([]int16, 9)}[c.Rank()]
			copy(around, slices.Repeat([]int16{100}, 9))
			memory := around[1:][:lengths[c.Rank()]]
			w := expose(ctx, t, c, memory)
			around[0], around[8] = -1, -1 // the detector must see no access to these
			for rank, length := range lengths {
				require.NoError(t, w.Update(ctx, slices.Repeat([]int16{1}, length), rank, 0, mpi.Sum))
				require.NoError(t, w.Accumulate(ctx, slices.Repeat([]int16{2}, length), rank, 0))
				require.ErrorIs(t, w.Put(ctx, []int16{0}, rank, length), mpi.ErrArgument)
				require.NoError(t, errors.Join(w.Lock(ctx, rank), w.Unlock(ctx, rank)))
				if mapped := rank == c.Rank() || s.Name == "shm" && rank%3 != 0; mapped {
					assert.Len(t, w.Shared(rank), length)
				} else {
					assert.Nil(t, w.Shared(rank))
				}
			}
			require.NoError(t, w.Free(ctx))
			want := []int16{-1, 100, 100, 100, 100, 100, 100, 100, -1}
			copy(want[1:], slices.Repeat([]int16{112}, len(memory)))
			assert.Equal(t, want, around)
			assert.Nil(t, w.Local())
		}, s.Options...)
	})
}

func TestAtomicsWorkOnElementsThatAreNotAligned(t *testing.T) {
	type octet = [8]byte
	const ranks, each = 3, 20
	sum := mpi.Combine(func(a, b octet) octet { return elem.FromBits[octet](elem.Bits(a) + elem.Bits(b)) })
	harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		around := [][]byte{make([]byte, 128), alloc[byte](t, c, 128), nil}[c.Rank()]
		var memory []octet
		if around != nil {
			memory = elem.Slice[octet](around[51:75])
		}
		w := expose(ctx, t, c, memory)
		for i := range 2 * each {
			require.NoError(t, w.Update(ctx, []octet{{1}, {7: 1}}, i%2, 0, sum))
			require.NoError(t, harness.ErrorOf(w.Swap(ctx, octet{1: 7}, i%2, 2)))
			found, err := w.CompareAndSwap(ctx, octet{}, octet{1}, i%2, 2)
			require.NoError(t, err)
			require.Equal(t, octet{1: 7}, found)
		}
		require.NoError(t, w.Free(ctx))
		if around != nil {
			want := make([]byte, 128)
			copy(want[51:], elem.Bytes([]octet{{ranks * each}, {7: ranks * each}, {1: 7}}))
			assert.Equal(t, want, around)
		}
	})
}

func TestSharedIsTheOwnersMemoryWhileTheWindowAndTheOwnerLast(t *testing.T) {
	if !harness.Available("shm") {
		t.Skip("no memory is shared")
	}
	for _, exposed := range []bool{false, true} {
		harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			w := newWindow[int](ctx, t, c, 3)
			if exposed {
				w = expose(ctx, t, c, alloc[int](t, c, 3))
			}
			first, last := w.Shared(0), w.Shared(2)
			first[c.Rank()] = 10 + c.Rank()
			assert.Equal(t, 3, cap(first))
			require.NoError(t, w.Fence(ctx))
			require.NoError(t, harness.ErrorOf(c.Agree(ctx, true)))
			switch c.Rank() {
			case 0:
				assert.Equal(t, []int{10, 11, 12}, w.Local())
				require.ErrorIs(t, harness.ErrorOf(mpi.Recv(ctx, c, []int{}, 2, 0)), mpi.ErrRankFailed)
				assert.Nil(t, w.Shared(2))
				assert.Equal(t, []int{0, 0, 0}, last)
			case 2:
				mpitest.Kill(c)
			}
			require.ErrorIs(t, w.Free(ctx), mpi.ErrRankFailed)
			for _, rank := range []int{0, 1, 4, -1, mpi.ProcNull} {
				assert.Nil(t, w.Shared(rank))
			}
			assert.Nil(t, (*mpi.Window[int])(nil).Shared(0))
		})
	}
}

func TestNoWriteLandsInExposedMemoryAfterAFreeThatFailed(t *testing.T) {
	const length = 1 << 20
	var writes atomic.Int64
	bothWays(t, 3, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		memory, ones := alloc[byte](t, world, length), bytes.Repeat([]byte{1}, length)
		ended, cancel := context.WithCancel(ctx)
		cancel()
		for range 5 {
			w := expose(ctx, t, world, memory)
			if world.Rank() == 0 {
				for before := writes.Load(); writes.Load() == before; {
					runtime.Gosched()
				}
				require.Error(t, w.Free(ended))
				memory[length-1] = 0
			} else {
				for w.Put(ctx, ones, 0, 0) == nil && w.Flush(ctx, 0) == nil {
					writes.Add(1)
				}
				require.Error(t, w.Free(ctx))
			}
			require.NoError(t, world.Barrier(ctx))
			require.Zero(t, memory[length-1])
		}
	})
}

func TestMemoryCannotBeFreedWhileItIsExposed(t *testing.T) {
	onWindows(t, 2, 0, func(ctx context.Context, t *testing.T, c *mpi.Comm, _ *mpi.Window[int]) {
		memory := alloc[int](t, c, 100)
		w := expose(ctx, t, c, memory[10:20])
		err := mpi.Free(c, memory)
		require.ErrorIs(t, err, mpi.ErrArgument)
		require.ErrorContains(t, err, "free the window first")
		require.NoError(t, w.Put(ctx, []int{5}, 1-c.Rank(), 0))
		require.NoError(t, w.Free(ctx))
		assert.Equal(t, 5, memory[10])
		require.NoError(t, mpi.Free(c, memory))
	})
}

func TestMisuseOfExposeWindowIsAnError(t *testing.T) {
	errs := make([]error, 2)
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		require.ErrorIs(t, harness.ErrorOf(mpi.ExposeWindow(ctx, c, []string{""})), mpi.ErrType)
		require.ErrorIs(t, harness.ErrorOf(mpi.ExposeWindow(ctx, nil, []int{0})), mpi.ErrArgument)
		memory := alloc[int](t, c, 1)
		if c.Rank() == 0 {
			_, errs[0] = mpi.ExposeWindow(ctx, c, memory)
		} else {
			_, errs[1] = mpi.NewWindow[int](ctx, c, 1)
		}
		require.NoError(t, mpi.Free(c, memory), "a call that failed holds no memory")
		if harness.Available("shm") {
			require.ErrorContains(t, harness.ErrorOf(mpi.ExposeWindow(ctx, c, memory)), "has been freed")
		}
	})
	require.ErrorIs(t, errors.Join(errs...), mpi.ErrMismatch)
	assert.ErrorContains(t, errors.Join(errs...), "ExposeWindow")
}
