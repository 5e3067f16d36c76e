package progress

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// held returns the share of the time for which a P is held, if
// each of many waits takes so long and quick ones lie between.
func held(wait time.Duration, quickWaits uint64) float64 {
	var b holdAllowance
	var now, total time.Duration
	for turns := uint64(1); now < time.Minute; turns += 1 + quickWaits {
		end := now + wait
		for holds := b.allows(now, turns); holds && now < end; holds = b.spend(now) {
			now, total = now+napTime, total+napTime
		}
		now = end
	}
	return float64(total) / float64(now)
}

func TestALivelyExchangeKeepsItsPThroughEveryPause(t *testing.T) {
	assert.InDelta(t, 1, held(4*time.Millisecond, 20), 0.001)
}

// A spinner that yields its core polls one transport alone, but when this count comes round.
func TestAHoldKeepsCountingItsPolls(t *testing.T) {
	d, idle := &Driver{policy: YieldCore}, idleness{held: true}
	d.Lock()
	defer d.Unlock()
	for range narrowPolls {
		d.idleUnlocking(t.Context(), &idle)
	}
	assert.Equal(t, narrowPolls, idle.polls)
}

func TestLongWaitsLeaveThePToTheProgram(t *testing.T) {
	for _, wait := range []time.Duration{20 * time.Millisecond, time.Second} {
		assert.Less(t, held(wait, 0), 0.15, wait)
	}
}
