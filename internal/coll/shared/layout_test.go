package shared

import (
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/cpu"
)

func TestNoDataLiesOnAFlag(t *testing.T) {
	const ranks = 3
	l := newLayout(make([]byte, Size(ranks)), ranks)
	fill := func(data []byte) {
		for i := range data {
			data[i] = 0xff
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for rank := range ranks {
		for step := range uint64(lap) {
			fill(l.slot(step, rank).short[:])
			fill(l.longer(step, rank, l.mediumCapacity))
			fill(l.longer(step, rank, SlotCapacity))
		}
		for _, longest := range []int{shortBuffered, 200, 3000, MaxBuffered} {
			for cursor, size := (bufferCursor{}), longest; cursor.hasRoom(size); size = random.IntN(longest + 1) {
				data := l.buffers[rank].next(&cursor, size)
				require.Len(t, data, size)
				fill(data)
			}
		}
	}

	require.Zero(t, l.sleepers.Load())
	for rank := range ranks {
		require.Zero(t, l.asleepFor[rank].Load())
		for step := range uint64(lap) {
			s := l.slot(step, rank)
			require.Zero(t, s.number.Load()|s.hash|uint64(s.core.Load()))
		}
		for i := range bufferEntries {
			e := &l.buffers[rank].entries[i]
			require.Zero(t, e.number.Load()|e.hash)
		}
	}
}

func TestShortDataSharesACacheLineWithItsFlag(t *testing.T) {
	assert.EqualValues(t, cpu.LineSize, unsafe.Sizeof(entry{}))
	assert.EqualValues(t, 2*cpu.LineSize, unsafe.Sizeof(slot{}))
	for _, offset := range []int{headerSize(3), mediumSize(100) / lap / 100, len(longData{}), int(unsafe.Sizeof(buffer{}))} {
		assert.Zero(t, offset%cpu.LineSize)
	}
}
