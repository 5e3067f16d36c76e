//go:build !portable

package ud

import (
	"bytes"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/ud/internal/reliable"
)

func (w *worker) addrPort() netip.AddrPort { return netip.AddrPortFrom(w.site.IPs[0], w.site.Port) }

func listenOnLoopback(t *testing.T) *net.UDPConn {
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// relay puts a socket between a and b, and returns b's address by way of it. Each
// datagram goes to filter, on one goroutine, which returns those to pass on in its place.
func relay(t *testing.T, a, b *worker, filter func(fromA bool, datagram []byte) [][]byte) []byte {
	conn := listenOnLoopback(t)
	require.NoError(t, conn.SetReadBuffer(4<<20))
	var running sync.WaitGroup
	t.Cleanup(func() {
		_ = conn.Close()
		running.Wait()
	})
	other := map[netip.AddrPort]netip.AddrPort{a.addrPort(): b.addrPort(), b.addrPort(): a.addrPort()}
	running.Go(func() {
		for room := make([]byte, 64<<10); ; {
			n, from, err := conn.ReadFromUDPAddrPort(room)
			if err != nil {
				return
			}
			for _, datagram := range filter(from == a.addrPort(), bytes.Clone(room[:n])) {
				_, _ = conn.WriteToUDPAddrPort(datagram, other[from])
			}
		}
	})
	site := b.site
	site.Port = conn.LocalAddr().(*net.UDPAddr).AddrPort().Port()
	return site.Append([]byte{addressVersion})
}

// dropping returns a filter that drops the next so many datagrams from a.
func dropping(count *atomic.Int64) func(bool, []byte) [][]byte {
	return func(fromA bool, datagram []byte) [][]byte {
		if fromA && count.Load() > 0 {
			count.Add(-1)
			return nil
		}
		return [][]byte{datagram}
	}
}

func TestMessagesSurviveLossDuplicationAndReordering(t *testing.T) {
	for seed, size := range []int{1472, 8972, 65507} {
		a, b := openWorker(t, testConfig(1), 0), openWorker(t, testConfig(2), 0)
		random, held := rand.New(rand.NewPCG(uint64(seed), 0)), map[bool][][]byte{}
		x, y := a.join(b, relay(t, a, b, func(fromA bool, datagram []byte) (pass [][]byte) {
			switch random.IntN(20) {
			case 0:
				return nil
			case 1:
				return [][]byte{datagram, datagram}
			case 2:
				held[fromA] = append(held[fromA], datagram)
				return nil
			case 3, 4, 5:
				pass, held[fromA] = held[fromA], nil
			}
			return append([][]byte{datagram}, pass...)
		}))
		x.Endpoint.(*endpoint).conn.Shrink(size)
		y.Endpoint.(*endpoint).conn.Shrink(size)
		exchange(a, b, x, y, 100, 18)
		assert.Zero(t, a.pool.InUse()+b.pool.InUse())
	}
}

func TestSleepingSenderWakesToRepairALoss(t *testing.T) {
	a, b := openWorker(t, testConfig(1), 0), openWorker(t, testConfig(2), 0)
	var drops atomic.Int64
	address := relay(t, a, b, dropping(&drops))
	var running sync.WaitGroup
	var finished atomic.Bool
	running.Go(func() { b.sleep(finished.Load) })

	drops.Store(2)
	x := a.connect(2, address)
	a.sleep(func() bool { return x.connected })
	drops.Store(3)
	require.NoError(t, x.Send(0, uct.Header{}, nil))
	a.sleep(func() bool { return x.Flush() == nil })

	finished.Store(true)
	b.config.Bell.Ring()
	running.Wait()
	assert.Len(t, b.accepted[0].messages, 1)
}

func TestPeerThatMissedACloseIsToldWhenItSends(t *testing.T) {
	a, b := openWorker(t, testConfig(1), 0), openWorker(t, testConfig(2), 0)
	var drops atomic.Int64
	x, y := a.join(b, relay(t, a, b, dropping(&drops)))
	drops.Store(resets)
	x.Close()
	require.NoError(t, y.Send(0, uct.Header{}, nil))
	spin(func() bool { return y.failure != nil }, a, b)
	assert.ErrorIs(t, y.failure, uct.ErrClosed)
}

func TestPayloadThatCameEarlyOutlivesACloseInItsCallback(t *testing.T) {
	a, b, c := openWorker(t, testConfig(1), 0), openWorker(t, testConfig(2), 0), openWorker(t, testConfig(3), 0)
	var drops atomic.Int64
	x, y := a.join(b, relay(t, a, b, dropping(&drops)))
	other, _ := b.join(c, c.Address())
	y.after = func() {
		if len(y.messages) == 1 {
			y.Close()
			require.NoError(t, other.Send(0, uct.Header{}, make([]byte, maxCopy)))
		}
	}
	drops.Store(1)
	for range 3 {
		require.NoError(t, x.Send(0, uct.Header{}, noise()[:100]))
		require.Equal(t, uct.ErrBusy, x.Flush())
	}
	spin(func() bool { return x.failure != nil && other.Flush() == nil }, a, b, c)
	require.Len(t, y.messages, 2)
	assert.Equal(t, noise()[:100], y.messages[1].payload)
	assert.Zero(t, b.pool.InUse())
}

func TestDatagramsWithoutTheTokenAreDropped(t *testing.T) {
	a, b := openWorker(t, testConfig(1), 0), openWorker(t, testConfig(2), 0)
	x, y := a.join(b, b.Address())
	link, outsider := y.Endpoint.(*endpoint).link, listenOnLoopback(t)
	var empty [frameSize]byte
	send := func(h reliable.Header) {
		_, err := outsider.WriteToUDPAddrPort(append(h.Append(nil), empty[:]...), b.addrPort())
		require.NoError(t, err)
	}
	for _, size := range []int{0, 1, reliable.HeaderSize, 64, 60_000} {
		for first := byte(0xD0); first < 0xD5; first++ {
			_, err := outsider.WriteToUDPAddrPort(append([]byte{first, 0}, noise()...)[:size], b.addrPort())
			require.NoError(t, err)
			b.Progress()
		}
	}
	send(reliable.Header{Kind: reliable.Urgent, To: link.PeerID, Token: link.Token, Serial: 1}) // b's own, reflected
	send(reliable.Header{Kind: reliable.Reset, To: link.ID, Token: link.Token + 1})
	send(reliable.Header{Kind: reliable.Urgent, To: link.ID, Token: link.Token + 2, Serial: 1})
	exchange(a, b, x, y, 5, 10)
	assert.Len(t, b.accepted, 1)

	// Only the last is answered, as it names an id that b has issued.
	room := make([]byte, 100)
	n, err := outsider.Read(room)
	require.NoError(t, err)
	assert.Equal(t, (&reliable.Header{Kind: reliable.Reset, Token: link.Token + 2}).Append(nil), room[:n])
}
