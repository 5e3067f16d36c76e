package cpu

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/elem"
)

func TestWordsAreLoadedAndSwappedAtAnyAlignmentAndLength(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	memory := elem.Bytes(make([]uint64, 12))
	for start := range 17 {
		for length := range 50 {
			_, _ = random.Read(memory)
			shared, want := memory[start:][:length], slices.Clone(memory)
			old, values := make([]byte, length), want[start:][:length]
			LoadWords(old, shared)
			require.True(t, bytes.Equal(shared, old))
			_, _ = random.Read(values)
			require.Equal(t, length, CompareAndSwapWords(shared, old, values))
			require.Equal(t, want, memory)
		}
	}
}

func TestSwapOfWordsStopsBeforeOneThatHasChanged(t *testing.T) {
	const length = 61
	for changed := range length {
		shared := elem.Bytes(make([]uint64, 8))[1:][:length]
		shared[changed] = 9
		want := slices.Clone(shared)
		done := CompareAndSwapWords(shared, make([]byte, length), bytes.Repeat([]byte{1}, length))
		require.True(t, done <= changed && changed < done+16, "%d of %d", done, changed)
		copy(want, bytes.Repeat([]byte{1}, done))
		require.Equal(t, want, shared)
	}
}
