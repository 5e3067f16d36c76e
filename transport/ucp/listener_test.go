package ucp

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/internal/uctmock"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/self"
	"github.com/gorun-mpi/gorun/transport/uct/shm"
	"github.com/gorun-mpi/gorun/transport/uct/tcp"
	"github.com/gorun-mpi/gorun/transport/uct/tcpcm"
)

// A server is a side that listens.
type server struct {
	*side
	listener *Listener
}

func newServer(t testing.TB, config Config) server {
	s := newSide(t, config)
	l, err := s.Listen("127.0.0.1:0")
	require.NoError(t, err)
	return server{s, l}
}

func (s *side) dial(to server) *Endpoint {
	var err error
	s.peer, err = s.Dial(to.listener.Addr().String())
	require.NoError(s.t, err)
	return s.peer
}

func (s server) next() *ConnRequest {
	r, err := s.listener.Next(s.ctx)
	require.NoError(s.t, err)
	return r
}

func (s server) accept() *Endpoint {
	var err error
	s.peer, err = s.listener.Accept(s.ctx)
	require.NoError(s.t, err)
	return s.peer
}

// requireCause checks that err has this cause, and none of the others that a dial may end with.
func requireCause(t testing.TB, err, want error) {
	t.Helper()
	for _, cause := range []error{ErrRejected, ErrUnreachable, ErrReset, ErrTimedOut} {
		require.Equal(t, cause == want, errors.Is(err, cause), "%v, not %v", err, want) //nolint:errorlint // both are sentinels
	}
}

// requireBare checks that nothing is left of a worker's connections.
func (s *side) requireBare() {
	s.t.Helper()
	s.until("no connection is left", func() bool {
		return s.endpoints()+len(s.sessions)+enginetest.Field(s.inner, "sources.endpoints").Len()+s.unhandled()+s.held() == 0
	})
}

// A narrow manager is TCP's with less private data, and holds ucp to that.
type narrow struct {
	tcpcm.Manager
	t      *testing.T
	limits uct.DataLimits
	// shifted puts it on a port of its own, as a manager on another network has.
	shifted *atomic.Pointer[netip.AddrPort]
}

func (n narrow) Name() string           { return "narrow" }
func (n narrow) Limits() uct.DataLimits { return n.limits }

func (n narrow) Listen(address netip.AddrPort, config uct.ListenConfig) (uct.Listener, error) {
	onRequest := config.OnRequest
	config.OnRequest = func(in uct.Incoming) uct.Observer {
		assert.LessOrEqual(n.t, len(in.Data()), n.limits.Request)
		return onRequest(in)
	}
	l, err := n.Manager.Listen(netip.AddrPortFrom(address.Addr(), 0), config)
	if err == nil {
		where := l.Addr()
		n.shifted.Store(&where)
	}
	return l, err
}

func (n narrow) Resolve(_ netip.AddrPort, observer uct.Observer) uct.Outgoing {
	return n.Manager.Resolve(*n.shifted.Load(), func(e uct.Event) {
		assert.LessOrEqual(n.t, len(e.Data), n.limits.Accept)
		observer(e)
	})
}

func newNarrow(t *testing.T, accept int) narrow {
	return narrow{t: t, limits: uct.DataLimits{Request: uct.MinPrivateData, Accept: accept, Reject: accept}, shifted: new(atomic.Pointer[netip.AddrPort])}
}

// A deviceless manager serves no address.
type deviceless struct{ tcpcm.Manager }

func (deviceless) Name() string { return "deviceless" }

func (deviceless) Listen(netip.AddrPort, uct.ListenConfig) (uct.Listener, error) {
	return nil, uct.ErrNoDevice
}

func (d deviceless) Resolve(address netip.AddrPort, observer uct.Observer) uct.Outgoing {
	return d.Manager.Resolve(netip.AddrPortFrom(address.Addr(), 0), observer) // nothing listens on port 0
}

// fromPeer is the envelope of what comes through a listener with this tag.
func (s *side) fromPeer(t int32) Envelope { return Envelope{Source: s.peer.Source(), Tag: t} }

func (s *side) expectMixture() {
	s.t.Helper()
	for i, size := range edgeSizes {
		got := make([]byte, size)
		s.finish(s.ch.Irecv(s.peer, s.fromPeer(1), got))
		require.Equal(s.t, string(content(i, size)), string(got))
	}
}

// converse sends both ways before the connection is up, and closes it. It returns the transports that it took.
func converse(c *side, s server) (taken [2]string) {
	c.dial(s)
	sendMixture(c)
	s.accept()
	sendMixture(s.side)
	s.expectMixture()
	c.expectMixture()
	taken = [2]string{c.peer.Transport(), s.peer.Transport()}
	require.NoError(c.t, errors.Join(c.peer.Close(c.ctx), s.peer.Close(s.ctx)))
	c.requireBare()
	s.requireBare()
	return taken
}

func TestSendsBeforeTheConnectionAreReplayedInOrderOnTheBestLane(t *testing.T) {
	encrypted := enginetest.OverTCP
	encrypted.Name = "encrypted"
	for _, setup := range append(enginetest.Setups()[1:], encrypted) {
		t.Run(setup.Name, func(t *testing.T) {
			config := configOf(setup)
			if setup.Name == encrypted.Name {
				config.Key, config.Encrypt = []byte("a key that both sides have"), true
			}
			taken := converse(newSide(t, config), newServer(t, config))
			assert.Equal(t, [2]string{setup.Expected, setup.Expected}, taken)
		})
	}
}

func TestAddressThatDoesNotFitStillEndsUpOnTheBestLane(t *testing.T) {
	best := enginetest.Nearest().Expected
	for _, transports := range [][]uct.Transport{
		{self.Transport{}, shm.Transport{}, tcp.Transport{}},
		{enginetest.Slow("auxiliary"), uctmock.PairsOnly{Transport: tcp.Transport{}}},
	} {
		config := Config{Transports: transports, Managers: []uct.Manager{newNarrow(t, 84)}}
		c, s := newSide(t, config), newServer(t, config)
		require.Greater(t, len(s.inner.InterfacesLocked().Packed), 84)
		assert.Equal(t, [2]string{best, best}, converse(c, s))
		best = "tcp"
	}
}

func TestManagerThatFailsGivesWayToTheNext(t *testing.T) {
	config := Config{Managers: []uct.Manager{deviceless{}, newNarrow(t, uct.MinPrivateData), tcpcm.Manager{}}}
	config.Transports = []uct.Transport{tcp.Transport{}}
	c, s := newSide(t, config), newServer(t, config)
	converse(c, s)

	require.NoError(t, s.listener.Close())
	err := c.dial(s).Ready(c.ctx)
	requireCause(t, err, ErrUnreachable)
	for _, tried := range []string{"dial " + s.listener.Addr().String(), "deviceless to", "narrow to", "refused"} {
		require.ErrorContains(t, err, tried)
	}
}

func TestUserSeesEachRequestAndMayRejectIt(t *testing.T) {
	c, s := newSide(t, Config{}), newServer(t, Config{})
	var err error
	c.peer, err = c.Dial(fmt.Sprint("localhost:", s.listener.Addr().Port()))
	require.NoError(t, err)
	pending := []*Request{c.isend(1, nil), c.irecv(1, 0)}
	r := s.next()
	assert.Equal(t, c.inner.ID(), r.Peer())
	assert.Equal(t, c.peer.LocalAddr(), r.RemoteAddr())
	assert.Equal(t, s.listener.Addr(), c.peer.RemoteAddr())
	r.Reject("not today" + strings.Repeat("!", 5000))
	for _, err := range []error{c.result(pending[0]), c.result(pending[1]), c.peer.Ready(c.ctx), c.peer.Close(c.ctx)} {
		requireCause(t, err, ErrRejected)
		require.ErrorContains(t, err, "not today")
	}
	_, err = r.Accept()
	require.ErrorContains(t, err, "answered already")
	c.requireBare()
	s.requireBare()
}

func TestListenerShowsOnlyClientsThatCanConnect(t *testing.T) {
	key := []byte("open sesame")
	for name, test := range map[string]struct {
		client, server Config
		cause          error
		reason         string
	}{
		"wrong key":     {Config{Key: []byte("open barley")}, Config{Key: key}, ErrRejected, "different keys"},
		"no key":        {Config{}, Config{Key: key}, ErrRejected, "different keys"},
		"needless key":  {Config{Key: key}, Config{}, ErrRejected, "different keys"},
		"no common way": {only(quick), only(wide), ErrUnreachable, "wide: the peer has not opened it"},
	} {
		t.Run(name, func(t *testing.T) {
			c, s := newSide(t, test.client), newServer(t, test.server)
			err := c.dial(s).Ready(c.ctx)
			requireCause(t, err, test.cause)
			require.ErrorContains(t, err, test.reason)
			s.requireBare()
			converse(newSide(t, test.server), s)
		})
	}
}

func TestLanesThatCannotConnectFailTheDialAsUnreachable(t *testing.T) {
	c, s := newSide(t, only(quick.Broken())), newServer(t, only(quick))
	c.dial(s)
	s.accept()
	requireCause(t, c.result(c.isend(1, nil)), ErrUnreachable)
	requireCause(t, s.peer.Ready(s.ctx), ErrReset)
}

func TestBadAddressesFailAtOnce(t *testing.T) {
	s := newServer(t, Config{})
	for _, address := range []string{"", "localhost", "localhost:70000", "localhost:-1"} {
		_, dialErr := s.Dial(address)
		_, listenErr := s.Listen(address)
		require.ErrorContains(t, dialErr, "is not host:port")
		require.ErrorContains(t, listenErr, "is not host:port")
	}
	_, err := s.Listen(s.listener.Addr().String())
	require.ErrorContains(t, err, "in use")
	_, err = s.Listen("0.0.0.0:0")
	require.ErrorContains(t, err, "LoopbackOnly")
	require.ErrorContains(t, s.dial(s).Ready(s.ctx), "cannot dial itself")
}

func TestEachSideTimesOutOnTheOther(t *testing.T) {
	var never atomic.Bool
	never.Store(true)
	hasty := only(quick)
	hasty.ConnectTimeout = 50 * time.Millisecond

	c, s := newSide(t, hasty), newServer(t, only(quick))
	requireCause(t, c.dial(s).Ready(c.ctx), ErrTimedOut)
	s.requireBare()

	// The hasty server's own timer must not be the one that a slow machine trips first.
	c, s = newSide(t, only(quick)), newServer(t, only(quick))
	c.dial(s)
	r := s.next()
	locked(s.side, func() bool {
		s.inner.Config().ConnectTimeout = time.Millisecond
		r.session.startTimer("decision")
		return true
	})
	requireCause(t, c.peer.Ready(c.ctx), ErrTimedOut)
	_, err := r.Accept()
	requireCause(t, err, ErrTimedOut)

	c, s = newSide(t, only(quick.PausedBy(&never))), newServer(t, only(quick))
	c.dial(s)
	r = s.next()
	locked(s.side, func() bool { s.inner.Config().ConnectTimeout = time.Millisecond; return true })
	s.peer, err = r.Accept()
	require.NoError(t, err)
	requireCause(t, s.result(s.isend(1, nil)), ErrTimedOut)
	requireCause(t, c.peer.Ready(c.ctx), ErrReset)
}

func TestJunkAndSilentClientsHoldUpNoGoodOne(t *testing.T) {
	c, s := newSide(t, Config{}), newServer(t, Config{})
	for i := range 60 {
		conn, err := net.Dial("tcp", s.listener.Addr().String())
		require.NoError(t, err)
		defer conn.Close()
		_, err = conn.Write(content(i, i%3*7))
		require.NoError(t, err)
	}
	for _, junk := range [][]byte{nil, content(0, 100), wire.ConnectRequest{}.Encode(nil)} {
		events := make(chan uct.Event, 2)
		out := tcpcm.Manager{}.Resolve(s.listener.Addr(), func(e uct.Event) { events <- e })
		await(c, events)
		require.NoError(t, out.Request(junk))
		require.ErrorIs(t, await(c, events).Err, ErrRejected)
	}
	converse(c, s)
}

func TestWorkerThatSkipsTheListenerDeliversNothing(t *testing.T) {
	for _, setup := range enginetest.Setups()[1:] {
		c, s := newSide(t, configOf(setup)), newServer(t, configOf(setup))
		var err error
		c.peer, err = c.Connect(s.inner.InterfacesLocked().Packed) // as a client that was once accepted has it
		require.NoError(t, err)
		c.isend(1, nil)
		c.untilEnded()
		s.requireBare()
	}
}

func TestServerTellsClientsApartWhateverTheyClaim(t *testing.T) {
	c, s := newSide(t, Config{}), newServer(t, Config{})
	active := make(chan ActiveMessage, 1)
	s.ch.Handle(1, func(m ActiveMessage) { active <- m })
	first, firstAtServer := c.dial(s), s.accept()
	second, secondAtServer := c.dial(s), s.accept()
	waiting := s.ch.Irecv(firstAtServer, Envelope{Source: firstAtServer.Source(), Tag: AnyTag}, make([]byte, long))
	for _, size := range []int{0, lane.MinEager, long} {
		sent := c.ch.Isend(second, Envelope{Source: firstAtServer.Source(), Tag: 5}, content(0, size))
		status, err := s.ch.Recv(s.ctx, nil, Envelope{Source: AnySource, Tag: 5}, make([]byte, size))
		require.NoError(t, err)
		assert.Same(t, secondAtServer, s.Sender(status.Source))
		c.finish(sent)
	}
	// This package has no Issend, but nothing keeps a client from sending its packet.
	received := s.ch.Irecv(nil, Envelope{Source: AnySource, Tag: 5}, make([]byte, 8))
	sent := c.ch.inner().Issend(second.unwrap(), wire.Envelope{Source: firstAtServer.Source(), Tag: 5}, content(0, 8))
	c.finish((*Request)(sent))
	_, stolen, _ := waiting.Test()
	require.False(t, stolen, "one client has passed for the other")
	s.finish(received)

	require.NoError(t, c.ch.SendActive(c.ctx, first, secondAtServer.Source(), 1, nil))
	m := await(s.side, active)
	assert.Same(t, firstAtServer, m.From)
	assert.Equal(t, firstAtServer.Source(), m.Source)

	other := s.ch.Irecv(secondAtServer, s.fromPeer(1), nil)
	first.Abort(nil)
	requireCause(t, s.result(waiting), ErrReset)
	assert.Nil(t, s.Sender(firstAtServer.Source()))
	c.send(1, nil)
	s.finish(other)
}

func TestRemoteMemoryWorksThroughAListener(t *testing.T) {
	c, s := newSide(t, configOf(enginetest.OverTCP)), newServer(t, configOf(enginetest.OverTCP))
	c.dial(s)
	s.accept()
	require.NoError(t, c.peer.Ready(c.ctx))
	memory, err := s.RegisterMemory([]byte("remote"))
	require.NoError(t, err)
	defer memory.Close()
	remote, err := c.peer.UnpackKey(c.ctx, memory.Key())
	require.NoError(t, err)
	got := make([]byte, 6)
	require.NoError(t, remote.Get(c.ctx, got, 0))
	assert.Equal(t, "remote", string(got))
}

func TestClosedClientsMessagesStayUntilTheServerClosesToo(t *testing.T) {
	c, s := newSide(t, Config{}), newServer(t, Config{})
	c.dial(s)
	c.isend(1, content(0, 8))
	c.isend(2, content(0, 8))
	c.ch.IsendActive(c.peer, 0, 9, nil)
	closed := c.startClose() // before the server has so much as accepted
	s.accept()
	require.NoError(t, await(c, closed))
	s.untilEnded()
	s.finish(s.ch.Irecv(s.peer, s.fromPeer(1), make([]byte, 8)))
	assert.Positive(t, locked(s.side, s.held))
	require.NoError(t, s.peer.Close(s.ctx))
	s.requireBare()
}

func TestClosedListenerRejectsWhatWaitsAndSparesEndpoints(t *testing.T) {
	c, s := newSide(t, Config{}), newServer(t, Config{})
	kept := c.dial(s)
	s.accept()
	waiting := c.dial(s)
	s.until("the request waits", func() bool { return s.listener.queued == 1 })
	require.NoError(t, s.listener.Close())
	requireCause(t, waiting.Ready(c.ctx), ErrRejected)
	_, err := s.listener.Next(s.ctx)
	require.ErrorIs(t, err, ErrClosed)
	require.NoError(t, kept.Close(c.ctx))
}

func TestManagerTellsOfAPeerThatTheLanesDoNot(t *testing.T) {
	t.Parallel()
	var deaf atomic.Bool
	c, s := newSide(t, only(quick)), newServer(t, only(quick.PausedBy(&deaf)))
	c.dial(s)
	s.accept()
	require.NoError(t, c.peer.Ready(c.ctx))
	deaf.Store(true)
	require.NoError(t, c.Close())
	requireCause(t, s.result(s.irecv(1, 0)), ErrReset)
}

func TestEitherSideOrBothMayLeaveAtAnyStep(t *testing.T) {
	const dialed, requested, accepted, up, steps = 0, 1, 2, 3, 4
	abort := func(s *side) {
		if s.peer != nil {
			s.peer.Abort(nil)
		} else {
			assert.NoError(t, s.Close())
		}
	}
	die, stay := func(s *side) { assert.NoError(t, s.Close()) }, func(*side) {}
	for step := range steps {
		for i, ways := range [][2]func(*side){{abort, stay}, {die, stay}, {stay, abort}, {stay, die}, {abort, abort}, {die, die}} {
			c, s := newSide(t, configOf(enginetest.Nearest())), newServer(t, configOf(enginetest.Nearest()))
			c.dial(s)
			pending := map[*side][]*Request{c: {c.isend(1, content(0, long)), c.irecv(2, 0)}}
			var r *ConnRequest
			if step >= requested {
				r = s.next()
			}
			if step >= accepted {
				var err error
				s.peer, err = r.Accept()
				require.NoError(t, err)
				pending[s.side] = []*Request{s.isend(1, content(0, long)), s.irecv(2, 0)}
			}
			if step >= up {
				require.NoError(t, errors.Join(c.peer.Ready(c.ctx), s.peer.Ready(s.ctx)))
			}
			left := start(func() error { ways[0](c); return nil })
			ways[1](s.side)
			require.NoError(t, await(c, left))
			for side, requests := range pending {
				for _, r := range requests {
					err := side.result(r)
					require.Error(t, err)
					require.NotErrorIs(t, err, context.DeadlineExceeded, "step %d, ways %d", step, i)
					if stays := (side == c) == (i >= 2) && i < 4; stays && (step == up || step == requested) {
						requireCause(t, err, ErrReset)
					}
				}
			}
			c.requireBare()
			s.requireBare()
			require.NoError(t, errors.Join(c.Close(), s.Close()))
		}
	}
}

// echo answers each client's one message, and closes its endpoint after the client has.
func echo(t *testing.T) server {
	config := Config{Waiting: YieldGoroutine, OnPeerEnd: func(ep *Endpoint, _ error) { ep.Abort(nil) }}
	s := newServer(t, config)
	s.ch.Handle(1, func(m ActiveMessage) { s.ch.IsendActive(m.From, 0, 2, nil); s.ch.Isend(m.From, tag(1), nil) })
	go func() {
		for {
			if _, err := s.listener.Accept(t.Context()); err != nil {
				return
			}
		}
	}()
	return s
}

// visit connects and has one answer. It leaves a message behind on each side.
func (s *side) visit(to server) (*Endpoint, error) {
	ep, err := s.Dial(to.listener.Addr().String())
	if err == nil {
		s.ch.Isend(ep, tag(9), nil)
		s.ch.IsendActive(ep, 0, 1, nil)
		_, err = s.ch.Recv(s.ctx, ep, Envelope{Source: ep.Source(), Tag: 1}, nil)
	}
	return ep, err
}

func (s *side) emptyPools() {
	s.driver.Lock()
	defer s.driver.Unlock()
	for _, pool := range []string{"operations", "operationsMade", "outbounds", "inbounds", "buffers", "spare"} {
		enginetest.Field(s.inner, "pools."+pool).SetZero()
	}
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // empties the sync.Pools
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// staysLevel checks that a run of work leaves nothing more behind than the run before it.
func staysLevel(t *testing.T, c *side, s server, slack int, warmUp, work func()) {
	measure := func(run func(), descriptors int) int {
		run()
		c.requireBare()
		s.requireBare()
		s.until("the descriptors are closed", func() bool { return leak.Descriptors() <= descriptors })
		for _, side := range []*side{c, s.side} { // pools have a bound, and what they keep depends on timing
			side.emptyPools()
		}
		return liveHeap()
	}
	descriptors := leak.Descriptors() + 8 // a transport may open a few on first use
	// What the runtime keeps for the peak of a run goes up and down. A leak grows every time.
	live, growth := measure(warmUp, descriptors), slack
	for try := 0; try < 4 && growth >= slack; try++ {
		before := live
		live = measure(work, descriptors)
		growth = live - before
	}
	assert.Less(t, growth, slack, "the heap grew")
}

var connections = flag.Int("connections", testsize.Pick(200, 1000), "how many connections to make in a row")

func TestManyConnectionsInARowLeaveNothingBehind(t *testing.T) {
	c, s := newSide(t, Config{Waiting: YieldGoroutine}), echo(t)
	ctx, cancel := context.WithTimeout(t.Context(), enginetest.Patience*time.Duration(1+*connections/1000))
	defer cancel()
	c.ctx, s.ctx = ctx, ctx
	visits := func(n int) func() {
		return func() {
			for i := range n {
				ep, err := c.visit(s)
				require.NoError(t, err)
				if i%10 == 0 {
					ep.Abort(nil)
				} else {
					require.NoError(t, ep.Close(c.ctx))
				}
			}
		}
	}
	staysLevel(t, c, s, 256<<10, visits(100), visits(*connections))
}

func TestManyConnectionsAtOnceLeaveNothingBehind(t *testing.T) {
	clients := testsize.Pick(150, 500)
	c, s := newSide(t, Config{Waiting: YieldGoroutine}), echo(t)
	visitAll := func() {
		var all errgroup.Group
		endpoints := make([]*Endpoint, clients)
		for i := range clients {
			all.Go(func() (err error) {
				endpoints[i], err = c.visit(s)
				return err
			})
		}
		require.NoError(t, all.Wait())
		require.Equal(t, clients, locked(s.side, s.endpoints))
		for _, ep := range endpoints {
			all.Go(func() error { return ep.Close(c.ctx) })
		}
		require.NoError(t, all.Wait())
	}
	// The runtime keeps a record of each goroutine at the peak, which depends on timing.
	staysLevel(t, c, s, 1<<20, visitAll, visitAll)
}

func TestFlushActiveReportsAServerThatWentBeforeHandling(t *testing.T) {
	c, s := newSide(t, Config{}), newServer(t, Config{})
	sent := c.ch.IsendActive(c.dial(s), 0, 1, nil)
	s.accept()
	c.finish(sent)
	s.peer.Abort(nil)
	c.untilEnded()
	require.ErrorIs(t, c.ch.FlushActive(c.ctx), ErrReset)
}

func TestReplyToAClientThatWasClosedLeavesNothingBehind(t *testing.T) {
	c, s := newSide(t, Config{}), newServer(t, Config{})
	converse(c, s)
	require.Error(t, s.ch.SendActive(s.ctx, s.peer, 0, 1, nil))
	assert.Zero(t, locked(s.side, s.unhandled))
}

func TestUnpackKeyWaitsForTheDial(t *testing.T) {
	c, s := newSide(t, Config{}), newServer(t, Config{})
	memory, err := s.AllocateMemory(8)
	require.NoError(t, err)
	defer memory.Close()
	memory.Bytes()[0] = 7
	c.dial(s)

	brief, cancel := context.WithTimeout(c.ctx, time.Millisecond)
	defer cancel()
	_, err = c.peer.UnpackKey(brief, memory.Key())
	require.ErrorIs(t, err, context.DeadlineExceeded)

	s.accept()
	remote, err := c.peer.UnpackKey(c.ctx, memory.Key())
	require.NoError(t, err)
	defer remote.Close()
	assert.Equal(t, c.peer.Transport() == "shm", remote.Mapped())
	got := []byte{0}
	require.NoError(t, remote.Get(c.ctx, got, 0))
	assert.Equal(t, []byte{7}, got)

	c.dial(s)
	s.next().Reject("")
	_, err = c.peer.UnpackKey(c.ctx, memory.Key())
	requireCause(t, err, ErrRejected)
}

func TestEndpointThatHasOnlyReceivedIsReady(t *testing.T) {
	a, b := newSide(t, Config{}), newSide(t, Config{})
	senders := make(chan *Endpoint, 1)
	b.ch.Handle(1, func(m ActiveMessage) { senders <- m.From })
	a.connectTo(b)
	require.NoError(t, a.ch.SendActive(a.ctx, a.peer, 0, 1, nil))
	require.NoError(t, await(b, senders).Ready(b.ctx))
}
