//go:build !portable

package ud

import (
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/tcp"
	"github.com/gorun-mpi/gorun/transport/uct/ucttest"
)

func TestMain(m *testing.M) { leak.Main(m) }

func TestContract(t *testing.T) { ucttest.Run(t, Transport{}) }

func TestDescriptorsDoNotGrowWithEndpoints(t *testing.T) {
	a, b := openWorker(t, testConfig(1), 0), openWorker(t, testConfig(2), 0)
	before := leak.Descriptors()
	const count = 500
	for link := range uint64(count) {
		_, err := a.Connect(uct.Peer{Worker: 2, Link: link}, b.Address(), new(recorder))
		require.NoError(t, err)
	}
	spin(func() bool { return len(a.byToken) == count }, a, b)
	assert.Len(t, b.accepted, count)
	assert.LessOrEqual(t, leak.Descriptors(), before)
}

func TestInterfaceWithNoEndpointLeftStopsPollingAndStillAccepts(t *testing.T) {
	a, b := openWorker(t, testConfig(1), 0), openWorker(t, testConfig(2), 0)
	for range 3 {
		spin(func() bool { return a.watcher != nil && b.watcher != nil }, a, b)
		x, y := a.join(b, b.Address())
		assert.Nil(t, a.watcher)
		assert.Nil(t, b.watcher)
		x.Close()
		y.Close()
	}
}

func TestSilentPeerTimesOut(t *testing.T) {
	a, b := openWorker(t, testConfig(1), 0), openWorker(t, testConfig(2), 0)
	a.timeout = 20 * time.Millisecond // after the handshake's was set, since b may be slow
	x, _ := a.join(b, b.Address())
	require.NoError(t, x.Send(0, uct.Header{}, nil))
	a.sleep(func() bool { return x.failure != nil })
	require.ErrorIs(t, x.failure, os.ErrDeadlineExceeded)

	x = openWorker(t, testConfig(3), 20*time.Millisecond).connectAsleep(b)
	assert.ErrorContains(t, x.failure, b.addrPort().String()+": no answer in 20ms")
}

func (w *worker) connectAsleep(to *worker) *recorder {
	x := w.connect(to.config.Worker, to.Address())
	w.sleep(func() bool { return x.connected || x.failure != nil })
	return x
}

func TestOnlyAPatientOwnerHasNoTimeout(t *testing.T) {
	config := openWorker(t, testConfig(1), 0).config
	for patient, want := range map[bool]time.Duration{false: 30 * time.Second, true: 0} {
		config.Patient = patient
		f, err := Transport{}.Open(config)
		require.NoError(t, err)
		assert.Equal(t, want, f.(*iface).timeout)
		require.NoError(t, f.Close())
	}
}

func TestVanishedPeerFailsItsEndpointAlone(t *testing.T) {
	a, b, c := openWorker(t, testConfig(1), 0), openWorker(t, testConfig(2), 0), openWorker(t, testConfig(3), 0)
	x, y := a.join(b, b.Address())
	near, far := a.join(c, c.Address())
	for range 100 {
		require.NoError(t, y.Send(0, uct.Header{}, nil))
		_ = y.Flush()
	}
	sent := 100 - y.Endpoint.(*endpoint).conn.Unsent()/frameSize
	b.closed = true
	require.NoError(t, b.socket.Close()) // as a kill would, with no goodbye

	require.NoError(t, x.Send(0, uct.Header{}, nil))
	exchange(a, c, near, far, 20, 16)
	a.sleep(func() bool { return x.failure != nil })
	require.ErrorIs(t, x.failure, uct.ErrClosed)
	assert.Len(t, x.messages, sent, "the peer's last words")
}

func TestFlushSucceedsThoughThePeerClosesOnReceipt(t *testing.T) {
	a, b := openWorker(t, testConfig(1), 0), openWorker(t, testConfig(2), 0)
	x, y := a.join(b, b.Address())
	y.after = y.Close
	require.NoError(t, x.Send(0, uct.Header{}, nil))
	spin(func() bool { return x.Flush() != uct.ErrBusy }, a, b)
	assert.NoError(t, x.Flush())
}

func TestOpenHonoursTheConfig(t *testing.T) {
	config := openWorker(t, testConfig(1), 0).config
	taken := listenOnLoopback(t)
	port := taken.LocalAddr().(*net.UDPAddr).Port
	config.Ports = uct.PortRange{Low: port, High: port}
	_, err := Transport{}.Open(config)
	require.ErrorIs(t, err, uct.ErrConfig)
	require.NoError(t, taken.Close())
	assert.EqualValues(t, port, openWorker(t, config, 0).site.Port)

	config.Encrypt = true
	_, err = Transport{}.Open(config)
	require.ErrorIs(t, err, uct.ErrCannotEncrypt)
}

func TestRestrictedInterfacesConnectOnEitherFamily(t *testing.T) {
	for _, device := range []string{"127.0.0.1", "::1"} {
		t.Run(device, func(t *testing.T) {
			if conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.ParseIP(device)}); err != nil {
				t.Skip(err)
			} else {
				require.NoError(t, conn.Close())
			}
			var workers [2]*worker
			for i := range workers {
				workers[i] = openWorker(t, uct.Config{Worker: uct.WorkerID(i + 1), Devices: []string{device}}, 0)
			}
			a, b := workers[0], workers[1]
			assert.Equal(t, device, b.addrPort().Addr().String())
			x, y := a.join(b, b.Address())
			// With Ethernet's datagrams, the kernel cuts and joins them.
			x.Endpoint.(*endpoint).conn.Shrink(1452)
			b.socket.Coalesce()
			exchange(a, b, x, y, 40, 20)

			require.NoError(t, b.Close())
			spin(func() bool { return x.failure != nil }, a)
			assert.ErrorContains(t, a.connectAsleep(b).failure, "connection refused")
		})
	}
}

func TestTCPIsDeclaredCheaper(t *testing.T) {
	config := openWorker(t, testConfig(1), 0).config
	config.Devices = []string{"127.0.0.1"}
	for _, config.LoopbackOnly = range []bool{false, true} {
		theirs, err := tcp.Transport{}.Open(config)
		require.NoError(t, err)
		ours := openWorker(t, config, 0).Attributes()
		assert.Less(t, theirs.Attributes().Latency, ours.Latency)
		assert.Greater(t, theirs.Attributes().Bandwidth, ours.Bandwidth)
		require.NoError(t, theirs.Close())
	}
}

func BenchmarkOpenAndClose(b *testing.B) {
	config := openWorker(b, testConfig(1), 0).config
	b.ReportAllocs()
	for b.Loop() {
		f, err := Transport{}.Open(config)
		if err != nil {
			b.Fatal(err)
		}
		_ = f.Close()
	}
}

func BenchmarkProgressWithNoEndpoint(b *testing.B) {
	var f uct.Interface = openWorker(b, testConfig(1), 0).iface
	for b.Loop() {
		f.Progress()
	}
}
