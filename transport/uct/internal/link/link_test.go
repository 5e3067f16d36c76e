package link

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/keyproof"
	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/transport/uct"
)

func TestMain(m *testing.M) { leak.Main(m) }

var testKey = []byte("the key of this job")

type dialFunc = func(ctx context.Context, address string) (net.Conn, error)

func dialTCP(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

type worker struct {
	*Connector[struct{}]
	t        *testing.T
	id       uct.WorkerID
	address  string
	accepted []*endpoint
}

type endpoint struct {
	link    *Link[struct{}]
	fd      int
	failure error
}

func (e *endpoint) Attach(fd int, _ struct{}) { e.fd = fd }
func (e *endpoint) Fail(err error)            { e.failure = err; e.Close() }
func (e *endpoint) resolved() bool            { return e.fd != 0 || e.failure != nil }

func (e *endpoint) Close() {
	if e.link.Close(); e.fd != 0 {
		_ = unix.Close(e.fd)
	}
}

func listenOnLoopback(t *testing.T) Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.(Listener)
}

func start(t *testing.T, id uct.WorkerID, dial dialFunc, changes ...func(*Config[struct{}])) *worker {
	bell, err := uct.NewBell()
	require.NoError(t, err)
	listener := listenOnLoopback(t)
	w := &worker{t: t, id: id, address: listener.Addr().String()}
	config := Config[struct{}]{
		Config:    uct.Config{Worker: id, Key: testKey, Bell: bell, Accept: func(uct.Peer, uct.Endpoint) uct.Receiver { return nil }},
		Name:      "test",
		Listeners: []Listener{listener},
		Dial:      dial,
		NewEndpoint: func(l *Link[struct{}]) {
			w.accepted = append(w.accepted, &endpoint{link: l})
			l.Endpoint = w.accepted[len(w.accepted)-1]
		},
	}
	for _, change := range changes {
		change(&config)
	}
	w.Connector, err = Start(config)
	require.NoError(t, err)
	t.Cleanup(func() {
		w.Close()
		assert.Empty(t, w.peers)
		assert.NoError(t, bell.Close())
	})
	return w
}

func (w *worker) connect(to uct.WorkerID, addresses ...string) *endpoint {
	l, err := w.NewLink(uct.Peer{Worker: to})
	require.NoError(w.t, err)
	e := &endpoint{link: l}
	l.Endpoint = e
	l.Dial(addresses, 0)
	return e
}

func (w *worker) until(done func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(200 * time.Microsecond) {
		require.True(w.t, time.Now().Before(deadline), "gave up waiting")
		w.Progress()
	}
}

func (w *worker) incoming(from uct.WorkerID) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if s := w.peers[uct.Peer{Worker: from}]; s != nil {
		return s.incoming
	}
	return 0
}

// greeted connects, and leaves the handshake pending.
func (w *worker) greeted() (net.Conn, frame) {
	conn, err := net.Dial("tcp", w.address)
	require.NoError(w.t, err)
	w.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(w.t, conn.SetDeadline(time.Now().Add(30*time.Second)))
	greeting, err := readFrame(conn)
	require.NoError(w.t, err)
	return conn, greeting
}

func TestPendingHandshakesAreBoundedAndHoldUpNobody(t *testing.T) {
	a, b := start(t, 1, dialTCP), start(t, 2, dialTCP)
	for range maxPending + 10 {
		b.greeted()
	}
	junk, _ := b.greeted()
	_, err := junk.Write(bytes.Repeat([]byte("j"), frameSize))
	require.NoError(t, err)
	_, err = junk.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)

	e := a.connect(b.id, b.address)
	a.until(e.resolved)
	require.NoError(t, e.failure)
	b.until(func() bool { return len(b.accepted) == 1 })
	held := 0
	for b.pending.Evict(0) {
		held++
	}
	assert.LessOrEqual(t, held, maxPending)
}

func TestRequestIsGoodOnlyOnItsOwnConnection(t *testing.T) {
	w := start(t, 2, dialTCP)
	first, greeting := w.greeted()
	second, _ := w.greeted()
	request := frame{step: stepRequestLink, from: 1, to: 2, nonce: keyproof.NewNonce()}.signed(testKey, greeting)
	require.NoError(t, writeFrame(second, request))
	reply, err := readFrame(second)
	require.NoError(t, err)
	assert.Equal(t, statusWrongKey, reply.status)

	require.NoError(t, writeFrame(first, request))
	_, err = readAnswer(first, testKey, request, stepReply)
	require.NoError(t, err)
	assert.False(t, w.HasResults(), "nothing is chosen before the confirmation")
}

func TestConnectionThatIsResetBeforeAGreetingIsDialedAgain(t *testing.T) {
	full := listenOnLoopback(t)
	var dials atomic.Int32
	a, b := start(t, 1, func(ctx context.Context, address string) (net.Conn, error) {
		if dials.Add(1) == 1 {
			defer full.Close() // which resets what it has not accepted
			address = full.Addr().String()
		}
		return dialTCP(ctx, address)
	}), start(t, 2, dialTCP)
	a.config.PeerTimeout, a.config.Probe = time.Minute, func(context.Context, string) bool { return false }
	e := a.connect(b.id, b.address)
	a.until(e.resolved)
	require.NoError(t, e.failure)
	assert.EqualValues(t, 2, dials.Load())
}

func TestAcceptorMustProveTheKeyToo(t *testing.T) {
	a, listener := start(t, 1, dialTCP), listenOnLoopback(t)
	e := a.connect(2, listener.Addr().String())
	conn, err := listener.Accept()
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, writeFrame(conn, frame{step: stepGreeting, from: 2}))
	request, err := readFrame(conn)
	require.NoError(t, err)
	require.NoError(t, writeFrame(conn, request.answer([]byte("another key"), stepReply, statusOK)))
	a.until(e.resolved)
	assert.ErrorIs(t, e.failure, errWrongKey)
}

func TestEvictedDialerDialsAgain(t *testing.T) {
	b := start(t, 2, dialTCP)
	var dials atomic.Int32
	a := start(t, 1, func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := dialTCP(ctx, address)
		if dials.Add(1) <= 2 { // as if stopped here
			for !b.pending.Evict(0) && sleep(ctx, time.Millisecond) {
				continue
			}
		}
		return conn, err
	})
	e := a.connect(b.id, b.address)
	a.until(e.resolved)
	require.NoError(t, e.failure)
	assert.EqualValues(t, 3, dials.Load())
}

// crossDials starts two workers. The lower's dial hangs until it is told to fail,
// and the higher's is withheld meanwhile.
func crossDials(t *testing.T) (lower, higher *worker, x, y *endpoint, fail func()) {
	dialing, failing := make(chan struct{}), make(chan struct{})
	lower = start(t, 1, func(ctx context.Context, _ string) (net.Conn, error) {
		close(dialing)
		select {
		case <-failing:
		case <-ctx.Done():
		}
		return nil, errors.New("no route")
	})
	higher = start(t, 2, dialTCP)
	x = lower.connect(higher.id, higher.address)
	<-dialing
	y = higher.connect(lower.id, lower.address)
	lower.until(func() bool { return lower.incoming(higher.id) == 1 })
	require.False(t, higher.HasResults())
	return lower, higher, x, y, func() { close(failing) }
}

func TestHigherDialWinsIfTheLowerFails(t *testing.T) {
	lower, higher, x, y, fail := crossDials(t)
	fail()
	lower.until(x.resolved)
	higher.until(y.resolved)
	require.NoError(t, errors.Join(x.failure, y.failure))
	assert.Empty(t, lower.accepted)
}

func TestLoserFailsIfTheWinnerDies(t *testing.T) {
	lower, higher, _, y, _ := crossDials(t)
	lower.Close()
	higher.until(y.resolved)
	assert.Error(t, y.failure)
}

func TestDialFindsTheWorkerAmongItsAddressesOrListsThem(t *testing.T) {
	dial := func(ctx context.Context, address string) (net.Conn, error) {
		if address == "dead" {
			return nil, errors.New("dead: no route")
		}
		return dialTCP(ctx, address)
	}
	a, b, other := start(t, 1, dial), start(t, 2, dial), start(t, 3, dial)
	e := a.connect(b.id, "dead", other.address)
	a.until(e.resolved)
	require.ErrorContains(t, e.failure, "dead: no route")
	require.ErrorContains(t, e.failure, other.address+": reached worker 0000000000000003 instead")

	silent := listenOnLoopback(t).Addr().String()
	e = a.connect(b.id, silent, "dead", other.address, b.address)
	a.until(e.resolved)
	require.NoError(t, e.failure)
	assert.False(t, other.HasResults())
}

func TestProofsAreThoseOfTheLastRelease(t *testing.T) {
	reply := frame{step: stepRequestLink, from: 1, to: 2}.answer(testKey, stepReply, statusOK)
	assert.Equal(t, "228b29100e7ca99f5062bc70f1374a062b99b151f8135238e59a39999e819003", fmt.Sprintf("%x", reply.proof))
	assert.Equal(t, "4830919927cc1449533be06ebf917f6d68716e3253a9322feb2d5a90352fbee9", fmt.Sprintf("%x", reply.secret(testKey)))
}

func FuzzFrame(f *testing.F) {
	previous := frame{step: stepRequestLink, from: 1, to: 2}
	good := previous.answer(testKey, stepReply, statusOK).encode()
	f.Add(good)
	f.Add(good[:50])
	f.Add(append([]byte("gorun\x02"), good[6:]...))
	f.Add(previous.answer(nil, stepReply, statusOK).encode())
	f.Fuzz(func(t *testing.T, b []byte) {
		if decoded, err := readFrame(bytes.NewReader(b)); err == nil {
			require.Equal(t, b[:frameSize], decoded.encode())
		}
		_, err := readAnswer(bytes.NewReader(b), testKey, previous, stepReply)
		require.Equal(t, bytes.HasPrefix(b, good), err == nil)
	})
}

func FuzzAddress(f *testing.F) {
	confirmation := frame{step: stepConfirmation, from: 1, to: 2, token: 3}
	good := appendAddress(nil, testKey, confirmation, []byte("here"))
	f.Add(good)
	f.Add(good[:10])
	f.Add(appendAddress(nil, nil, confirmation, []byte("here")))
	f.Add(appendAddress(nil, testKey, frame{}, []byte("here")))
	f.Fuzz(func(t *testing.T, b []byte) {
		address, err := readAddress(bytes.NewReader(b), testKey, confirmation)
		require.Equal(t, bytes.HasPrefix(b, good), err == nil && string(address) == "here")
	})
}

func TestResumeNeedsTheKeyAndTheSession(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	start := func(worker uct.WorkerID, key []byte, listeners ...Listener) *Connector[int] {
		c, err := Start(Config[int]{
			Config: uct.Config{Worker: worker, Key: key}, Listeners: listeners, Resumes: true,
			Dial: dialTCP,
		})
		require.NoError(t, err)
		t.Cleanup(c.Close)
		return c
	}
	acceptor, named := start(1, testKey, listener.(Listener)), ticket{session: 5, connection: 6}
	s := acceptor.hold(uct.Peer{Worker: 2})
	acceptor.update(s, func() { s.session = s.newSession(named, 0) })
	resume := func(worker uct.WorkerID, key []byte, named ticket) error {
		conn, _, err := start(worker, key).request(t.Context(), new(search), []string{listener.Addr().String()},
			frame{step: stepRequestResume, to: 1, token: named.token()})
		if err == nil {
			return conn.Close()
		}
		return err
	}
	require.ErrorIs(t, resume(2, []byte("another key"), named), errWrongKey)
	require.ErrorIs(t, resume(2, testKey, ticket{session: 7, connection: 6}), errRefused)
	require.ErrorIs(t, resume(3, testKey, named), errRefused)
	require.NoError(t, resume(2, testKey, named))
}

func TestDialFailsIfItCannotConfirmASession(t *testing.T) {
	offer := func(c *Config[struct{}]) { c.Resumes, c.Address = true, func() []byte { return nil } }
	acceptor := start(t, 1, dialTCP, offer)
	dialer := start(t, 2, dialTCP, offer, func(c *Config[struct{}]) {
		c.Upgrade = func(conn Conn, _ bool) (struct{}, error) { return struct{}{}, conn.Close() }
	})
	e := dialer.connect(1, acceptor.address)
	dialer.until(e.resolved)
	require.ErrorIs(t, e.failure, net.ErrClosed)
	acceptor.Close()
	assert.Len(t, acceptor.peers, 1, "the acceptor cannot know that the dialer will not resume")
	clear(acceptor.peers)
}

func resuming(c *Config[struct{}]) { c.Resumes, c.Address = true, func() []byte { return nil } }

// unconfirmed has a request to another worker granted, and hangs up. It returns the reply's token.
func (w *worker) unconfirmed(to *worker, step step, token uint64) (uint64, error) {
	conn, reply, err := w.request(w.t.Context(), new(search), []string{to.address}, frame{step: step, to: to.id, token: token})
	if err == nil {
		require.NoError(w.t, conn.Close())
		to.until(func() bool { return to.incoming(w.id) == 0 })
	}
	return reply.token, err
}

func TestADialThatIsAnsweredLateLeavesTheOfferBeforeItStanding(t *testing.T) {
	dialer, acceptor := start(t, 1, dialTCP, resuming), start(t, 2, dialTCP, resuming)
	taken, err := dialer.unconfirmed(acceptor, stepRequestLink, 0)
	require.NoError(t, err)
	_, err = dialer.unconfirmed(acceptor, stepRequestLink, 0)
	require.NoError(t, err)
	_, err = dialer.unconfirmed(acceptor, stepRequestResume, taken)
	require.NoError(t, err)
	dialer.connect(2, acceptor.address)
	acceptor.until(func() bool { return len(acceptor.accepted) == 1 })
}

func TestADialIsNotChosenAfterThePeerMayHaveTakenAnOffer(t *testing.T) {
	lower, higher := start(t, 1, dialTCP, resuming), start(t, 2, dialTCP, resuming)
	s := higher.hold(uct.Peer{Worker: 1})
	defer higher.drop(s)
	_, err := lower.unconfirmed(higher, stepRequestLink, 0)
	require.NoError(t, err)
	require.ErrorIs(t, higher.chooseFirst(t.Context(), s, 0), errOvertaken)
	e := higher.connect(1, lower.address)
	higher.until(e.resolved)
	assert.NoError(t, e.failure, "a dial that begins after the offer is safe")
}
