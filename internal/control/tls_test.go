package control

import (
	"bytes"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/keyproof"
)

// serveTLS starts a listener that returns each rank's messages to it, and then tells why the stream ended.
func serveTLS(t *testing.T) (*Listener, <-chan error) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	l, ends := ListenTLS(socket, key), make(chan error, 1)
	start(t, l, func(_ int, conn *Conn) {
		defer conn.Close()
		m, err := conn.Receive()
		for ; err == nil; m, err = conn.Receive() {
			conn.Send(m)
		}
		ends <- err
	})
	return l, ends
}

// A recorder keeps what is written to a socket.
type recorder struct {
	net.Conn
	written bytes.Buffer
}

func (r *recorder) Write(b []byte) (int, error) {
	r.written.Write(b)
	return r.Conn.Write(b)
}

func TestHangingUpOnTLSIsAPlainEnd(t *testing.T) {
	l, ends := serveTLS(t)
	conn, err := DialTLS(t.Context(), l.Address(), time.Minute, key, 1)
	require.NoError(t, err)
	conn.Close()
	assert.ErrorIs(t, <-ends, io.EOF)
}

func TestTLSTellsACallerOfItsWrongKey(t *testing.T) {
	l, _ := serveTLS(t)
	_, err := DialTLS(t.Context(), l.Address(), time.Minute, []byte("another key"), 1)
	require.ErrorIs(t, err, ErrWrongKey)
	assert.True(t, l.SawWrongKey())
}

func TestTLSHidesItsTextAndRefusesARepeat(t *testing.T) {
	l, ends := serveTLS(t)
	wire, mine := &recorder{Conn: connect(t, l)}, newHello(1)
	require.NoError(t, greet(wire, key, mine))
	stream, err := startTLS(wire, true, key, mine)
	require.NoError(t, err)
	wire.written.Reset()

	conn, sent := NewConn(stream), Message{Kind: Aborted, Data: bytes.Repeat([]byte("secret"), 100)}
	conn.Send(sent)
	require.NoError(t, conn.Flush())
	got, err := conn.Receive()
	require.NoError(t, err)
	assert.Equal(t, sent, got)
	assert.NotContains(t, wire.written.String(), "secret")

	_, err = wire.written.WriteTo(wire.Conn)
	require.NoError(t, err)
	assert.ErrorContains(t, <-ends, "bad record MAC")
}

func TestTLSIsBoundToTheKeyAndTheHello(t *testing.T) {
	l, ends := serveTLS(t)
	recorded := newHello(1)
	for otherKey, otherHello := range map[string]hello{"another key": recorded, string(key): newHello(2)} {
		socket := connect(t, l)
		require.NoError(t, greet(socket, key, recorded))
		_, err := startTLS(socket, true, []byte(otherKey), otherHello)
		require.ErrorIs(t, err, keyproof.ErrCertificate)
	}
	assert.Empty(t, ends)
}
