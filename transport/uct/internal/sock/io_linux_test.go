//go:build !portable

package sock

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestAConnectionWithinTheHostIsNotPaced(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	conn, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	defer conn.Close()
	fd, err := Dup(conn.(*net.TCPConn))
	require.NoError(t, err)
	defer unix.Close(fd)

	Unpace(fd)
	control, err := unix.GetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION)
	require.NoError(t, err)
	require.Equal(t, "reno", control)
}

// A direct connection resumes on the strength of this.
func TestWhatCountsAsAcknowledgedCanBeReadAfterAReset(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	take := func(conn net.Conn, err error) int {
		require.NoError(t, err)
		defer conn.Close()
		fd, err := Dup(conn.(*net.TCPConn))
		require.NoError(t, err)
		t.Cleanup(func() { _ = unix.Close(fd) })
		return fd
	}
	sender, receiver := take(net.Dial("tcp", listener.Addr().String())), take(listener.Accept())
	buffer, written := make([]byte, 64<<10), 0
	for n := 1; n > 0; written += n {
		n, err = Write(sender, buffer, nil, nil)
		require.NoError(t, err)
	}
	require.Eventually(t, func() bool { return Unacknowledged(sender) < written }, 30*time.Second, time.Millisecond)

	// Data for a socket that is shut down resets the connection at both ends.
	require.NoError(t, unix.Shutdown(sender, unix.SHUT_RDWR))
	_, err = Write(receiver, buffer[:1], nil, nil)
	require.NoError(t, err)
	for _, fd := range []int{sender, receiver} {
		require.Eventually(t, func() bool { _, err := unix.Getpeername(fd); return err != nil }, 30*time.Second, time.Millisecond)
	}

	read := 0
	for n := 1; n > 0; read += n {
		n, _ = Read(receiver, buffer, nil)
	}
	require.Less(t, read, written, "the reset lost nothing")
	require.GreaterOrEqual(t, read, written-Unacknowledged(sender))
}
