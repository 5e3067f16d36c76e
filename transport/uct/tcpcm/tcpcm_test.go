package tcpcm

import (
	"bytes"
	"io"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/ucttest"
)

var loopback = netip.MustParseAddr("127.0.0.1")

func TestMain(m *testing.M) { leak.Main(m) }

func TestContract(t *testing.T) { ucttest.RunManager(t, Manager{}, loopback) }

// listen starts a listener that rejects every request, with the request's own data.
func listen(t *testing.T, timeout time.Duration) uct.Listener {
	l, err := Manager{}.Listen(netip.AddrPortFrom(loopback, 0), uct.ListenConfig{Timeout: timeout, OnRequest: func(in uct.Incoming) uct.Observer {
		assert.NoError(t, in.Reject(in.Data()))
		return func(uct.Event) {}
	}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, l.Close()) })
	return l
}

func dial(t *testing.T, l uct.Listener, says []byte) net.Conn {
	conn, err := net.Dial("tcp", l.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = conn.Write(says)
	require.NoError(t, err)
	return conn
}

func requireHungUp(t *testing.T, conn net.Conn) {
	t.Helper()
	n, err := conn.Read(make([]byte, 1))
	require.Zero(t, n)
	timeout, ok := err.(net.Error) //nolint:errorlint // Read does not wrap it
	require.False(t, ok && timeout.Timeout(), "the listener kept the connection")
}

func TestJunkAndSilentClientsAreDropped(t *testing.T) {
	l := listen(t, 20*time.Millisecond)
	good := frame{request, []byte("hello")}.encode()
	for _, says := range [][]byte{nil, []byte("GET / HTTP/1.1\r\n\r\n"), good[:len(good)-1], frame{kind: notify}.encode()} {
		requireHungUp(t, dial(t, l, says))
	}
}

func TestSilentClientsMakeWayForGoodOnes(t *testing.T) {
	l := listen(t, time.Hour)
	oldest := dial(t, l, nil)
	for range maxPending {
		dial(t, l, nil)
	}
	requireHungUp(t, oldest)
	answer, err := readFrame(dial(t, l, frame{request, []byte("hello")}.encode()))
	require.NoError(t, err)
	assert.Equal(t, frame{reject, []byte("hello")}, answer)
}

func TestServerOfAnotherProtocolIsUnreachable(t *testing.T) {
	other, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer other.Close()
	events := make(chan uct.Event, 2)
	Manager{}.Resolve(addrPort(other.Addr()), func(e uct.Event) { events <- e })
	conn, err := other.Accept()
	require.NoError(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "SSH-2.0-server\r\n")
	require.NoError(t, err)
	assert.Equal(t, uct.Resolved, (<-events).Kind)
	err = (<-events).Err
	require.ErrorIs(t, err, uct.ErrUnreachable)
	assert.ErrorContains(t, err, "does not speak this protocol")
}

func FuzzFrame(f *testing.F) {
	f.Add(frame{request, []byte("data")}.encode())
	f.Add(frame{kind: notify}.encode())
	f.Add([]byte(magic + "\x01\x01\xff\xff"))
	f.Fuzz(func(t *testing.T, b []byte) {
		if got, err := readFrame(bytes.NewReader(b)); err == nil {
			assert.True(t, bytes.HasPrefix(b, got.encode()))
			assert.LessOrEqual(t, len(got.data), maxData)
		}
	})
}
