package wireup

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A shakingSide is a state machine, what it has done, and the events on their way to it.
type shakingSide struct {
	Handshake
	started, dead, hungUp, released, lingers bool
	outcomes                                 int
	// Each of these keeps its order, but nothing orders one against the other.
	fromManager, fromLane string
}

type shakingWorld [2]shakingSide

const clientSide, serverSide = 0, 1

// hangUp ends side i's connection, after which the other side hears of it.
func (w *shakingWorld) hangUp(i int, news Event) {
	if !w[i].hungUp && w[serverSide].started {
		w[1-i].fromManager += string(rune(news))
	}
	w[i].hungUp = true
}

func (w shakingWorld) apply(t *testing.T, i int, event Event) shakingWorld {
	s, other := &w[i], &w[1-i]
	over := s.Phase == Finished
	actions := s.Advance(event)
	if over {
		require.Zero(t, actions, "an action after the end: %+v", w)
	}
	if actions.Request {
		require.False(t, other.started, "a second request: %+v", w)
		other.started = true
	}
	if actions.Accept {
		other.fromManager += string(rune(PeerAccepted))
	}
	if actions.Reject {
		w.hangUp(i, PeerRejected)
	}
	if actions.Greet {
		other.fromLane += string(rune(PeerGreeted))
	}
	if actions.Release {
		require.False(t, s.released, "released twice: %+v", w)
		require.True(t, i == serverSide || other.released, "the client sends to a server that does not know it: %+v", w)
		s.released = true
	}
	s.lingers = s.lingers || actions.Linger
	if actions.Disconnect {
		w.hangUp(i, ManagerFailed)
	}
	if actions.Retry {
		require.True(t, i == clientSide && !other.released, "a retry after the server may have sent: %+v", w)
		require.NotEqual(t, PeerRejected, event)
	}
	if actions.Retry || actions.Fail || event == EndpointEnded && !over {
		s.outcomes++
	}
	return w
}

// next lists where the world can go by itself, and where a user, a fault or the clock can take it.
func (w shakingWorld) next(t *testing.T) (due, possible []shakingWorld) {
	for i, s := range w {
		if !s.started || s.dead {
			continue
		}
		if next := w; s.fromManager != "" {
			next[i].fromManager = s.fromManager[1:]
			due = append(due, next.apply(t, i, Event(s.fromManager[0])))
		}
		if next := w; s.fromLane != "" {
			next[i].fromLane = s.fromLane[1:]
			due = append(due, next.apply(t, i, Event(s.fromLane[0])))
		}
		events := []Event{TimeRanOut, ManagerFailed, EndpointEnded, RouteFound}
		if i == serverSide {
			events = append(events[:3], UserAccepted, UserRejected)
		}
		for _, event := range events {
			possible = append(possible, w.apply(t, i, event))
		}
		dies := w
		dies[i].dead = true
		dies.hangUp(i, ManagerFailed)
		possible = append(possible, dies)
	}
	return due, possible
}

func TestHandshakeEndsOnceAndOnBothSidesInEveryInterleaving(t *testing.T) {
	seen, successes := map[shakingWorld]bool{}, 0
	todo := []shakingWorld{{{started: true}, {Handshake: Handshake{Deciding, true}}}}
	for len(todo) > 0 {
		w := todo[0]
		if todo = todo[1:]; seen[w] {
			continue
		}
		seen[w] = true
		due, possible := w.next(t)
		todo = append(append(todo, due...), possible...)
		for i, s := range w {
			if !s.started || s.dead {
				continue
			}
			over := s.Phase == Finished
			require.Equal(t, map[bool]int{true: 1}[over], s.outcomes, "%+v", w)
			require.True(t, !over || s.hungUp, "the connection was left open: %+v", w)
			require.True(t, over || s.Phase == Established || w.apply(t, i, TimeRanOut)[i].Phase == Finished, "no timer ends this wait: %+v", w)
			if len(due) == 0 && w[serverSide].started && w[1-i].hungUp {
				require.True(t, over || s.lingers, "it has not noticed the end: %+v", w)
			}
		}
		if len(due) == 0 && !w[clientSide].hungUp && !w[serverSide].hungUp && w[serverSide].Phase >= Greeting {
			require.True(t, w[clientSide].released && w[serverSide].released, "stuck with no fault: %+v", w)
			successes++
		}
	}
	assert.Positive(t, successes)
	assert.Greater(t, len(seen), 200)
}
