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
