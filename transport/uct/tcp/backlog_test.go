package tcp

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBacklogGivesBackExactlyWhatItKeeps(t *testing.T) {
	random, stream := rand.New(rand.NewPCG(3, 4)), noise()
	length := func() uint64 { return [...]uint64{0, 1, chunkSize, random.Uint64N(3 * chunkSize)}[random.IntN(4)] }
	var b backlog
	for b.end < uint64(len(stream)-6*chunkSize) {
		b.add(stream[b.end:][:length()])
		b.trim(b.start + length())
		offset := b.start + random.Uint64N(uint64(b.size()+1))
		require.True(t, bytes.Equal(stream[offset:b.end], slices.Concat(slices.Collect(b.from(offset))...)))
		require.LessOrEqual(t, len(slices.Collect(b.from(b.start))), b.size()/chunkSize+2)
		require.Equal(t, b.size() == 0, b.first == nil)
	}
}
