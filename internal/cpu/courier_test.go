package cpu

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEitherWayOfCopyingMovesExactlyTheBytes(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	src := make([]byte, 20_000)
	_, _ = random.Read(src)
	var courier Courier
	for _, copier := range []func(dst, src []byte) int{CopyPastCache, courier.Copy} {
		for i := range 2 * roundCopies {
			from, to, size := i%7, LineSize*(i%3)+i%2*(i%5), int(random.Uint64()%19_000)
			got, want := make([]byte, 32<<10), make([]byte, 32<<10) // a size that starts on a page
			require.Equal(t, copy(want[to:], src[from:from+size]), copier(got[to:], src[from:from+size]))
			require.True(t, bytes.Equal(want, got), "%d bytes from %d to %d", size, from, to)
		}
	}
}

func TestCourierGoesPastTheCacheOnlyWhileThatIsClearlyFaster(t *testing.T) {
	var c Courier
	round := func(plain, past float64) bool {
		for i := range roundCopies {
			if pastCache, timed := c.next(); timed {
				cost := map[bool]float64{false: plain, true: past}[pastCache]
				if i%trialCopies == 0 {
					cost *= 100 // an interrupt
				}
				c.note(pastCache, cost)
			}
		}
		return c.pastCache
	}
	assert.False(t, round(1.2, 1))
	assert.True(t, round(4, 1))
	assert.False(t, round(1, 1))
}
