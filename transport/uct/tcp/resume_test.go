package tcp

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/tcpwatch"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/sock"
)

var noise = sync.OnceValue(func() []byte {
	b := make([]byte, 2<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
})

// A talker is a worker with one endpoint. It sends a series of messages, and checks its peer's series as that comes.
type talker struct {
	*endpoint
	t    *testing.T
	f    *iface
	peer *talker

	sizes             []int // of its series
	taken, sent       int   // messages, and bytes of the next
	got               int
	header            uct.Header
	partial, outgoing []byte
	connections       int
	err               error
}

func (k *talker) payload(n int) []byte { return noise()[n%1021:][:k.sizes[n]] }

func (k *talker) Connected()       { k.connections++ }
func (k *talker) Failed(err error) { k.err = err }
func (k *talker) Deliver(_ uct.MessageID, header uct.Header, payload []byte) {
	require.EqualValues(k.t, k.got, header.A, "a message was lost, repeated or overtaken")
	require.True(k.t, bytes.Equal(k.peer.payload(k.got), payload), "message %d differs", k.got)
	k.got++
}

func (k *talker) Announce(_ uct.MessageID, header uct.Header, size int) {
	k.header, k.partial = header, slices.Grow(k.partial[:0], size)[:size]
}
func (k *talker) Buffer(offset int) []byte { return k.partial[offset:] }
func (k *talker) Complete()                { k.Deliver(0, k.header, k.partial) }

// offer sends as much of the series as the endpoint takes.
func (k *talker) offer() {
	for ; k.endpoint != nil && k.taken < len(k.sizes); k.taken, k.sent = k.taken+1, 0 {
		var err error
		if header, payload := (uct.Header{A: uint64(k.taken)}), k.payload(k.taken); len(payload) <= maxCopy {
			err = k.Send(0, header, payload)
		} else {
			k.sent, err = k.streamFromCopy(header, payload)
		}
		if err != nil {
			return
		}
	}
}

// streamFromCopy wipes what the endpoint has taken, which it must not read again.
func (k *talker) streamFromCopy(header uct.Header, payload []byte) (int, error) {
	if k.sent == 0 {
		k.outgoing = append(k.outgoing[:0], payload...)
	}
	sent, err := k.Stream(0, header, k.outgoing, k.sent)
	clear(k.outgoing[k.sent:sent])
	return sent, err
}

func (k *talker) address() string {
	site := k.f.address.site
	return netip.AddrPortFrom(site.IPs[0], site.Port).String()
}

func (k *talker) connect() {
	e, err := k.f.Connect(uct.Peer{Worker: k.peer.f.config.Worker}, k.peer.f.Address(), k)
	require.NoError(k.t, err)
	k.endpoint, k.err = e.(*endpoint), nil
}

func (k *talker) plan(random *rand.Rand, count, longestLog int) {
	for range count {
		k.sizes = append(k.sizes, random.IntN(1<<random.IntN(longestLog+1)))
	}
}

func newTalkers(t *testing.T, change func(*uct.Config)) (a, b *talker) {
	a, b = &talker{t: t}, &talker{t: t}
	a.peer, b.peer = b, a
	for i, k := range []*talker{a, b} {
		config := uct.Config{Worker: uct.WorkerID(i + 1), Key: testKey, LoopbackOnly: true, Patient: true, Resume: true}
		config.Accept = func(_ uct.Peer, e uct.Endpoint) uct.Receiver {
			k.endpoint, k.err = e.(*endpoint), nil
			return k
		}
		if change != nil {
			change(&config)
		}
		k.f = openWorker(t, config)
	}
	return a, b
}

// talk returns once both series have arrived. It calls each between polls, and dials again if a first dial fails, as a lane does.
func talk(a, b *talker, each func()) {
	a.t.Helper()
	drive(a.t, func() bool {
		for _, k := range []*talker{a, b} {
			if k.err != nil && k.connections == 0 {
				k.connect()
			}
			require.NoError(a.t, k.err)
			require.LessOrEqual(a.t, k.connections, 1)
			k.offer()
		}
		if each != nil {
			each()
		}
		return a.got == len(b.sizes) && b.got == len(a.sizes)
	}, a.f, b.f)
}

// greet has a message cross each way.
func greet(a, b *talker) {
	a.t.Helper()
	a.sizes, b.sizes = append(a.sizes, 8), append(b.sizes, 8)
	talk(a, b, nil)
}

func withAndWithoutTLS(t *testing.T, test func(*testing.T, func(*uct.Config))) {
	for _, encrypt := range []bool{false, true} {
		t.Run(fmt.Sprint("Encrypt=", encrypt), func(t *testing.T) { test(t, func(c *uct.Config) { c.Encrypt = encrypt }) })
	}
}

// requestSize is that of the dialer's first frame. A cut after it lets the dialer alone take the connection for made.
const requestSize = 88

func intact() cut { return noCut }

// cutOnce leaves all connections but the first intact.
func cutOnce(first cut) func() cut {
	return func() (c cut) {
		c, first = first, noCut
		return c
	}
}

func randomCuts(seed uint64) func() cut {
	const handshake = 8 << 10 // at most
	random := rand.New(rand.NewPCG(seed, 1))
	return func() cut {
		c := cut{toward: random.Int64N(64 << random.IntN(15)), back: random.Int64N(64 << random.IntN(15)), gentle: random.IntN(3) == 0}
		if spared := random.IntN(4); min(c.toward, c.back) > handshake {
			c.sparesDialer, c.sparesAcceptor = spared == 0, spared == 1
		}
		if random.IntN(2) == 0 {
			c.toward, c.back = max(c.toward, c.back), never
		}
		return c
	}
}

func TestNothingIsLostWhereverAProxyCutsTheConnection(t *testing.T) {
	withAndWithoutTLS(t, func(t *testing.T, change func(*uct.Config)) {
		for seed := range uint64(testsize.Pick(2, 6)) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				a, b := newTalkers(t, change)
				relays := []*relay{newRelay(t, a.f, randomCuts(2*seed)), newRelay(t, b.f, randomCuts(2*seed+1))}
				random := rand.New(rand.NewPCG(seed, 2))
				a.plan(random, 50, 18)
				b.plan(random, 50, 18)
				a.sizes = append(a.sizes, 1<<20) // more than any connection lasts
				if a.connect(); seed%2 == 1 {
					b.connect()
				}
				talk(a, b, nil)
				assert.False(t, a.ledger.direct)
				assert.Positive(t, relays[0].cuts.Load()+relays[1].cuts.Load())
			})
		}
	})
}

// With data under way, a shutdown has the kernel reset the connection.
func TestNothingIsLostWhenTheKernelResetsADirectConnection(t *testing.T) {
	for seed := range uint64(testsize.Pick(2, 6)) {
		a, b := newTalkers(t, nil)
		a.connect()
		greet(a, b)
		require.Equal(t, sock.KeepsAcknowledged, a.ledger.direct)
		random, resets := rand.New(rand.NewPCG(seed, 3)), 0
		a.plan(random, 200, 20)
		b.plan(random, 200, 20)
		talk(a, b, func() {
			if k := []*talker{a, b}[random.IntN(2)]; k.state == open && (resets == 0 || random.IntN(3) == 0) {
				resets++
				_ = unix.Shutdown(k.fd, []int{unix.SHUT_RD, unix.SHUT_WR, unix.SHUT_RDWR}[random.IntN(3)])
			}
		})
		assert.Positive(t, resets)
	}
}

// What is kept depends on the path, which may change in the middle of a message.
func TestNothingIsLostWhenAProxyComesAndGoes(t *testing.T) {
	withAndWithoutTLS(t, func(t *testing.T, change func(*uct.Config)) {
		for seed := range uint64(testsize.Pick(1, 6)) {
			a, b := newTalkers(t, change)
			paths := map[*talker][]string{}
			for _, k := range []*talker{a, b} {
				own := k.peer.address()
				newRelay(t, k.peer.f, intact)
				paths[k] = []string{own, k.peer.address()}
			}
			a.connect()
			greet(a, b)
			random, resets := rand.New(rand.NewPCG(seed, 4)), 0
			for _, k := range []*talker{a, b} {
				k.plan(random, 20, 18)
				k.sizes = append(k.sizes, 1<<20, 8, 1<<20)
			}
			talk(a, b, func() {
				if a.state == open && b.state == open && resets < 20 {
					resets++
					for _, k := range []*talker{a, b} {
						k.targets = paths[k][resets%2:][:1]
					}
					[]*talker{a, b}[random.IntN(2)].stream.abort()
				}
			})
			assert.Positive(t, resets)
		}
	})
}

func TestDialerThatSentBeforeItsConfirmationWasLostResumes(t *testing.T) {
	for _, crossed := range []bool{false, true} {
		a, b := newTalkers(t, nil)
		newRelay(t, a.f, cutOnce(cut{toward: requestSize + 1, back: never}))
		newRelay(t, b.f, intact)
		b.connect()
		drive(t, func() bool { return b.connections > 0 }, b.f)
		if crossed {
			a.connect()
		}
		greet(a, b)
		assert.True(t, a.link.Resumed())
	}
}

func TestEitherSideAloneCanDialAndTheOtherNeedNotHaveNoticed(t *testing.T) {
	for _, lowerDials := range []bool{false, true} {
		a, b := newTalkers(t, nil)
		const enough = 2000
		relays := map[bool]*relay{
			false: newRelay(t, a.f, intact),
			true:  newRelay(t, b.f, cutOnce(cut{toward: enough, back: never, sparesDialer: !lowerDials, sparesAcceptor: lowerDials})),
		}
		a.connect()
		greet(a, b)
		relays[!lowerDials].ignores.Store(true)
		a.sizes = append(a.sizes, 2*enough)
		greet(a, b)
		assert.Equal(t, lowerDials, a.link.Dialed())
	}
}

func TestDialThatNeverGetsThroughHoldsUpNoOther(t *testing.T) {
	a, b := newTalkers(t, nil)
	newRelay(t, a.f, intact)
	r := newRelay(t, b.f, intact)
	a.connect()
	greet(a, b)
	r.ignores.Store(true)
	r.resetAll()
	drive(t, func() bool { return r.dials.Load() == 2 }, a.f)
	greet(a, b)
}

func TestConnectionResumesOverAnotherAddress(t *testing.T) {
	a, b := newTalkers(t, nil)
	other := b.address()
	newRelay(t, a.f, intact).ignores.Store(true)
	r := newRelay(t, b.f, intact)
	a.connect()
	greet(a, b)
	a.targets = append(a.targets, other)
	r.ignores.Store(true)
	r.resetAll()
	greet(a, b)
}

func TestSilentConnectionIsLeftAgainOnceAllHasGotThrough(t *testing.T) {
	withAndWithoutTLS(t, func(t *testing.T, change func(*uct.Config)) {
		a, b := newTalkers(t, change)
		a.connect()
		a.targets = append(a.targets, a.targets...)
		drive(t, func() bool { return a.connections+b.connections == 2 }, a.f, b.f)
		leaves := func() bool {
			a.leaveIfSilent(tcpwatch.Delivery{Pending: true, Overdue: true, Tries: triesBeforeLeaving})
			left := a.state == broken
			drive(t, func() bool { return a.state == open && b.state == open }, a.f, b.f)
			return left
		}
		require.True(t, leaves())
		require.False(t, leaves(), "nothing has got through")
		greet(a, b) // too short for the peer to acknowledge by itself
		drive(t, func() bool { a.Silence(); return !a.out.unconfirmed })
		require.True(t, leaves())
	})
}

func TestSilenceGoesOnWhileABrokenSocketIsRead(t *testing.T) {
	a, b := newTalkers(t, nil)
	a.connect()
	greet(a, b)
	a.breakOff(unix.EPIPE)
	require.ErrorIs(t, a.Silence().Cause, unix.EPIPE)
}

func TestSleepersResumeWithNobodyToWakeThem(t *testing.T) {
	withAndWithoutTLS(t, func(t *testing.T, change func(*uct.Config)) {
		a, b := newTalkers(t, change)
		newRelay(t, a.f, randomCuts(7))
		newRelay(t, b.f, cutOnce(cut{toward: 1 << 20, back: never}))
		a.sizes = slices.Repeat([]int{1 << 20}, window>>20+3)
		a.connect()
		var drivers sync.WaitGroup
		var over atomic.Bool
		end := func() { over.Store(true); a.f.config.Bell.Ring(); b.f.config.Bell.Ring() }
		defer time.AfterFunc(30*time.Second, end).Stop()
		for _, k := range []*talker{a, b} {
			drivers.Go(func() {
				for !over.Load() {
					events := k.f.Progress()
					if k.offer(); k.got == len(a.sizes) {
						end()
					} else if events == 0 && k.f.Arm() {
						k.f.config.Bell.Sleep()
					}
				}
			})
		}
		drivers.Wait()
		assert.Len(t, a.sizes, b.got)
	})
}

func TestLinkThatStaysDownIsOneUnbrokenSilence(t *testing.T) {
	a, b := newTalkers(t, nil)
	relays := []*relay{newRelay(t, a.f, intact), newRelay(t, b.f, intact)}
	a.connect()
	greet(a, b)
	for _, r := range relays {
		r.setPlan(func() cut { return cut{toward: requestSize + 1, back: never} })
	}
	relays[1].resetAll()
	drive(t, func() bool { return a.state == suspended }, a.f)
	first := a.Silence()
	require.ErrorContains(t, first.Cause, "the connection broke")
	drive(t, func() bool { return relays[0].dials.Load()+relays[1].dials.Load() > 8 && a.state == suspended }, a.f, b.f)
	later := a.Silence()
	require.Error(t, later.Cause)
	assert.Equal(t, first.Heard, later.Heard)
	assert.NotEqual(t, first.Tries, later.Tries)
	assert.Equal(t, uct.ErrBusy, a.Send(0, uct.Header{}, nil))

	for _, r := range relays {
		r.setPlan(intact)
	}
	greet(a, b)
	assert.NoError(t, a.Silence().Cause)
}

func TestIdleConnectionThatResumesEachTimeIsNotOneSilence(t *testing.T) {
	a, b := newTalkers(t, nil)
	a.connect()
	greet(a, b)
	heard := map[uint64]bool{}
	for range 4 {
		a.stream.abort()
		drive(t, func() bool { return a.state == suspended }, a.f)
		heard[a.Silence().Heard] = true
		drive(t, func() bool { return a.state == open }, a.f, b.f)
	}
	assert.Len(t, heard, 4)
}

func TestPeerThatIsGoneIsReportedAtOnce(t *testing.T) {
	for name, leave := range map[string]func(*talker){
		"it closes":                 func(k *talker) { k.Close() },
		"it closes after a reset":   func(k *talker) { k.stream.abort(); k.Close() },
		"its process dies":          func(k *talker) { k.stream.abort(); _ = k.f.Close() },
		"it has a new endpoint now": func(k *talker) { k.stream.abort(); k.Close(); k.connect() },
	} {
		for _, dialerLeaves := range []bool{false, true} {
			a, b := newTalkers(t, nil)
			a.connect()
			if greet(a, b); dialerLeaves {
				a, b = b, a
			}
			leave(b)
			old := a.endpoint
			drive(t, func() bool { return old.state == closed }, a.f)
			assert.Equal(t, name == "it closes", old.ledger.breakage.cause == nil, "only a close that says so saves the dial")
		}
	}
}

func TestPeerThatCannotResumeFailsAsEver(t *testing.T) {
	for _, plain := range []uct.WorkerID{1, 2} {
		a, b := newTalkers(t, func(c *uct.Config) { c.Resume = c.Worker != plain })
		a.connect()
		a.sizes, b.sizes = []int{1 << 20}, []int{1 << 20}
		greet(a, b)
		a.stream.abort()
		drive(t, func() bool { return a.err != nil && b.err != nil }, a.f, b.f)
		require.ErrorIs(t, a.err, uct.ErrClosed)
		require.ErrorIs(t, b.err, uct.ErrClosed)
	}
}

func TestBytesThatWereAcknowledgedAndLostFailTheEndpoint(t *testing.T) {
	a, b := newTalkers(t, nil)
	a.connect()
	greet(a, b)
	a.sizes = append(a.sizes, 8)
	a.offer()
	require.NoError(t, a.Flush())
	a.ledger.kept.trim(a.ledger.written)
	drive(t, func() bool { n, _ := b.stream.read(make([]byte, 100), nil); return n > 0 })
	a.stream.abort()
	drive(t, func() bool { return a.err != nil && b.err != nil }, a.f, b.f)
	require.ErrorContains(t, a.err, "cannot resume")
	assert.Equal(t, 1, b.got)
}

func TestWhatIsKeptIsBounded(t *testing.T) {
	const size = 1 << 20
	a, b := newTalkers(t, nil)
	newRelay(t, a.f, intact)
	newRelay(t, b.f, intact)
	a.connect()
	greet(a, b)
	// A proxy with no end of room takes all, and the peer acknowledges nothing.
	wire := a.stream
	sink := &counter{byteStream: wire, discards: true}
	a.stream, a.sizes = sink, append(a.sizes, slices.Repeat([]int{size}, 2*window/size)...)
	a.offer()
	assert.InDelta(t, window, a.ledger.kept.size(), size)
	assert.Less(t, a.taken, len(a.sizes))

	a.stream = wire
	wire.abort()
	talk(a, b, nil)
	drive(t, func() bool { return a.ledger.kept.size() < aloneAbove }, a.f, b.f)
}

// A counter counts the writes to a stream.
type counter struct {
	byteStream
	writes   int
	discards bool
}

func (c *counter) write(x, y, z []byte) (int, error) {
	if c.writes++; c.discards {
		return len(x) + len(y) + len(z), nil
	}
	return c.byteStream.write(x, y, z)
}

func TestPingPongAcknowledgesInTheWritesThatItMakesAnyway(t *testing.T) {
	const rounds = 2 * askKernelEvery / frameSize
	a, b := newTalkers(t, nil)
	a.connect()
	greet(a, b)
	c := &counter{byteStream: a.stream}
	a.stream = c
	for range rounds {
		for _, k := range []*talker{a, b} {
			k.sizes = append(k.sizes, 8)
			k.offer()
			require.NoError(t, k.Flush())
			for k.peer.got < len(k.sizes) {
				k.peer.f.Progress()
			}
		}
		require.Less(t, max(a.ledger.unasked, a.ledger.kept.size()), 2*acknowledgeAbove)
	}
	assert.Equal(t, rounds, c.writes)
}

func TestDirectConnectionKeepsOnlyWhatIsInFlight(t *testing.T) {
	if !sock.KeepsAcknowledged {
		t.Skip("this build has no direct connections")
	}
	a, b := newTalkers(t, nil)
	a.connect()
	greet(a, b)
	c := &counter{byteStream: b.stream}
	b.stream, a.sizes = c, append(a.sizes, slices.Repeat([]int{1 << 20}, 4)...)
	talk(a, b, nil)
	assert.Zero(t, c.writes, "the receiver acknowledged by itself")
	// Silence would wait for this too, but qemu-user cuts TCP_INFO short, which then shows nothing in flight.
	drive(t, func() bool { return sock.Unacknowledged(a.fd) == 0 })
	a.Silence()
	assert.Nil(t, a.ledger.kept.first)
}

func TestLongSendEndsThoughThePeerReadsNothing(t *testing.T) {
	a, b := newTalkers(t, nil)
	a.connect()
	greet(a, b)
	_ = unix.SetsockoptInt(a.fd, unix.SOL_SOCKET, unix.SO_SNDBUF, 1<<20)
	if room, _ := unix.GetsockoptInt(a.fd, unix.SOL_SOCKET, unix.SO_SNDBUF); room < 2<<20 {
		t.Skip("this host allows no socket's buffer that holds the message")
	}
	a.sizes = append(a.sizes, 1<<20)
	drive(t, func() bool { a.offer(); return a.taken == len(a.sizes) }, a.f)
	a.stream.abort()
	b.stream.abort()
	greet(a, b)
}

// FuzzControlFrames checks that no bytes make an endpoint that can resume forget what it has not sent.
func FuzzControlFrames(f *testing.F) {
	for id := range byte(5) {
		f.Add(append([]byte{controlMarker, id, 0, 0, 0, 0, 0, 0, 7}, make([]byte, 31)...))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		w := &wire{limit: unlimited}
		w.Write(data)
		s := loop(t, w)
		s.ledger = new(ledger)
		s.noteWritten(10, make([]byte, 10), nil)
		for s.receive() && s.err == nil {
			continue
		}
		require.EqualValues(t, 10, s.ledger.kept.end)
	})
}
