package cpu

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryWayOfCopyingMovesExactlyTheBytes(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	src := make([]byte, 20_000)
	_, _ = random.Read(src)
	var adaptive AdaptiveCopier
	for _, copier := range []func(dst, src []byte) int{Fetch, copyLines, copyPastCache, func(dst, src []byte) int {
		adaptive.Copy(dst, src, nil)
		return len(src)
	}} {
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
	type costs = [methods]uint64
	var c tuner
	var reader ReadCosts
	round := func(write, read costs) method {
		for i := range roundCopies {
			if m, timed := c.next(reader[:methods]); timed {
				cost := write[m]
				if i%trialCopies == 0 {
					cost *= 100 // an interrupt
				}
				if c.note(m, cost); read[m] > 0 {
					reader.Note(Trial(1+m), time.Duration(read[m]), 1000)
				}
			}
		}
		return c.method
	}
	assert.Equal(t, byLines, round(costs{105, 100, 100}, costs{}))
	assert.Equal(t, pastCache, round(costs{400, 400, 100}, costs{}))
	assert.Equal(t, plainly, round(costs{400, 100, 100}, costs{}))
	assert.Equal(t, byLines, round(costs{100, 100, 100}, costs{}))
	assert.Equal(t, pastCache, round(costs{100, 100, 100}, costs{300, 300, 100}), "the reader is on another die")
	assert.Equal(t, pastCache, round(costs{90, 90, 100}, costs{90, 90, 100}), "trials flatter the other methods")
	assert.Equal(t, byLines, round(costs{150, 150, 50}, costs{50, 50, 300}), "the reader pays more than the writer saves")
	assert.Equal(t, byLines, round(costs{100, 100, 100}, costs{300, 300, 0}), "the reader has not got to the last trial")
}
