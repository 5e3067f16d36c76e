package engine

import (
	"bytes"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/uctmock"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/self"
	"github.com/gorun-mpi/gorun/transport/uct/tcp"
)

// A wiringSide is a state machine, what it has done, and the steps on their way to it.
type wiringSide struct {
	wireUp
	began, gaveUp, opened, paired bool
	inbox                         string
}

func TestWireUpEndsAlikeOnBothSidesInEveryInterleaving(t *testing.T) {
	type world [2]wiringSide
	seen := map[world]bool{}
	var explore func(world)
	apply := func(w world, i int, event wireUpStep) {
		s := &w[i]
		actions := s.advance(event)
		require.False(t, actions.open && s.opened, "opened twice: %+v", w)
		s.opened = s.opened || actions.open
		require.False(t, actions.pair && (s.paired || !s.opened || !w[1-i].opened), "paired out of turn: %+v", w)
		s.paired = s.paired || actions.pair
		require.True(t, s.state != wired || s.paired && w[1-i].paired, "wired before both had paired: %+v", w)
		require.Equal(t, event == decline && !s.gaveUp, actions.fail, "%+v", w)
		if actions.send != noStep {
			w[1-i].inbox += string(rune(actions.send))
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
				apply(next, i, begin)
			}
			if next := w; s.state != abandoned && s.state != unwired {
				next[i].gaveUp = true
				apply(next, i, giveUp)
			}
			if next := w; s.inbox != "" {
				next[i].inbox = s.inbox[1:]
				apply(next, i, wireUpStep(s.inbox[0]))
			}
		}
		if w[0].inbox == "" && w[1].inbox == "" && (w[0].began || w[1].began) {
			want := wired
			if w[0].gaveUp || w[1].gaveUp {
				want = abandoned
			}
			require.Equal(t, [2]wireUpState{want, want}, [2]wireUpState{w[0].state, w[1].state}, "%+v", w)
		}
	}
	explore(world{{wireUp: wireUp{leads: true}}, {}})
	assert.Greater(t, len(seen), 50)
}

func TestEverySetupTakesItsTransport(t *testing.T) {
	for _, s := range setups() {
		a, b := s.join(t)
		catchUp(a, b)
		assert.Equal(t, s.carrier, a.peer.Transport())
		assert.Equal(t, s.carrier, b.peer.Transport())
	}
}

func only(transports ...uct.Transport) Config { return Config{Transports: transports} }

// sendMixture posts messages of every protocol, and returns a check that they arrive in order.
func sendMixture(from *side) (expectAt func(*side)) {
	var sent []*Request
	for i, size := range edgeSizes {
		sent = append(sent, from.isend(1, content(i, size)))
	}
	return func(to *side) {
		for i, size := range edgeSizes {
			to.expect(1, content(i, size))
		}
		from.finish(sent...)
	}
}

func TestStubLaneReplaysInOrder(t *testing.T) {
	var paused atomic.Bool
	auxiliary := disguised{name: "auxiliary", paused: &paused}
	for _, config := range []Config{
		only(auxiliary),
		{Transports: []uct.Transport{auxiliary, uctmock.PairsOnly{Transport: tcp.Transport{}}}, Allowed: []string{"tcp"}},
	} {
		paused.Store(true)
		a, b := newSide(t, config), newSide(t, config)
		a.connectTo(b)
		first := a.isend(2, nil)
		expectAt := sendMixture(a)
		require.True(t, isPending(first))
		paused.Store(false)
		b.Progress()
		a.finish(first)
		expectAt(b) // b never connects: it learns of a from a's hello
	}
}

func TestSimultaneousConnectsShareOneLane(t *testing.T) {
	for _, s := range setups()[1:] {
		t.Run(s.name, func(t *testing.T) {
			for range 10 {
				a, b := newSide(t, s.config), newSide(t, s.config)
				other := start(func() (err error) {
					b.peer, err = b.Connect(a.Address())
					return err
				})
				a.connectTo(b)
				require.NoError(t, await(b, other))
				a.isend(1, content(1, 8))
				b.isend(1, content(2, 8))
				b.expect(1, content(1, 8))
				a.expect(1, content(2, 8))
				require.NoError(t, errors.Join(a.Shutdown(a.ctx), b.Shutdown(b.ctx)))
			}
		})
	}
}

func TestLaneThatCannotConnectFallsToTheNext(t *testing.T) {
	pairs := quick
	pairs.pairsOnly = true
	for name, c := range map[string]struct {
		config Config
		want   string
	}{
		"messages":  {only(quick.breaks(), wide), "wide"},
		"bulk":      {only(quick, wide.breaks()), "quick"},
		"paired":    {only(pairs.breaks(), wide), "wide"},
		"auxiliary": {only(disguised{name: "first", broken: true}, pairs, wide), "quick"},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := connect(newSide(t, c.config), newSide(t, c.config))
			expectAtB, expectAtA := sendMixture(a), sendMixture(b)
			expectAtB(b)
			expectAtA(a)
			assert.Equal(t, c.want, a.peer.Transport())
			require.NoError(t, a.peer.Close(a.ctx))
		})
	}
}

func TestEachRoleTakesTheLaneThatScoresBest(t *testing.T) {
	var log bytes.Buffer
	config := split.config
	b := newSide(t, config)
	config.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	a, _ := connect(newSide(t, config), b)
	sendMixture(a)(b)
	assert.Contains(t, locked(a, log.String), "role=messages transport=quick")
	assert.Contains(t, locked(a, log.String), "role=bulk transport=wide")

	a, _ = connect(newSide(t, Config{}), newSide(t, Config{}))
	assert.Equal(t, nearest().carrier, a.peer.Transport())
}

type absent struct{ self.Transport }

func (absent) Name() string                           { return "absent" }
func (absent) Open(uct.Config) (uct.Interface, error) { return nil, errors.New("no such card") }

func TestUnreachablePeerGivesEachTransportsReason(t *testing.T) {
	a := newSide(t, Config{
		Transports: []uct.Transport{self.Transport{}, absent{}, quick, wide, tcp.Transport{}},
		Allowed:    []string{"absent", "quick"},
	})
	_, err := a.Connect(newSide(t, only(self.Transport{}, wide)).Address())
	require.ErrorIs(t, err, ErrUnreachable)
	for _, reason := range []string{
		"self: the peer is another worker", "absent: no such card", "quick: the peer has not opened it", "wide: it is not among the allowed",
	} {
		require.ErrorContains(t, err, reason)
	}

	_, err = NewWorker(Config{Allowed: []string{"pigeon"}})
	require.ErrorContains(t, err, `there is no transport "pigeon"`)
}

func TestPeerThatNoLaneConnectsToFailsAllWithTheReasons(t *testing.T) {
	var never atomic.Bool
	never.Store(true)
	for name, c := range map[string]struct {
		config  Config
		reasons []string
	}{
		"silent fallback": {
			Config{Transports: []uct.Transport{quick.breaks(), wide.pausedBy(&never)}, ConnectTimeout: 10 * time.Millisecond},
			[]string{"different key", "wide: no answer in 10ms"},
		},
		"wrong key":    {only(quick.breaks(), wide.breaks()), []string{"quick: ", "wide: ", "different key"}},
		"no auxiliary": {only(uctmock.PairsOnly{Transport: tcp.Transport{}}), []string{"no transport can carry its wire-up"}},
		"auxiliary fails": {
			Config{Transports: []uct.Transport{wide.breaks(), uctmock.PairsOnly{Transport: tcp.Transport{}}}, Allowed: []string{"tcp"}},
			[]string{"no transport can carry its wire-up", "different key"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newSide(t, c.config)
			a.connectTo(newSide(t, c.config))
			for _, r := range []*Request{a.isend(1, nil), a.irecv(1, 0)} {
				err := a.result(r)
				require.ErrorIs(t, err, ErrUnreachable)
				for _, reason := range c.reasons {
					require.ErrorContains(t, err, reason)
				}
			}
		})
	}
}
