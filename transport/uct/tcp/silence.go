package tcp

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/tcpwatch"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/inet"
)

// Only the peer's kernel is ever expected to answer, as it does for a process that is
// stopped. Each stage of a connection has its own way to find that it does not:
//
//	dialing               Silence, and connectTimeout unless the host answers a probe
//	shaking hands         keep-alive probes, and the kernel's limit on silence
//	open, data in flight  Silence
//	open and idle         keep-alive probes, which for a patient owner only look for a reset
//	resuming              Silence

var (
	errNoAnswer          = errors.New("its host does not answer at that port")
	errNoAcknowledgement = errors.New("its host does not acknowledge what was sent")
)

// Silence implements [uct.Monitor].
func (e *endpoint) Silence() uct.Silence {
	switch {
	case e.state == connecting && e.link.Unanswered():
		// The kernel does not say when it asks again, which at first is once a second. So a dial gets that long at least,
		// and a peer is not blamed while the goroutine that dials is waiting for its turn.
		return uct.Silence{Cause: errNoAnswer, Tries: uint64(time.Since(e.made) / time.Second), HostAnswers: e.link.HostAnswers()}
	case e.state == suspended || e.state == resuming || e.state == broken && e.ledger != nil:
		return e.breakSilence()
	case e.state != open || !e.out.unconfirmed:
		return uct.Silence{}
	}
	delivery := tcpwatch.Inspect(e.fd)
	if e.ledger != nil {
		e.askKernel() // so that an idle endpoint keeps nothing
		e.leaveIfSilent(delivery)
	}
	if e.out.unconfirmed = delivery.Pending; !delivery.Overdue {
		return uct.Silence{}
	}
	return uct.Silence{Cause: errNoAcknowledgement, Heard: 1 + delivery.Answers, Tries: delivery.Tries}
}

// probe tells a full backlog, which drops a dial without a word, from a host that has gone.
func probe(ctx context.Context, address string) bool {
	to, err := netip.ParseAddrPort(address)
	return err == nil && inet.Probe(ctx, "tcp", inet.Neighbour(to))
}

// handshakeLimit is how long a handshake bears a silent host, or 0 for as long as the kernel does.
func (f *iface) handshakeLimit() time.Duration {
	const longest = 24 * time.Hour // the kernel counts in 32 bits
	if f.config.LoopbackOnly || f.config.PeerTimeout > longest {
		return 0
	}
	return f.config.PeerTimeout
}

// keepAlive gives up an idle connection after 30 seconds without the peer's host. A patient owner's lasts only for the handshake.
func (f *iface) keepAlive() net.KeepAliveConfig {
	if limit := f.handshakeLimit(); f.config.Patient && limit > 0 {
		pause := min(max(limit/4, time.Second), time.Minute)
		return net.KeepAliveConfig{Enable: true, Idle: pause, Interval: pause, Count: 4}
	}
	return net.KeepAliveConfig{
		Enable: (!f.config.Patient || f.config.Resume) && !f.config.LoopbackOnly,
		Idle:   10 * time.Second, Interval: 5 * time.Second, Count: 4,
	}
}

// limitHandshake prepares a socket that will dial, or a listener, whose connections inherit the limit.
func (f *iface) limitHandshake(_, _ string, conn syscall.RawConn) error {
	if limit := f.handshakeLimit(); limit > 0 {
		return conn.Control(func(fd uintptr) { tcpwatch.LimitSilence(int(fd), limit) })
	}
	return nil
}

// liftLimit follows the handshake.
//
// A reset may reach one side only, and that side may be unable to dial. So the dialer of a connection that can
// resume goes on probing, which draws a reset of its own. It takes the most failures that the kernel allows to end it.
func (f *iface) liftLimit(fd int, redials bool) {
	const mostProbes = 127
	if f.handshakeLimit() > 0 {
		tcpwatch.LimitSilence(fd, 0)
	}
	if !f.keepAlive().Enable {
		return
	}
	if redials {
		_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_KEEPCNT, mostProbes)
	} else if f.config.Patient {
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_KEEPALIVE, 0)
	}
}
