package mpi_test

import (
	"bytes"
	"context"
	"errors"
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

func TestAllocatedMemoryServesEveryKindOfSendAndReceive(t *testing.T) {
	const n = harness.Long
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		memory, peer := alloc[byte](t, c, 2*n+1), 1-c.Rank()
		out, in := memory[1:][:n], memory[1+n:]
		sends := []func(to int) error{
			func(to int) error { return mpi.Send(ctx, c, out, to, 0) },
			func(to int) error { return mpi.Ssend(ctx, c, out, to, 0) },
			func(to int) error { return harness.ErrorOf(mpi.Isend(c, out, to, 0).Wait(ctx)) },
		}
		receives := []func(from int) error{
			func(from int) error { return harness.ErrorOf(mpi.Recv(ctx, c, in, from, 0)) },
			func(int) error { return harness.ErrorOf(mpi.Irecv(c, in, mpi.AnySource, mpi.AnyTag).Wait(ctx)) },
			func(from int) error {
				got, _, err := mpi.RecvAlloc[byte](ctx, c, from, 0)
				copy(in, got)
				return err
			},
			func(from int) error {
				_, err := c.Probe(ctx, from, 0)
				return errors.Join(err, harness.ErrorOf(mpi.Recv(ctx, c, in, from, 0)))
			},
		}
		for i := range len(sends) * len(receives) {
			want := harness.RandomBytes(i, n)
			if c.Rank() == i/len(receives)%2 {
				copy(out, want)
				require.NoError(t, sends[i%len(sends)](peer))
			} else {
				require.NoError(t, receives[i%len(receives)](peer))
				require.True(t, bytes.Equal(want, in), "turn %d", i)
			}
		}
		require.NoError(t, c.Barrier(ctx))
		for _, other := range []int{peer, c.Rank()} {
			copy(out, harness.RandomBytes(c.Rank(), n))
			require.NoError(t, harness.ErrorOf(mpi.Sendrecv(ctx, c, out, other, 1, in, other, 1)))
			require.True(t, bytes.Equal(harness.RandomBytes(other, n), in))
		}
		require.NoError(t, mpi.Free(c, memory))
	})
}

func TestFreeLetsPendingSendsGoOnAndFailsPendingReceives(t *testing.T) {
	const n = harness.Long
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		want := harness.RandomBytes(1, 2*n)
		if c.Rank() == 1 {
			harness.AwaitSignal(ctx, t, c, 0)
			require.True(t, bytes.Equal(want, harness.Receive[byte](ctx, t, c, 0, 0)))
			return
		}
		out, in := alloc[byte](t, c, 2*n), alloc[byte](t, c, 2*n)
		copy(out, want)
		sent, received := mpi.Isend(c, out, 1, 0), mpi.Irecv(c, in[n:], 1, 0)
		require.NoError(t, errors.Join(mpi.Free(c, out), mpi.Free(c, in)))
		require.ErrorIs(t, harness.ErrorOf(received.Wait(ctx)), mpi.ErrFinalized)
		harness.Signal(ctx, t, c, 1)
		require.NoError(t, harness.ErrorOf(sent.Wait(ctx)))
	})
}
