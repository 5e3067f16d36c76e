package control

import (
	"context"
	"io"
	"net"
	"time"

	"github.com/gorun-mpi/gorun/internal/keyproof"
	"github.com/gorun-mpi/gorun/internal/tcpwatch"
)

// KeepAlive finds a host that has vanished, in about 15 seconds. The kernel
// answers for a rank that is merely stopped.
var KeepAlive = net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 5}

// silenceLimit does the same while data is in flight, when no keep-alive probe is sent.
const silenceLimit = 15 * time.Second

// ListenTLS is like [Listen], for ranks that come over a network with [DialTLS].
func ListenTLS(socket net.Listener, key []byte) *Listener {
	return &Listener{socket: socket, key: key, encrypts: true}
}

// DialTLS makes one try to open an encrypted stream to a TCP address. Only
// connecting has a time limit, since the listener may be a rank in a debugger.
func DialTLS(ctx context.Context, address string, limit time.Duration, key []byte, rank int) (*Conn, error) {
	dialer := net.Dialer{Timeout: limit, KeepAliveConfig: KeepAlive}
	socket, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	socket = tcpwatch.Limit(socket, silenceLimit)
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	var stream io.ReadWriteCloser
	mine := newHello(rank)
	if err = greet(socket, key, mine); err == nil {
		stream, err = startTLS(socket, true, key, mine)
	}
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	return NewConn(stream), nil
}

// startTLS follows the hellos. Its secret covers the rank's, so a stream cannot be passed off as another rank's.
func startTLS(socket net.Conn, dialed bool, key []byte, opening hello) (io.ReadWriteCloser, error) {
	secret := keyproof.ControlTLS.Sum(key, opening.encode(key, keyproof.ControlRank))
	conn, err := keyproof.TLS(socket, dialed, [keyproof.Size]byte(secret))
	if err == nil {
		err = conn.Handshake()
	}
	// It closes the bare socket: to send TLS's own close_notify could block on a peer that is stopped.
	return struct {
		io.ReadWriter
		io.Closer
	}{conn, socket}, err
}
