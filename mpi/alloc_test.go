package mpi_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/mpi"
)

func alloc[T any](t *testing.T, c *mpi.Comm, n int) []T {
	t.Helper()
	buf, err := mpi.Alloc[T](c, n)
	require.NoError(t, err)
	require.Equal(t, [2]int{n, n}, [2]int{len(buf), cap(buf)})
	return buf
}

func TestAllocIsZeroedEvenWhereFreedMemoryLay(t *testing.T) {
	harness.RunEverywhere(t, 1, func(_ context.Context, t *testing.T, c *mpi.Comm) {
		for _, n := range []int{0, 1, 100, 8 << 10, 8<<10 + 1, 40_000, 40_000, 9000} {
			buf := alloc[float64](t, c, n)
			assert.False(t, slices.ContainsFunc(buf, func(x float64) bool { return x != 0 }))
			for i := range buf {
				buf[i] = 1
			}
			require.NoError(t, mpi.Free(c, buf))
		}
		require.NoError(t, mpi.Free(c, alloc[struct{}](t, c, 5)))
	})
}

func TestAllocAndFreeRefuseMisuse(t *testing.T) {
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		_, err := mpi.Alloc[*int](c, 1)
		require.ErrorIs(t, err, mpi.ErrType)
		for _, n := range []int{-1, math.MaxInt, 1 << 62} {
			_, err = mpi.Alloc[int64](c, n)
			require.ErrorIs(t, err, mpi.ErrArgument)
		}
		_, err = mpi.Alloc[byte](nil, 1)
		require.ErrorIs(t, err, mpi.ErrArgument)

		for _, n := range []int{2, harness.Long} {
			buf, other := alloc[byte](t, c, n), harness.Dup(ctx, t, c)
			for _, wrong := range [][]byte{nil, {}, buf[:0], buf[1:], buf[:n-1], make([]byte, n)} {
				require.ErrorIs(t, mpi.Free(c, wrong), mpi.ErrArgument)
			}
			require.ErrorIs(t, mpi.Free(nil, buf), mpi.ErrArgument)
			require.NoError(t, mpi.Free(other, buf))
			require.ErrorIs(t, mpi.Free(c, buf), mpi.ErrArgument)
		}

		kept := alloc[byte](t, c, harness.Long)
		require.NoError(t, c.Finalize(ctx))
		require.ErrorIs(t, mpi.Free(c, kept), mpi.ErrFinalized)
		_, err = mpi.Alloc[byte](c, harness.Long)
		require.ErrorIs(t, err, mpi.ErrFinalized)
	})
}

func TestThousandsOfAllocsTakeFewDescriptors(t *testing.T) {
	if !harness.Available("shm") {
		t.Skip("no memory is shared")
	}
	harness.Run(t, 1, func(_ context.Context, t *testing.T, c *mpi.Comm) {
		before := leak.Descriptors()
		for i := range 5000 {
			alloc[byte](t, c, []int{10, 100 << 10}[i%2])
		}
		assert.LessOrEqual(t, leak.Descriptors()-before, 4)
	})
}
