package spin

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const empty, shared, hogged = shortestTurn / 2, 2 * shortestTurn, 3 * time.Millisecond

func after(turns ...time.Duration) *Yielder {
	y := new(Yielder)
	for _, turn := range turns {
		y.note(time.Since(epoch)+time.Hour, turn)
	}
	return y
}

func TestOnlyARunOfEmptyYieldsShowsThatTheCoreIsFree(t *testing.T) {
	assert.True(t, after(empty, empty, empty, empty, empty, empty, empty, empty).Alone())
	assert.False(t, after(empty, empty, empty, empty, shared, empty, empty, empty, empty).Alone())
	assert.True(t, after(empty, shared).Shared())
	assert.False(t, after(shared, hogged).Shared())
}

func TestAThreadThatComputesEndsTheYieldingAndAHiccupDoesNot(t *testing.T) {
	assert.False(t, after(hogged, shared, hogged, hogged).YieldOrMove())
	assert.False(t, after(hogged, hogged, hogged).Yield())
	assert.True(t, after(shared, hogged, shared, hogged, shared).Yield())
}

func TestLongTurnsShowADisplacedPollerOnlyIfTheyComeCloseTogether(t *testing.T) {
	const turn = 2 * longestTurn
	var y Yielder
	displacedAt := func(start, turn time.Duration) bool {
		y.note(time.Hour+start, turn)
		return y.displaced
	}
	assert.False(t, displacedAt(0, turn), "one may be an interrupt")
	assert.False(t, displacedAt(turn, empty))
	assert.True(t, displacedAt(2*turn, turn), "the kernel ignores some yields")
	assert.False(t, displacedAt(10*turn, turn))
}

func TestMovesThatDoNotHelpBecomeRare(t *testing.T) {
	var b backOff
	tries := 0
	for now := time.Duration(0); now < 10*time.Second; now += 100 * time.Microsecond {
		if b.allows(now) {
			tries++
		}
	}
	assert.InDelta(t, 21, tries, 1)
	assert.True(t, b.allows(time.Minute))
	assert.True(t, b.allows(time.Minute+time.Millisecond), "a calm time starts it afresh")
}

func TestSaturatedSeesGoroutinesQueueForAP(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	var stop atomic.Bool
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for !stop.Load() {
				Renew()
			}
		})
	}
	assert.Eventually(t, Saturated, time.Minute, time.Millisecond)
	stop.Store(true)
	all.Wait()
	assert.Eventually(t, func() bool { return !Saturated() }, time.Minute, time.Millisecond)
}
