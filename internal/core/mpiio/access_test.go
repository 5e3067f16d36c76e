package mpiio

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/typemap"
)

// deal gives each of some addresses to one of the ranks or to none, in short runs.
func deal(random *rand.Rand, ranks, size int) [][]int {
	addresses := make([][]int, ranks+1)
	for at := 0; at < size; {
		owner := random.IntN(ranks + 1)
		for end := min(size, at+1+random.IntN(9)); at < end; at++ {
			addresses[owner] = append(addresses[owner], at)
		}
	}
	return addresses[:ranks]
}

func typeOf(t *testing.T, addresses []int) *typemap.Type {
	var blocks []typemap.Block
	for _, at := range addresses {
		blocks = append(blocks, typemap.Block{Displacement: at, Count: 1, Type: byteType})
	}
	m, err := typemap.Struct(blocks)
	require.NoError(t, err)
	return m
}

func TestAccessesMoveTheBytesOfTheirViewsAndNoOthers(t *testing.T) {
	const ranks, size, trials = 3, 900, 12
	set(t, &tileSize, 100)
	set(t, &widestGap, 12)
	everyOther, err := typemap.Resized(byteType, 0, 2)
	require.NoError(t, err)
	model := harness.RandomBytes(0, size)
	final := onFile(t, ranks, model, func(t *testing.T, f *fixture) {
		random, model := rand.New(rand.NewPCG(1, 2)), slices.Clone(model)
		for trial := range trials {
			dealt, given := deal(random, ranks, size), harness.RandomBytes(1+trial, size)
			switch trial / 4 {
			case 1:
				dealt[1] = nil
			case 2:
				slices.Reverse(dealt[2])
			}
			for _, at := range slices.Concat(dealt...) {
				model[at] = given[at]
			}
			mine, stride := dealt[f.rank], 1+trial/2%2
			require.NoError(t, f.SetView(View{Unit: 1, Filetype: typeOf(t, mine)}, 0, nil))
			memory := make([]byte, max(0, (len(mine)-1)*stride+1))
			for i, at := range mine {
				memory[i*stride] = given[at]
			}
			a := Access{Write: true, Collective: trial%2 == 0, Memory: memory, Type: []*typemap.Type{byteType, everyOther}[stride-1], Count: len(mine)}
			f.all(a)
			a.Write, a.Memory = false, make([]byte, len(memory))
			f.all(a)
			require.Equal(t, memory, a.Memory, "trial %d", trial)

			f.setStripes(0, 1, 1)
			whole := make([]byte, size)
			f.all(Access{}.of(whole))
			require.Equal(t, model, whole, "trial %d", trial)
		}
	})
	assert.Len(t, final, size)
}

func TestFinelyInterleavedViewsTakeOneCallForEachTile(t *testing.T) {
	const ranks, tile, tiles = 4, 256, 10
	set(t, &tileSize, tile)
	calls, longest := countCalls(t)
	final := onFile(t, ranks, nil, func(t *testing.T, f *fixture) {
		f.setStripes(f.rank, 1, ranks)
		mine, got := bytes.Repeat([]byte{byte(f.rank)}, tile*tiles/ranks), make([]byte, tile*tiles/ranks)
		f.all(Access{Write: true, Collective: true}.of(mine))
		f.all(Access{Collective: true}.of(got))
		assert.Equal(t, mine, got)
	})
	assert.Equal(t, bytes.Repeat([]byte{0, 1, 2, 3}, tile*tiles/ranks), final)
	assert.EqualValues(t, 2*tiles, calls.Load())
	assert.EqualValues(t, tile, longest.Load())
}

func TestReadsStopAtTheEndOfTheFile(t *testing.T) {
	set(t, &tileSize, 16)
	content := harness.RandomBytes(1, 103)
	onFile(t, 2, content, func(t *testing.T, f *fixture) {
		for _, collective := range []bool{false, true} {
			f.setStripes(4*f.rank, 4, 8)
			want := bytes.Repeat([]byte{0xee}, 200)
			got, count := slices.Clone(want), 0
			for at, b := range content {
				if at/4%2 == f.rank {
					want[count] = b
					count++
				}
			}
			n, err := f.Do(Access{Collective: collective, Positioning: Individual}.of(got))
			require.NoError(t, err)
			assert.Equal(t, count, n)
			assert.Equal(t, want, got)
			assert.Equal(t, count, f.Position())
			assert.Equal(t, count, f.view.Load().end(len(content)))
		}
	})
}

func TestExternal32IsConvertedInBoundedPieces(t *testing.T) {
	const count = 50
	set(t, &tileSize, 64)
	_, longest := countCalls(t)
	long := typemap.Of(typemap.Long)
	final := onFile(t, 2, nil, func(t *testing.T, f *fixture) {
		f.setStripes(4*f.rank, 4, 8)
		v := f.View()
		v.Unit, v.External = 4, true
		require.NoError(t, f.SetView(v, 0, nil))
		mine, got := make([]int64, count), make([]int64, count+3)
		for i := range mine {
			mine[i] = -int64(2*i + f.rank)
		}
		f.all(Access{Write: true, Collective: true, Memory: elem.Bytes(mine), Type: long, Count: count})
		n, err := f.Do(Access{Collective: true, Memory: elem.Bytes(got), Type: long, Count: len(got)})
		require.NoError(t, err)
		assert.Equal(t, 8*count, n)
		assert.Equal(t, append(mine, 0, 0, 0), got)
	})
	var want []byte
	for i := range 2 * count {
		want = binary.BigEndian.AppendUint32(want, uint32(-i))
	}
	assert.Equal(t, want, final)
	assert.LessOrEqual(t, longest.Load(), int64(tileSize))
}

func TestStartedCollectivesKeepTheirOrderAndNeedNoWait(t *testing.T) {
	final := onFile(t, 2, nil, func(t *testing.T, f *fixture) {
		f.setStripes(f.rank, 1, 2)
		if f.rank == 1 {
			harness.AwaitSignal(f.ctx, t, f.world, 0)
		}
		var started []*Pending
		for _, text := range []string{"aaaa", "bbb", "cc"} {
			p, err := f.Start(Access{Write: true, Collective: true}.of([]byte(text)))
			require.NoError(t, err)
			started = append(started, p)
		}
		if f.rank == 0 { // it waits for none of them until the other has finished all
			harness.Signal(f.ctx, t, f.world, 1)
			harness.AwaitSignal(f.ctx, t, f.world, 1)
		}
		for i, p := range slices.Backward(started) {
			n, err := p.Result()
			require.NoError(t, err)
			assert.Equal(t, 4-i, n)
		}
		if f.rank == 1 {
			harness.Signal(f.ctx, t, f.world, 0)
		}
	})
	assert.Equal(t, "ccccbbaa", string(final))
}

func TestSharedPointerGivesEachAccessItsOwnPlace(t *testing.T) {
	const ranks, threads, each = 3, 2, 20
	final := onFile(t, ranks, nil, func(t *testing.T, f *fixture) {
		var group sync.WaitGroup
		for thread := range threads {
			group.Go(func() {
				for i := range each {
					_, err := f.Do(Access{Write: true, Positioning: Shared}.of([]byte{byte((f.rank*threads+thread)*each + i)}))
					assert.NoError(t, err)
				}
			})
		}
		group.Wait()
		f.all(Access{Write: true, Collective: true, Positioning: Shared}.of(bytes.Repeat([]byte{'a' + byte(f.rank)}, 2*f.rank)))
		position, err := f.SharedPosition()
		require.NoError(t, err)
		assert.Equal(t, ranks*threads*each+6, position)
	})
	unordered := final[:ranks*threads*each]
	slices.Sort(unordered)
	for i, b := range unordered {
		require.EqualValues(t, i, b)
	}
	assert.Equal(t, "bbcccc", string(final[len(unordered):]))
}

func TestAtomicAccessesNeverMix(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux locks the ranks of one process against each other")
	}
	const size = 200
	onFile(t, 3, make([]byte, 2*size), func(t *testing.T, f *fixture) {
		f.setStripes(0, 1, 2)
		require.NoError(t, f.SetAtomic(true))
		got := make([]byte, size)
		for i := range 20 {
			f.all(Access{Write: true, Collective: i%4 == 0}.of(bytes.Repeat([]byte{byte(3*i + f.rank)}, size)))
			f.all(Access{}.of(got))
			require.Equal(t, size, bytes.Count(got, got[:1]))
		}
	})
}

func TestOneRanksErrorFailsACollectiveAccessOnAll(t *testing.T) {
	set(t, &tileSize, 8)
	set(t, &before, func(_ call, b []byte) error {
		if bytes.Contains(b, []byte("!")) {
			return syscall.ENOSPC
		}
		return nil
	})
	onFile(t, 3, nil, func(t *testing.T, f *fixture) {
		text := []byte("0123456789abcdefghij")
		if f.rank == 2 {
			text[9] = '!'
		}
		for _, length := range []int{1, len(text)} { // in two phases, and in one
			f.setStripes(f.rank*length, length, 3*length)
			_, err := f.Do(Access{Write: true, Collective: true}.of(text))
			require.ErrorIs(t, err, syscall.ENOSPC)
		}
		for _, positioning := range []Positioning{Individual, Shared} {
			a := Access{Write: true, Collective: true, Positioning: positioning}.of([]byte("ok"))
			if f.rank == 1 {
				a.Refusal = fail(core.BadArgument, "a bad count")
			}
			_, err := f.Do(a)
			require.ErrorContains(t, err, "a bad count")
			assert.Zero(t, f.Position())
		}
		f.all(Access{Write: true, Collective: true}.of([]byte("ok")))
	})
}

func FuzzTileTakesAnyRequest(f *testing.F) {
	f.Add([]byte{3, 0, 0, 0, 'a', 'b', 'c', 62, 2, 5, 1})
	f.Add([]byte{1, 0, 0, 0, 'a', 100, 1})
	f.Fuzz(func(t *testing.T, request []byte) {
		tile := tile{memory: make([]byte, 100), loaded: 70}
		answer, _ := tile.get(nil, request)
		require.LessOrEqual(t, len(answer), tile.loaded)
		if tile.clear(0); tile.put(request) {
			size := binary.LittleEndian.Uint32(request)
			var put []byte
			for start := tile.find(0, true); start < len(tile.memory); start = tile.find(start+1, true) {
				put = append(put, tile.memory[start])
			}
			require.Equal(t, string(request[dataAt:][:size]), string(put))
		}
	})
}
