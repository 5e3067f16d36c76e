package fileio_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/core/fileio"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/mpi"
)

func TestMain(m *testing.M) { leak.Main(m) }

// indices is an array in which each element is its index.
func indices(n int) []int32 {
	all := make([]int32, n)
	for i := range all {
		all[i] = int32(i)
	}
	return all
}

func pack(t *testing.T, array []int32, b mpi.Block) []int32 {
	packed, err := mpi.Pack([]int32{}, array, b)
	require.NoError(t, err)
	return packed
}

func blockOf(shape []int, box fileio.Box) mpi.Block {
	b := mpi.Array(shape...)
	for dim, r := range box {
		b = b.Slice(dim, r.Start, r.Start+r.Count)
	}
	return b
}

// writeFortran writes the indices of a shape in Fortran's order, with their bytes swapped.
func writeFortran(t *testing.T, path string, shape []int) {
	text := fmt.Sprintf("{'descr': '>i4', 'fortran_order': True, 'shape': (%s,)}\n", strings.Trim(strings.ReplaceAll(fmt.Sprint(shape), " ", ","), "[]"))
	file := append([]byte{0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, byte(len(text)), 0}, text...)
	for at := range mpi.Array(shape...).Len() {
		index := 0
		for _, size := range shape {
			index, at = index*size+at%size, at/size
		}
		file = binary.BigEndian.AppendUint32(file, uint32(index))
	}
	require.NoError(t, os.WriteFile(path, file, 0o600))
}

// cut divides a box among n ranks. Some may get nothing.
func cut(random *rand.Rand, box fileio.Box, n int) []fileio.Box {
	if n == 1 {
		return []fileio.Box{box}
	}
	dim, first := random.IntN(len(box)), 1+random.IntN(n-1)
	low, high, count := slices.Clone(box), slices.Clone(box), random.IntN(box[dim].Count+1)
	low[dim].Count, high[dim] = count, fileio.Range{Start: box[dim].Start + count, Count: box[dim].Count - count}
	return append(cut(random, high, first), cut(random, low, n-first)...)
}

// memoryFor returns an array of -1, and a block of it that is as long as a box.
func memoryFor(random *rand.Rand, box fileio.Box) ([]int32, mpi.Block) {
	n, shape, inner := box.Len(), make([]int, len(box)), slices.Clone(box)
	switch random.IntN(4) {
	case 0:
		return slices.Repeat([]int32{-1}, n), mpi.Array(n)
	case 1:
		return slices.Repeat([]int32{-1}, n+2), mpi.Pick(random.Perm(n + 2)[:n]...)
	case 2: // another shape
		slices.Reverse(inner)
	}
	for dim := range inner {
		inner[dim].Start = random.IntN(2)
		shape[dim] = inner[dim].Start + inner[dim].Count + random.IntN(2)
	}
	return slices.Repeat([]int32{-1}, mpi.Array(shape...).Len()), blockOf(shape, inner)
}

func TestAnyPartsFromAnyMemoryAreSavedAndLoaded(t *testing.T) {
	const ranks = 4
	for _, sizes := range [][2]int{{8, 1 << 20}, {100, 1 << 20}, {40, 1}, {1 << 20, 16}} {
		fileio.SetSizes(t, sizes[0], sizes[1])
		dir := t.TempDir()
		harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			for seed := range uint64(testsize.Pick(2, 20)) {
				common, own := rand.New(rand.NewPCG(seed, uint64(sizes[0]))), rand.New(rand.NewPCG(seed, uint64(c.Rank()-sizes[0])))
				shape := make([]int, 1+common.IntN(4))
				for dim := range shape {
					shape[dim] = 1 + common.IntN(testsize.Pick(4, 6))
				}
				roundTrip(ctx, t, c, dir, shape, cut(common, fileio.Whole(shape), ranks)[c.Rank()], cut(own, fileio.Whole(shape), 2)[0], own)
			}
		})
	}
}

// roundTrip saves one box, and loads another from that file and from one in Fortran's order.
func roundTrip(ctx context.Context, t *testing.T, c *mpi.Comm, dir string, shape []int, saved, loaded fileio.Box, random *rand.Rand) {
	all := indices(mpi.Array(shape...).Len())
	if c.Rank() == 0 {
		writeFortran(t, dir+"/fortran.npy", shape)
	}
	array, from := memoryFor(random, saved)
	require.NoError(t, mpi.Unpack(array, pack(t, all, blockOf(shape, saved)), from))
	require.NoError(t, mpi.SaveArray(ctx, c, dir+"/c.npy", array, from, blockOf(shape, saved)))
	require.True(t, strings.HasSuffix(contents(t, dir+"/c.npy"), string(elem.Bytes(all))), "%v of %v", saved, shape)
	for _, name := range []string{"/c.npy", "/fortran.npy"} {
		array, into := memoryFor(random, loaded)
		want := slices.Clone(array)
		require.NoError(t, mpi.Unpack(want, pack(t, all, blockOf(shape, loaded)), into))
		require.NoError(t, mpi.LoadArray(ctx, c, dir+name, array, into, blockOf(shape, loaded)))
		require.True(t, slices.Equal(want, array), "%v of %v in %s", loaded, shape, name)
	}
}

func contents(t *testing.T, path string) string {
	b, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(b)
}

// slab is a rank's even share of one dimension.
func slab(c *mpi.Comm, shape []int, dim int) fileio.Box {
	box, from, to := fileio.Whole(shape), shape[dim]*c.Rank()/c.Size(), shape[dim]*(c.Rank()+1)/c.Size()
	box[dim] = fileio.Range{Start: from, Count: to - from}
	return box
}

func TestPiecesCrossEveryTransport(t *testing.T) {
	shape := []int{testsize.Pick(3, 120), 3, testsize.Pick(300, 1000)}
	fileio.SetSizes(t, testsize.Pick(3600, 4*harness.Long), 1<<20)
	harness.EachSetup(t, func(t *testing.T, s harness.Setup) {
		dir := t.TempDir()
		harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			roundTrip(ctx, t, c, dir, shape, slab(c, shape, 2), slab(c, shape, 1), rand.New(rand.NewPCG(1, uint64(c.Rank()))))
		}, s.Options...)
	})
}

// A tally keeps the buffers of the reads and writes of data, by step.
type tally struct {
	sync.Mutex
	buffers map[string][][]byte
}

func count(t *testing.T) *tally {
	const longestHeader = 128
	seen := &tally{buffers: map[string][][]byte{}}
	fileio.Before(t, func(step string, _ int, bytes []byte) error {
		seen.Lock()
		defer seen.Unlock()
		if len(bytes) > longestHeader {
			seen.buffers[step] = append(seen.buffers[step], bytes)
		}
		return nil
	})
	return seen
}

func TestReadsAndWritesAreWholeTilesWhateverTheSplit(t *testing.T) {
	const tile, tiles = 2 << 10, 8
	shape := []int{16, 16, 16}
	fileio.SetSizes(t, tile, tile/2)
	for dim := range shape {
		dir, seen := t.TempDir(), count(t)
		writeFortran(t, dir+"/fortran.npy", shape)
		harness.Run(t, 4, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			place := blockOf(shape, slab(c, shape, dim))
			array, all := make([]int32, place.Len()), mpi.Array(place.Len())
			require.NoError(t, mpi.SaveArray(ctx, c, dir+"/c.npy", array, all, place))
			require.NoError(t, mpi.LoadArray(ctx, c, dir+"/c.npy", array, all, place))
			require.NoError(t, mpi.LoadArray(ctx, c, dir+"/fortran.npy", array, all, place))
		})
		assert.Len(t, seen.buffers["write"], tiles, "dimension %d", dim)
		assert.Len(t, seen.buffers["read"], 2*tiles, "dimension %d", dim)
	}
}

func TestALongContiguousPartIsNotCopied(t *testing.T) {
	fileio.SetSizes(t, 2<<10, 1<<10)
	path, seen, whole := filepath.Join(t.TempDir(), "a.npy"), count(t), make([]int32, 4<<10)
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		b := mpi.Array(4, 2, 512).Face(1, c.Rank())
		require.NoError(t, mpi.SaveArray(ctx, c, path, whole, b, b))
		require.NoError(t, mpi.LoadArray(ctx, c, path, whole, b, b))
	})
	buffers := slices.Concat(seen.buffers["write"], seen.buffers["read"])
	assert.Len(t, buffers, 16)
	for _, buffer := range buffers {
		_, inArray := elem.Offset(elem.Bytes(whole), buffer)
		assert.True(t, inArray)
	}
}

func TestScratchIsTwoTilesHoweverLargeTheArray(t *testing.T) {
	if race.Enabled {
		t.Skip("under the race detector, a request receives into a copy")
	}
	const ranks, tiles, tcpWindow = 2, 17 << 20, 8 << 20
	allowed := tiles
	if !harness.Available("shm") {
		allowed += tcpWindow // what TCP keeps for resending is on the same heap
	}
	shape, dir := []int{128, 256, 768}, t.TempDir() // 96 MiB
	writeFortran(t, dir+"/fortran.npy", shape)
	harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		place := blockOf(shape, slab(c, shape, 2))
		// No strides lead from this shape to the other, so the pieces are staged too.
		array, part := make([]int32, 257*place.Len()/256), mpi.Array(place.Len()/256, 257).Slice(1, 0, 256)
		for _, call := range []func() error{
			func() error { return mpi.SaveArray(ctx, c, dir+"/c.npy", array, part, place) },
			func() error { return mpi.LoadArray(ctx, c, dir+"/c.npy", array, part, place) },
			func() error { return mpi.LoadArray(ctx, c, dir+"/fortran.npy", array, part, place) },
		} {
			var before, after runtime.MemStats
			require.NoError(t, c.Barrier(ctx))
			runtime.ReadMemStats(&before)
			require.NoError(t, call())
			runtime.ReadMemStats(&after)
			assert.Less(t, int(after.TotalAlloc-before.TotalAlloc), ranks*allowed)
		}
	})
}
