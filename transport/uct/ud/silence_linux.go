//go:build !portable

package ud

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/fdlimit"
)

const (
	// overdue is longer than a peer that runs takes to answer.
	overdue = 200 * time.Millisecond
	// hostProbeTimeout lets the kernel ask a host twice.
	hostProbeTimeout = 2 * time.Second
)

var (
	errSilent    = errors.New("it does not answer datagrams; a firewall may be dropping UDP")
	errLosesData = errors.New("it answers short datagrams, but long ones are lost; check the MTU of both hosts and of the path")
)

// Silence implements [uct.Monitor]. Only the peer's process answers a datagram, so a stopped
// one is silent too. A patient owner tells the two apart by itself. For any other, an answer
// from the peer's host counts as the peer's.
func (e *endpoint) Silence() uct.Silence {
	var length time.Duration
	var heard uint64
	var candidates []netip.AddrPort
	switch e.state {
	case connecting:
		length, candidates = e.link.Silence()
		heard = e.link.PeerID
	case connected:
		length, heard = e.conn.Silence()
	case broken, closed:
	}
	if length < overdue {
		return uct.Silence{}
	}
	if e.state == connected && e.conn.LosesData() {
		return uct.Silence{Cause: errLosesData, Heard: heard, Tries: uint64(length)}
	}
	if f := e.iface; !f.config.Patient {
		if e.state == connected {
			candidates = []netip.AddrPort{e.to.AddrPort()}
		}
		for _, addrPort := range candidates {
			heard += f.hosts.ask(addrPort)
		}
	}
	return uct.Silence{Cause: errSilent, Heard: heard, Tries: uint64(length)}
}

// hostProbes ask the kernels of silent peers for a sign of life, by a TCP connection
// to the peer's port number. Nothing need listen there: a refusal is an answer.
// The driver guards them, and the zero value is ready.
type hostProbes struct {
	byHost  map[netip.Addr]*hostProbe
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

type hostProbe struct {
	busy    atomic.Bool
	answers atomic.Uint64
}

// ask starts a probe unless one is under way, and returns how many the host has answered.
func (h *hostProbes) ask(addrPort netip.AddrPort) uint64 {
	if h.byHost == nil {
		h.byHost = map[netip.Addr]*hostProbe{}
		h.ctx, h.cancel = context.WithCancel(context.Background())
	}
	p := h.byHost[addrPort.Addr()]
	if p == nil {
		p = new(hostProbe)
		h.byHost[addrPort.Addr()] = p
	}
	if addrPort.Addr().IsLoopback() {
		return p.answers.Add(1)
	}
	if !p.busy.Swap(true) {
		h.running.Go(func() {
			defer p.busy.Store(false)
			if mayLive(h.ctx, addrPort) {
				p.answers.Add(1)
			}
		})
	}
	return p.answers.Load()
}

// mayLive says that a host has answered, or could not be asked.
func mayLive(ctx context.Context, addrPort netip.AddrPort) bool {
	dialer := net.Dialer{Timeout: hostProbeTimeout, KeepAlive: -1}
	conn, err := dialer.DialContext(ctx, "tcp", addrPort.String())
	if err == nil {
		_ = conn.Close()
	}
	return err == nil || errors.Is(err, syscall.ECONNREFUSED) || fdlimit.Reached(err)
}

func (h *hostProbes) close() {
	if h.cancel != nil {
		h.cancel()
	}
	h.running.Wait()
}
