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

func start(t *testing.T, id uct.WorkerID, dial dialFunc) *worker {
	bell, err := uct.NewBell()
	require.NoError(t, err)
	listener := listenOnLoopback(t)
	w := &worker{t: t, id: id, address: listener.Addr().String()}
	w.Connector, err = Start(Config[struct{}]{
		Config:    uct.Config{Worker: id, Key: testKey, Bell: bell, Accept: func(uct.Peer, uct.Endpoint) uct.Receiver { return nil }},
		Name:      "test",
		Listeners: []Listener{listener},
		Dial:      dial,
		NewEndpoint: func(l *Link[struct{}]) {
			w.accepted = append(w.accepted, &endpoint{link: l})
			l.Endpoint = w.accepted[len(w.accepted)-1]
		},
	})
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
