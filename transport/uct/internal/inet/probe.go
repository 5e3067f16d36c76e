package inet

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct/internal/fdlimit"
)

const (
	// probeTimeout lets the kernel ask a host twice.
	probeTimeout = 2 * time.Second
	// resendPause is well under the second that Linux leaves between two refusals by ICMP.
	resendPause = 250 * time.Millisecond
)

// Neighbour returns the port beside a peer's. That is likely to be closed, and to be treated alike by a firewall.
func Neighbour(peer netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(peer.Addr(), peer.Port()^1)
}

// Probe asks a host's kernel for a sign of life, over "tcp" or "udp". Nothing need listen
// there: a refusal is an answer. It also says true if it had no descriptor to ask with.
func Probe(ctx context.Context, network string, to netip.AddrPort) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	dialer := net.Dialer{KeepAlive: -1}
	conn, err := dialer.DialContext(ctx, network, to.String())
	if err == nil {
		if network == "udp" {
			err = awaitRefusal(ctx, conn)
		}
		_ = conn.Close()
	}
	return err == nil || errors.Is(err, syscall.ECONNREFUSED) || fdlimit.Reached(err)
}

// awaitRefusal sends empty datagrams until something comes back.
func awaitRefusal(ctx context.Context, conn net.Conn) error {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	for {
		_ = conn.SetDeadline(time.Now().Add(resendPause))
		_, err := conn.Write(nil)
		if err == nil {
			_, err = conn.Read(make([]byte, 1))
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
	}
}
