package engine

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A shakingSide is a state machine, what it has done, and the events on their way to it.
type shakingSide struct {
	handshake
	started, dead, hungUp, released, lingers bool
	outcomes                                 int
	// Each of these keeps its order, but nothing orders one against the other.
	fromManager, fromLane string
}

type shakingWorld [2]shakingSide

const clientSide, serverSide = 0, 1

// hangUp ends side i's connection, after which the other side hears of it.
func (w *shakingWorld) hangUp(i int, news handshakeEvent) {
	if !w[i].hungUp && w[serverSide].started {
		w[1-i].fromManager += string(rune(news))
	}
	w[i].hungUp = true
}

func (w shakingWorld) apply(t *testing.T, i int, event handshakeEvent) shakingWorld {
	s, other := &w[i], &w[1-i]
	over := s.phase == finished
	actions := s.advance(event)
	if over {
		require.Zero(t, actions, "an action after the end: %+v", w)
	}
	if actions.request {
		require.False(t, other.started, "a second request: %+v", w)
		other.started = true
	}
	if actions.accept {
		other.fromManager += string(rune(peerAccepted))
	}
	if actions.reject {
		w.hangUp(i, peerRejected)
	}
	if actions.greet {
		other.fromLane += string(rune(peerGreeted))
	}
	if actions.release {
		require.False(t, s.released, "released twice: %+v", w)
		require.True(t, i == serverSide || other.released, "the client sends to a server that does not know it: %+v", w)
		s.released = true
	}
	s.lingers = s.lingers || actions.linger
	if actions.disconnect {
		w.hangUp(i, managerFailed)
	}
	if actions.retry {
		require.True(t, i == clientSide && !other.released, "a retry after the server may have sent: %+v", w)
		require.NotEqual(t, peerRejected, event)
	}
	if actions.retry || actions.fail || event == endpointEnded && !over {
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
			due = append(due, next.apply(t, i, handshakeEvent(s.fromManager[0])))
		}
		if next := w; s.fromLane != "" {
			next[i].fromLane = s.fromLane[1:]
			due = append(due, next.apply(t, i, handshakeEvent(s.fromLane[0])))
		}
		events := []handshakeEvent{timeRanOut, managerFailed, endpointEnded, routeFound}
		if i == serverSide {
			events = append(events[:3], userAccepted, userRejected)
		}
		for _, event := range events {
			possible = append(possible, w.apply(t, i, event))
		}
		dies := w
		dies[i].dead = true
		dies.hangUp(i, managerFailed)
		possible = append(possible, dies)
	}
	return due, possible
}

func TestHandshakeEndsOnceAndOnBothSidesInEveryInterleaving(t *testing.T) {
	seen, successes := map[shakingWorld]bool{}, 0
	todo := []shakingWorld{{{started: true}, {handshake: handshake{deciding, true}}}}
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
			over := s.phase == finished
			require.Equal(t, int(flag(over)), s.outcomes, "%+v", w)
			require.True(t, !over || s.hungUp, "the connection was left open: %+v", w)
			require.True(t, over || s.phase == established || w.apply(t, i, timeRanOut)[i].phase == finished, "no timer ends this wait: %+v", w)
			if len(due) == 0 && w[serverSide].started && w[1-i].hungUp {
				require.True(t, over || s.lingers, "it has not noticed the end: %+v", w)
			}
		}
		if len(due) == 0 && !w[clientSide].hungUp && !w[serverSide].hungUp && w[serverSide].phase >= greeting {
			require.True(t, w[clientSide].released && w[serverSide].released, "stuck with no fault: %+v", w)
			successes++
		}
	}
	assert.Positive(t, successes)
	assert.Greater(t, len(seen), 200)
}

func TestPetitionFitsEveryManager(t *testing.T) {
	assert.LessOrEqual(t, len(petition{}.encode()), uct.MinPrivateData)
}

func FuzzPrivateData(f *testing.F) {
	key := []byte("key")
	good := petition{peer: uct.Peer{Worker: 1, Link: 2}, address: []byte("address")}
	good.proof = good.proofUnder(key)
	f.Add(good.encode())
	f.Add(petition{peer: uct.Peer{Worker: 1, Link: 3}, proof: good.proof}.encode())
	f.Add(verdict{ruledRejected, []byte("no\n\x1b[2J")}.encode())
	f.Add([]byte{privateVersion + 1, 0})
	f.Fuzz(func(t *testing.T, b []byte) {
		if p, err := decodePetition(b); err == nil {
			assert.Equal(t, b, p.encode())
			assert.Equal(t, bytes.HasPrefix(b, good.encode()[:petitionSize]), p.proves(key))
		}
		if v, err := decodeVerdict(b); err == nil {
			assert.Equal(t, b, v.encode())
			assert.NotRegexp(t, "[\x00-\x1f]", v.err().Error())
		}
	})
}
