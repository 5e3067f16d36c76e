package mpi_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

// offsets returns an array whose every element is its own offset.
func offsets(n int) []int {
	array := make([]int, n)
	for i := range array {
		array[i] = i
	}
	return array
}

// randomBlock returns a block, the length of its array, and the offsets in it, found the slow way.
func randomBlock(rng *rand.Rand) (b mpi.Block, length int, inside []int) {
	if rng.IntN(3) == 0 {
		length = rng.IntN(200)
		inside = rng.Perm(length)[:rng.IntN(length+1)]
		return mpi.Pick(inside...), length, inside
	}
	shape := make([]int, rng.IntN(5))
	for dim := range shape {
		shape[dim] = 1 + rng.IntN(7)
	}
	b = mpi.Array(shape...)
	length = b.Len()
	inside = offsets(length)
	stride := length
	for dim, size := range shape {
		stride /= size
		start, end := 0, size
		for range rng.IntN(3) {
			from := rng.IntN((end-start)/2 + 1)
			to := end - start - rng.IntN((end-start-from)/2+1)
			b, start, end = b.Slice(dim, from, to), start+from, start+to
		}
		inside = slices.DeleteFunc(inside, func(i int) bool { return i/stride%size < start || i/stride%size >= end })
	}
	return b, length, inside
}

func TestPackAndUnpackTouchJustTheBlock(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	buf := []int{}
	for range 1000 {
		b, length, inside := randomBlock(rng)
		require.Len(t, inside, b.Len())

		var err error
		buf, err = mpi.Pack(buf, offsets(length), b)
		require.NoError(t, err)
		require.Equal(t, inside, buf)

		got, want := slices.Repeat([]int{-1}, length), slices.Repeat([]int{-1}, length)
		for _, i := range inside {
			want[i] = i
		}
		require.NoError(t, mpi.Unpack(got, buf, b))
		require.Equal(t, want, got)
	}
}

func TestElementsWithPointersPack(t *testing.T) {
	array, pairs := make([]*int, 200), mpi.Array(100, 2)
	for i := range array {
		array[i] = new(i)
	}
	buf, err := mpi.Pack(nil, array, pairs.Face(1, 1))
	require.NoError(t, err)
	require.NoError(t, mpi.Unpack(array, buf, pairs.Face(1, 0)))
	for i, p := range array {
		require.Equal(t, i|1, *p)
	}
	buf, err = mpi.Pack(buf, array, mpi.Pick(7, 3, 7))
	require.NoError(t, err)
	require.NoError(t, mpi.Unpack(array, buf, mpi.Pick(2, 1, 0)))
	assert.Equal(t, []int{7, 3, 7}, []int{*array[0], *array[1], *array[2]})
}

func TestEmptyBlocksPack(t *testing.T) {
	for _, b := range []mpi.Block{{}, mpi.Pick(), mpi.Array(3, 0).Face(0, 2), mpi.Array(0, 3).Slice(0, 0, 0).Face(1, 2)} {
		buf, err := mpi.Pack([]int{1}, nil, b)
		require.NoError(t, err)
		assert.Empty(t, buf)
		assert.NoError(t, mpi.Unpack(nil, buf, b))
	}
}

func TestPackingAllocatesNothingWithAReusedBuffer(t *testing.T) {
	for _, side := range []int{5, 50} {
		array, buf := offsets(4*side*6), make([]int, 4*side)
		var err error
		assert.Zero(t, testing.AllocsPerRun(10, func() {
			if buf, err = mpi.Pack(buf, array, mpi.Array(4, side, 6).Face(2, 4)); err == nil {
				err = mpi.Unpack(array, buf, mpi.Array(4, side, 6).Face(2, 0))
			}
		}))
		require.NoError(t, err)
	}
}

func TestBadBlocksAreExplained(t *testing.T) {
	array, whole := offsets(12), mpi.Array(3, 4)
	for want, b := range map[string]mpi.Block{
		"has 12 elements, but the block was cut from an Array of 15": mpi.Array(3, 5).Face(0, 0),
		"has 12 elements, but the Pick has the index 12":             mpi.Pick(3, 12, 4),
		"negative index -2, at position 1":                           mpi.Pick(3, -2),
		"a Pick has no dimensions":                                   mpi.Pick(3, 4).Face(0, 0),
		"shape [3 -4]":                                               mpi.Array(3, -4).Face(0, 0),
		"shape [4611686018427387903 4]":                              mpi.Array(math.MaxInt/2, 4),
		"17 dimensions, and the limit is 16":                         mpi.Array(make([]int, 17)...),
		"shape [3 4] has no dimension 2":                             whole.Face(2, 0),
		"shape [3 4] has no dimension -1":                            whole.Face(-1, 0),
		"shape [3 4] has no [-1:0] in dimension 0":                   whole.Face(0, -1),
		"shape [3 4] has no [2:1] in dimension 1":                    whole.Slice(1, 2, 1),
		"shape [3 2] has no [2:3] in dimension 1":                    whole.Slice(1, 1, 3).Face(1, 2),
		"shape [3 4] has no [9223372036854775807:-":                  whole.Face(1, math.MaxInt),
	} {
		_, err := mpi.Pack(nil, array, b)
		require.ErrorIs(t, err, mpi.ErrArgument)
		require.ErrorContains(t, err, want)
		err = mpi.Unpack(array, nil, b)
		require.ErrorIs(t, err, mpi.ErrArgument)
		require.ErrorContains(t, err, want)
	}
}

func TestAPickKeepsItsOwnIndicesAndMayRepeatOneOnlyToBeRead(t *testing.T) {
	indices := []int{4, 1, 4}
	pick := mpi.Pick(indices...)
	clear(indices)
	assert.True(t, map[mpi.Block]bool{pick: true}[pick])
	for _, length := range []int{5, 50} {
		buf, err := mpi.Pack(nil, offsets(length), pick)
		require.NoError(t, err)
		assert.Equal(t, []int{4, 1, 4}, buf)
		err = mpi.Unpack(offsets(length), buf, pick)
		require.ErrorIs(t, err, mpi.ErrArgument)
		require.ErrorContains(t, err, "the index 4 more than once")
	}
}

func TestBadPackingBuffersAreRefused(t *testing.T) {
	array, column := offsets(12), mpi.Array(3, 4).Face(1, 1)
	err := mpi.Unpack(array, make([]int, 4), column)
	require.ErrorIs(t, err, mpi.ErrArgument)
	require.ErrorContains(t, err, "the buffer has 4 elements, but a block of shape [3 1] has 3")
	require.ErrorIs(t, mpi.Unpack(array, array[:3], column), mpi.ErrArgument)
	_, err = mpi.Pack(array[:0], array, column)
	require.ErrorIs(t, err, mpi.ErrArgument)
	assert.Equal(t, offsets(12), array)
}

func TestSendrecvBlockShiftsAColumnIntoARow(t *testing.T) {
	mpitest.Run(t, 2, func(ctx context.Context, world *mpi.Comm) error {
		array, square := offsets(9), mpi.Array(3, 3)
		dest, source, want := 1, mpi.ProcNull, offsets(9)
		if world.Rank() == 1 {
			dest, source, want = mpi.ProcNull, 0, []int{2, 5, 8, 3, 4, 5, 6, 7, 8}
		}
		status, err := mpi.SendrecvBlock(ctx, world, array, square.Face(1, 2), dest, 7, square.Face(0, 0), source, 7)
		assert.Equal(t, source, status.Source)
		assert.Equal(t, want, array)
		return err
	})
}

func TestSendrecvBlockSwapsLongBlocksThatOverlap(t *testing.T) {
	const rows = 100_000
	mpitest.Run(t, 2, func(ctx context.Context, world *mpi.Comm) error {
		me, matrix := world.Rank(), mpi.Array(rows, 2)
		for _, peers := range [][2]int{{1 - me, 1 - me}, {[]int{1, mpi.ProcNull}[me], []int{mpi.ProcNull, 0}[me]}} {
			array, want := offsets(2*rows), offsets(2*rows)
			for i := range array {
				array[i], want[i] = i+me, i+me
				if i%2 == 1 && peers[1] != mpi.ProcNull {
					want[i] = i + 1 - me
				}
			}
			_, err := mpi.SendrecvBlock(ctx, world, array, matrix.Face(1, 1), peers[0], 0, matrix.Face(1, 1), peers[1], 0)
			require.NoError(t, err)
			assert.True(t, slices.Equal(want, array))
		}
		return nil
	})
}

func TestSendrecvBlockLeavesTheArrayAloneOnAnError(t *testing.T) {
	mpitest.Run(t, 1, func(ctx context.Context, world *mpi.Comm) error {
		array, whole := offsets(6), mpi.Array(2, 3)
		row, column := whole.Face(0, 1), whole.Face(1, 0)
		for want, blocks := range map[error][2]mpi.Block{
			mpi.ErrTruncated: {row, column},
			mpi.ErrType:      {column, row},
			mpi.ErrArgument:  {row, whole.Face(0, 2)},
		} {
			_, err := mpi.SendrecvBlock(ctx, world, array, blocks[0], 0, 0, blocks[1], 0, 0)
			require.ErrorIs(t, err, want)
		}
		assert.Equal(t, offsets(6), array)

		_, err := mpi.SendrecvBlock(ctx, world, make([]string, 6), row, 0, 0, row, 0, 0)
		require.ErrorIs(t, err, mpi.ErrType)
		_, err = mpi.SendrecvBlock(ctx, nil, array, row, 0, 0, row, 0, 0)
		require.ErrorIs(t, err, mpi.ErrArgument)
		return nil
	})
}

func TestSendrecvBlockAllocatesNothing(t *testing.T) {
	if race.Enabled {
		t.Skip("pools drop things at random under the race detector")
	}
	mpitest.Run(t, 1, func(ctx context.Context, world *mpi.Comm) (err error) {
		for _, rows := range []int{4, 1000, 100_000} {
			array, matrix := offsets(2*rows), mpi.Array(rows, 2)
			assert.Zero(t, testing.AllocsPerRun(20, func() {
				_, err = mpi.SendrecvBlock(ctx, world, array, matrix.Face(1, 0), 0, 0, matrix.Face(1, 1), 0, 0)
			}), "%d rows", rows)
			require.NoError(t, err)
		}
		return nil
	})
}

func TestBytesSharesMemoryAndRefusesPointers(t *testing.T) {
	pairs := make([][2]uint16, 2)
	raw, err := mpi.Bytes(pairs)
	require.NoError(t, err)
	require.Len(t, raw, 8)
	raw[6], raw[7] = 1, 1
	assert.Equal(t, [][2]uint16{{0, 0}, {0, 257}}, pairs)

	_, err = mpi.Bytes([]string{"a"})
	require.ErrorIs(t, err, mpi.ErrType)
	assert.ErrorContains(t, err, "string")
}
