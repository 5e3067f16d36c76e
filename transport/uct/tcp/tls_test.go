package tcp

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/keyproof"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/link"
)

// A tap is the path from one worker to another, on which a test sees and may alter every byte.
type tap struct {
	from, to *iface
	sender   uct.Endpoint
	near     side
	far      side

	mu    sync.Mutex
	seen  []byte
	alter func(offset int, b byte) byte
}

func (p *tap) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.seen = append(p.seen, b...)
	return len(b), nil
}

func (p *tap) forward(to io.WriteCloser, from io.Reader) {
	defer to.Close()
	buffer := make([]byte, 4096)
	for offset := 0; ; {
		n, err := from.Read(buffer)
		for i := 0; i < n && p.alter != nil; i++ {
			buffer[i] = p.alter(offset+i, buffer[i])
		}
		offset += n
		if _, failure := io.MultiWriter(p, to).Write(buffer[:n]); err != nil || failure != nil {
			return
		}
	}
}

// connect dials through the tap, with an address that claims whatever the dialer wants to hear.
func (p *tap) connect(t *testing.T, dialerEncrypts, acceptorEncrypts bool) {
	p.from = openWorker(t, uct.Config{Worker: 1, Key: testKey, LoopbackOnly: true, Encrypt: dialerEncrypts})
	p.to = openWorker(t, uct.Config{
		Worker: 2, Key: testKey, LoopbackOnly: true, Encrypt: acceptorEncrypts,
		Accept: func(uct.Peer, uct.Endpoint) uct.Receiver { return &p.far },
	})
	listener, port, err := p.to.listen(p.to.address.site.IPs[0], 0)
	require.NoError(t, err)
	defer listener.Close()
	a := p.to.address
	a.encrypts, a.site.Port = dialerEncrypts, port
	p.sender, err = p.from.Connect(uct.Peer{Worker: 2}, a.encode(), &p.near)
	require.NoError(t, err)

	front, err := listener.Accept()
	require.NoError(t, err)
	back, err := net.Dial("tcp", netip.AddrPortFrom(a.site.IPs[0], p.to.address.site.Port).String())
	require.NoError(t, err)
	var copying sync.WaitGroup
	copying.Go(func() { p.forward(back, front) })
	copying.Go(func() { _, _ = io.Copy(io.MultiWriter(p, front), back); _ = front.Close() })
	t.Cleanup(func() { _, _ = front.Close(), back.Close(); copying.Wait() })
}

// send returns once payload has arrived, or either side has failed.
func (p *tap) send(t *testing.T, payload []byte) {
	sent, err, before := 0, uct.ErrBusy, len(p.far.payloads)
	drive(t, func() bool {
		if err != nil {
			sent, err = p.sender.Stream(0, uct.Header{}, payload, sent)
		}
		return len(p.far.payloads) > before || p.near.err != nil || p.far.err != nil
	}, p.from, p.to)
}

func connPair(t *testing.T) (link.Conn, link.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	a, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	b, err := listener.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = a.Close(), b.Close() })
	return a.(link.Conn), b.(link.Conn)
}

const secretText = "the launch codes are in this payload"

func TestPayloadIsOnTheWireOnlyWithoutEncryption(t *testing.T) {
	for _, encrypt := range []bool{false, true} {
		p := new(tap)
		p.connect(t, encrypt, encrypt)
		want := [][]byte{[]byte(secretText), bytes.Repeat([]byte(secretText), 5000)}
		for _, payload := range want {
			p.send(t, payload)
		}
		require.Equal(t, want, p.far.payloads)
		p.mu.Lock()
		assert.Greater(t, len(p.seen), len(want[1]))
		assert.Equal(t, !encrypt, bytes.Contains(p.seen, []byte(secretText)))
		assert.False(t, bytes.Contains(p.seen, testKey))
		p.mu.Unlock()
	}
}

func TestASideThatDemandsEncryptionNeverTalksInTheClear(t *testing.T) {
	for _, dialerEncrypts := range []bool{false, true} {
		p := new(tap)
		p.connect(t, dialerEncrypts, !dialerEncrypts)
		require.ErrorIs(t, p.from.Reach(2, p.to.Address()), link.ErrEncryptionDiffers)
		p.send(t, []byte(secretText))
		require.ErrorIs(t, p.near.err, link.ErrEncryptionDiffers)
		assert.Zero(t, p.to.connected)
	}
}

func TestAnAlteredRecordEndsTheConnection(t *testing.T) {
	p := &tap{alter: func(offset int, b byte) byte {
		if offset == 25_000 {
			return ^b
		}
		return b
	}}
	p.connect(t, true, true)
	p.send(t, make([]byte, 100_000))
	drive(t, func() bool { return p.far.err != nil }, p.to)
	require.ErrorContains(t, p.far.err, "bad record MAC")
	assert.Empty(t, p.far.payloads)
}

func TestEncryptionNeedsAKey(t *testing.T) {
	_, err := tryOpen(t, uct.Config{LoopbackOnly: true, Encrypt: true})
	require.ErrorIs(t, err, uct.ErrConfig)
}

// shakeBoth shakes hands with these secrets, and returns the dialer's and the acceptor's outcome.
func shakeBoth(t *testing.T, secrets [2][32]byte) (streams [2]*tlsStream, errs [2]error) {
	a, b := connPair(t)
	var sides sync.WaitGroup
	for i, conn := range []link.Conn{a, b} {
		sides.Go(func() { streams[i], errs[i] = shakeHands(conn, i == 0, secrets[i]) })
	}
	sides.Wait()
	return streams, errs
}

func TestTLSIsBoundToTheSecret(t *testing.T) {
	_, errs := shakeBoth(t, [2][32]byte{{1}, {2}})
	require.ErrorIs(t, errs[0], keyproof.ErrCertificate)
	require.Error(t, errs[1])
}

// A loopedTLS reads, as the acceptor, what it writes as the dialer.
type loopedTLS struct {
	*tlsStream
	acceptor *tlsStream
}

func (l loopedTLS) read(a, b []byte) (int, error) { return l.acceptor.read(a, b) }

func encryptedLoop(t *testing.T, w *wire) *side {
	streams, errs := shakeBoth(t, [2][32]byte{})
	require.Equal(t, [2]error{}, errs)
	s := loop(t, w)
	streams[0].wire, streams[1].wire, streams[1].hasMore = w, w, s.noteUnread
	s.stream = loopedTLS{streams[0], streams[1]}
	return s
}

func TestEncryptedMessagesSurviveEveryWayToCutTheStream(t *testing.T) {
	checkEveryCut(t, encryptedLoop)
}

func TestNothingDecryptedWaitsForAnotherArrival(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	w := &wire{limit: unlimited}
	s := encryptedLoop(t, w)
	for range 100 {
		s.payloads = nil
		count := 1 + random.IntN(6)
		for range count {
			_, err := s.Stream(0, uct.Header{}, make([]byte, 1+random.IntN(1<<random.IntN(18))), 0)
			require.NoError(t, err)
		}
		for w.Len() > 0 || s.in.ahead() {
			s.receive()
		}
		require.Len(t, s.payloads, count)
	}
}

// FuzzRecords checks that no bytes but the peer's own give a message, or hold up the end.
func FuzzRecords(f *testing.F) {
	f.Add([]byte{23, 3, 3, 255, 255})
	f.Add([]byte{23, 3, 3, 0, 0})
	f.Add(slices.Concat([]byte{23, 3, 3, 0, 60}, make([]byte, 70)))
	f.Fuzz(func(t *testing.T, data []byte) {
		w := &wire{limit: unlimited, ended: true}
		w.Write(data)
		s := encryptedLoop(t, w)
		for s.err == nil {
			s.receive()
		}
		require.Empty(t, s.payloads)
	})
}
