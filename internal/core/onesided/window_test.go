package onesided

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
)

func TestSharedPartsFollowEachOtherUnlessAllRanksLetThemScatter(t *testing.T) {
	harness.RunEverywhere(t, 3, func(_ context.Context, t *testing.T, c *mpi.Comm) {
		checkShared(t, c, c.Rank() > 0, 5)
		checkShared(t, c, true, os.Getpagesize())
	})
}

func checkShared(t *testing.T, c *mpi.Comm, scattered bool, wantDistance int) {
	w, err := Open(harness.Core(c), Config{Flavor: Shared, Size: 5 * c.Rank(), Unit: 1 + c.Rank(), Alignment: 1024, Scattered: scattered})
	require.NoError(t, err)
	empty, _ := w.Part(0)
	assert.Equal(t, wantDistance > 5, empty == nil)
	second, _ := w.Part(1)
	third, unit := w.Part(2)
	distance, _ := elem.Offset(second, third)
	assert.Equal(t, []int{5, 10, 3, wantDistance, 0, 1}, []int{len(second), len(third), unit, distance, elem.Padding(second, 1024), w.FirstPart()})
	third[c.Rank()] = byte(c.Rank() + 1)
	require.NoError(t, w.Fence(true))
	assert.Equal(t, []byte{1, 2, 3}, third[:3])
	require.NoError(t, w.Free())
}

func TestAWindowThatCannotBeMadeFailsOnEveryRank(t *testing.T) {
	harness.Run(t, 2, func(_ context.Context, t *testing.T, c *mpi.Comm) {
		_, err := Open(harness.Core(c), Config{Flavor: Shared, Size: 8, Unit: 1})
		require.ErrorIs(t, err, ErrShared)
		_, err = Open(harness.Core(c), Config{Flavor: Allocated, Size: c.Rank() << 60, Unit: 1})
		require.ErrorIs(t, err, []error{mpi.ErrRevoked, ErrNoMemory}[c.Rank()])
	}, harness.WithHosts(func(rank int) int { return rank }))
}

func TestOnlyAttachedBytesAreReached(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		f, peer := open(ctx, t, c, Dynamic, 4), 1-c.Rank()
		require.ErrorIs(t, f.Attach(f.first+8, make([]byte, 1)), ErrAttach)
		require.ErrorIs(t, f.Attach(f.first-8, make([]byte, 9)), ErrAttach)
		require.ErrorIs(t, f.Detach(f.first+8), ErrAttach)
		f.must(f.Detach(f.first))
		for _, i := range []int{3, 0, 1} {
			f.must(f.Attach(f.first+8*i, elem.Bytes(f.local[i:i+1])))
		}
		f.must(f.Fence(false))
		f.must(f.Do(&Access{Verb: Accumulate, Target: f.at(peer, 0, 2), Operand: bufferOf(1, 2)}))
		f.must(f.Do(&Access{Verb: Accumulate, Target: Target{peer, f.first, everyNth(t, 3, 2), 1}, Operand: bufferOf(10, 40)}))
		f.must(f.Fence(false))
		f.must(f.Do(&Access{Verb: Put, Target: f.at(peer, 1, 3), Operand: bufferOf(7, 7, 7)}))
		err := f.Fence(true)
		require.ErrorIs(t, err, ErrRange)
		require.ErrorContains(t, err, "has not attached all of the 24 bytes at 0x10008")
		assert.Equal(t, []int64{11, 2, 0, 40}, f.local)
		f.must(f.Free())
	})
}
