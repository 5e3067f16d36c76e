package wireup

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine/wire"
)

// A wiringSide is a state machine, what it has done, and the steps on their way to it.
type wiringSide struct {
	Pairing
	began, gaveUp, opened, paired bool
	inbox                         string
}

func TestWireUpEndsAlikeOnBothSidesInEveryInterleaving(t *testing.T) {
	type world [2]wiringSide
	seen := map[world]bool{}
	var explore func(world)
	apply := func(w world, i int, event wire.PairingStep) {
		s := &w[i]
		actions := s.Advance(event)
		require.False(t, actions.Open && s.opened, "opened twice: %+v", w)
		s.opened = s.opened || actions.Open
		require.False(t, actions.Pair && (s.paired || !s.opened || !w[1-i].opened), "paired out of turn: %+v", w)
		s.paired = s.paired || actions.Pair
		require.True(t, s.state != wired || s.paired && w[1-i].paired, "wired before both had paired: %+v", w)
		require.Equal(t, event == wire.Decline && !s.gaveUp, actions.Fail, "%+v", w)
		if actions.Send != 0 {
			w[1-i].inbox += string(rune(actions.Send))
		}
		explore(w)
	}
	explore = func(w world) {
		if seen[w] {
			return
		}
		seen[w] = true
		for i, s := range w {
			if next := w; !s.began {
				next[i].began = true
				apply(next, i, Begin)
			}
			if next := w; s.state != abandoned && s.state != unwired {
				next[i].gaveUp = true
				apply(next, i, GiveUp)
			}
			if next := w; s.inbox != "" {
				next[i].inbox = s.inbox[1:]
				apply(next, i, wire.PairingStep(s.inbox[0]))
			}
		}
		if w[0].inbox == "" && w[1].inbox == "" && (w[0].began || w[1].began) {
			want := wired
			if w[0].gaveUp || w[1].gaveUp {
				want = abandoned
			}
			require.Equal(t, [2]pairingState{want, want}, [2]pairingState{w[0].state, w[1].state}, "%+v", w)
		}
	}
	explore(world{{Pairing: Pairing{Leads: true}}, {}})
	assert.Greater(t, len(seen), 50)
}
