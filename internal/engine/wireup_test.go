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

	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/uctmock"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/self"
	"github.com/gorun-mpi/gorun/transport/uct/tcp"
)

func TestEverySetupTakesItsTransport(t *testing.T) {
	for _, s := range enginetest.Setups() {
		a, b := join(t, s)
		catchUp(a, b)
		assert.Equal(t, s.Expected, a.peer.Transport())
		assert.Equal(t, s.Expected, b.peer.Transport())
	}
}

func TestStubLaneReplaysInOrder(t *testing.T) {
	var paused atomic.Bool
	auxiliary := enginetest.Named("auxiliary").PausedBy(&paused)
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
	for _, s := range enginetest.Setups()[1:] {
		t.Run(s.Name, func(t *testing.T) {
			for range 10 {
				a, b := newSide(t, configOf(s)), newSide(t, configOf(s))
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
	pairs := quick.PairsOnly()
	for name, c := range map[string]struct {
		config Config
		want   string
	}{
		"messages":  {only(quick.Broken(), wide), "wide"},
		"bulk":      {only(quick, wide.Broken()), "quick"},
		"paired":    {only(pairs.Broken(), wide), "wide"},
		"auxiliary": {only(enginetest.Named("first").Broken(), pairs, wide), "quick"},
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
	config := configOf(enginetest.Split)
	b := newSide(t, config)
	config.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	a, _ := connect(newSide(t, config), b)
	sendMixture(a)(b)
	assert.Contains(t, locked(a, log.String), "role=messages transport=quick")
	assert.Contains(t, locked(a, log.String), "role=bulk transport=wide")

	a, _ = connect(newSide(t, Config{}), newSide(t, Config{}))
	assert.Equal(t, enginetest.Nearest().Expected, a.peer.Transport())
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

func TestCaretExcludesTransportsEvenOneThatTheBuildLacks(t *testing.T) {
	a := newSide(t, Config{Transports: []uct.Transport{self.Transport{}, quick, wide}, Allowed: []string{"^rdma", "wide"}})
	_, err := a.Connect(newSide(t, only(self.Transport{}, wide)).Address())
	require.ErrorContains(t, err, "wide: it is not among the allowed")
	require.ErrorContains(t, err, "quick: the peer has not opened it")

	_, err = NewWorker(Config{Allowed: []string{"^pigeon"}})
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
			Config{Transports: []uct.Transport{quick.Broken(), wide.Unmonitored().PausedBy(&never)}, ConnectTimeout: 10 * time.Millisecond},
			[]string{"different key", "wide: no answer in 10ms"},
		},
		"wrong key":    {only(quick.Broken(), wide.Broken()), []string{"quick: ", "wide: ", "different key"}},
		"no auxiliary": {only(uctmock.PairsOnly{Transport: tcp.Transport{}}), []string{"no transport can carry its wire-up"}},
		"auxiliary fails": {
			Config{Transports: []uct.Transport{wide.Broken(), uctmock.PairsOnly{Transport: tcp.Transport{}}}, Allowed: []string{"tcp"}},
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

func TestStoppedPeerIsNeverGivenUp(t *testing.T) {
	for _, s := range []enginetest.Setup{enginetest.OverTCP, enginetest.OverUD} {
		for _, connected := range []bool{false, true} {
			t.Run(s.Name, func(t *testing.T) {
				if t.Parallel(); s.Name == "ud" && enginetest.Nearest().Name == "tcp" {
					t.Skip("ud needs Linux")
				}
				config := configOf(s)
				config.PeerTimeout = 50 * time.Millisecond
				a, b := newSide(t, config), newSide(t, config)
				if connected {
					catchUp(connect(a, b))
				}
				b.driver.Lock()
				a.connectTo(b)
				var sends []*Request
				for i := range 64 { // more than the kernel holds for a receiver that does not read
					sends = append(sends, a.isend(1, content(i, lane.MinEager)))
				}
				time.Sleep(800 * time.Millisecond)
				b.driver.Unlock()
				b.connectTo(a)
				for i := range sends {
					b.expect(1, content(i, lane.MinEager))
				}
				a.finish(sends...)
				require.NoError(t, a.peer.Close(a.ctx))
			})
		}
	}
}
