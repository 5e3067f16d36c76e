package engine

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

func TestStoppedPeerIsNeverGivenUp(t *testing.T) {
	for _, s := range []setup{overTCP, overUD} {
		for _, connected := range []bool{false, true} {
			t.Run(s.name, func(t *testing.T) {
				if t.Parallel(); s.name == "ud" && nearest().name == "tcp" {
					t.Skip("ud needs Linux")
				}
				config := s.config
				config.PeerTimeout = 50 * time.Millisecond
				a, b := newSide(t, config), newSide(t, config)
				if connected {
					catchUp(connect(a, b))
				}
				b.mu.Lock()
				a.connectTo(b)
				var sends []*Request
				for i := range 64 { // more than the kernel holds for a receiver that does not read
					sends = append(sends, a.isend(1, content(i, minEager)))
				}
				time.Sleep(800 * time.Millisecond)
				b.mu.Unlock()
				b.connectTo(a)
				for i := range sends {
					b.expect(1, content(i, minEager))
				}
				a.finish(sends...)
				require.NoError(t, a.peer.Close(a.ctx))
			})
		}
	}
}
