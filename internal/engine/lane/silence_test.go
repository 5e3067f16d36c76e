package lane

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gorun-mpi/gorun/transport/uct"
)

func TestSilenceExpiresOnlyOnceATryPastTheLimitHasFailed(t *testing.T) {
	// Each letter is a tick: . is silent, t has tried again, h has heard, u does not count, and _ owes nothing.
	for ticks, expires := range map[string]bool{
		".tt.........": false,
		"...t":         false,
		"...t.":        true,
		".tt......t.":  true,
		"...th":        false,
		"..htt.":       false,
		".._.tt.":      false,
		".uuuuuut.":    false,
	} {
		var watch silenceWatch
		now := uct.Silence{Heard: 1}
		for _, tick := range ticks {
			now.Cause = errors.New("silent")
			switch tick {
			case 't', 'u':
				now.Tries++
			case 'h':
				now.Heard++
			case '_':
				now.Cause = nil
			}
			watch.tick(now, tick != 'u', 3)
		}
		assert.Equal(t, expires, watch.expired, ticks)
	}
}
