package cpu

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryWayOfCopyingMovesExactlyTheBytes(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	src := make([]byte, 20_000)
	_, _ = random.Read(src)
	var adaptive AdaptiveCopier
	for _, copier := range []func(dst, src []byte) int{Fetch, copyLines, copyPastCache, adaptive.Copy} {
		for i := range 2 * roundCopies {
			from, to, size := i%2*(i%7), LineSize*(i%3)+i%2*(i%5), int(random.Uint64()%19_000)
			got, want := make([]byte, 32<<10), make([]byte, 32<<10) // a size that starts on a page
			require.Equal(t, copy(want[to:], src[from:from+size]), copier(got[to:], src[from:from+size]))
			require.True(t, bytes.Equal(want, got), "%d bytes from %d to %d", size, from, to)
		}
	}
}

func TestCopyShortMovesExactlyTheBytes(t *testing.T) {
	src := []byte("abcdefghijklmnopqrstuvwxyz")
	for size := range MaxShort + 1 {
		got, want := make([]byte, 32), make([]byte, 32)
		copy(want[1:], src[:size])
		CopyShort(got[1:], src[:size])
		assert.Equal(t, want, got)
	}
	assert.Panics(t, func() { CopyShort(make([]byte, 7), src[:8]) })
}

func TestAdaptiveCopierChangesItsWayOnlyWhileAnotherIsClearlyFaster(t *testing.T) {
	var c tuner
	round := func(costs [methods]float64) method {
		for i := range roundCopies {
			if m, timed := c.next(); timed {
				cost := costs[m]
				if i%trialCopies == 0 {
					cost *= 100 // an interrupt
				}
				c.note(m, cost)
			}
		}
		return c.method
	}
	assert.Equal(t, byLines, round([methods]float64{byLines: 1.05, plainly: 1, pastCache: 1}))
	assert.Equal(t, pastCache, round([methods]float64{byLines: 4, plainly: 4, pastCache: 1}))
	assert.Equal(t, plainly, round([methods]float64{byLines: 4, plainly: 1, pastCache: 1}))
	assert.Equal(t, byLines, round([methods]float64{byLines: 1, plainly: 1, pastCache: 1}))
}
