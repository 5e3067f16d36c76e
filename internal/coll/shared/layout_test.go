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
		for step := range uint64(2) {
			fill(l.slot(step, rank).data(len(slot{}.short)))
			fill(l.slot(step, rank).data(SlotCapacity))
		}
		for _, longest := range []int{shortBuffered, 200, 3000, MaxBuffered} {
			for cursor, size := (bufferCursor{}), longest; cursor.hasRoom(size); size = random.IntN(longest + 1) {
				_, data := l.buffers[rank].next(&cursor, size)
				require.Len(t, data, size)
				fill(data)
			}
		}
	}

	require.Zero(t, l.sleepers.Load())
	for rank := range ranks {
		require.Zero(t, l.asleepFor[rank].Load())
		for step := range uint64(2) {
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
	assert.EqualValues(t, cpu.LineSize, unsafe.Offsetof(slot{}.long))
	for _, offset := range []int{headerSize(3), int(unsafe.Sizeof(slot{})), buffersOffset(3), int(unsafe.Sizeof(buffer{}))} {
		assert.Zero(t, offset%cpu.LineSize)
	}
}
