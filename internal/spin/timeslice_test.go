package spin

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestASliceIsRenewedBeforeGoPreemptsHoweverFarApartTheWaitsAre(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	for _, apart := range []time.Duration{time.Microsecond, 200 * time.Microsecond, time.Millisecond, 4 * time.Millisecond} {
		var s TimeSlice
		var renewed time.Duration
		waits, looks := 0, 0
		for now := apart; now < 100*time.Millisecond; now += apart {
			waits++
			if s.left--; s.left < 0 {
				if looks++; s.isOldAt(now) {
					renewed = now
				}
			}
			if !assert.Less(t, now-renewed, 10*time.Millisecond, "waits %v apart", apart) {
				break
			}
		}
		if apart == time.Microsecond {
			assert.Less(t, looks, waits/30, "quick waits seldom read the clock")
		}
	}
}
