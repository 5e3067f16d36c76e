//go:build !portable

package ud

import (
	"context"
	"errors"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/inet"
)

// overdue is longer than a peer that runs takes to answer.
const overdue = 200 * time.Millisecond

var (
	errSilent    = errors.New("it does not answer datagrams; a firewall may be dropping UDP")
	errLosesData = errors.New("it answers short datagrams, but long ones are lost; check the MTU of both hosts and of the path")
)

// Silence implements [uct.Monitor]. Only the peer's process answers a datagram, so a stopped one
// is silent too. A patient owner tells the two apart by itself. For any other, the peer's host is asked.
func (e *endpoint) Silence() uct.Silence {
	var length time.Duration
	var candidates []netip.AddrPort
	s := uct.Silence{Cause: errSilent}
	switch e.state {
	case connecting:
		length, candidates = e.link.Silence()
		s.Heard = e.link.PeerID
	case connected:
		if length, s.Heard = e.conn.Silence(); e.conn.LosesData() {
			s.Cause = errLosesData
		} else {
			candidates = []netip.AddrPort{e.to.AddrPort()}
		}
	case broken, closed:
	}
	if length < overdue {
		return uct.Silence{}
	}
	if f := e.iface; !f.config.Patient {
		// UDP tests the way that messages take. But its refusals are rationed and often filtered, so TCP asks too.
		for _, peer := range candidates {
			s.HostAnswers += f.hosts.ask("udp", inet.Neighbour(peer))
			// The peer's beacon is at its own number, and takes no more connections once it has long been stopped.
			s.OtherAnswers += f.hosts.ask("tcp", peer) + f.hosts.ask("tcp", inet.Neighbour(peer))
		}
	}
	s.Tries = uint64(length)
	return s
}

// hostProbes ask the kernels of silent peers for a sign of life. The driver guards them, and the zero value is ready.
type hostProbes struct {
	byHost  map[probeKey]*hostProbe
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

type probeKey struct {
	network string
	host    netip.Addr
	// odd keeps a port and its neighbour apart.
	odd bool
}

type hostProbe struct {
	busy    atomic.Bool
	answers atomic.Uint64
}

// ask starts a probe unless one is under way, and returns how many the host has answered.
func (h *hostProbes) ask(network string, addrPort netip.AddrPort) uint64 {
	if h.byHost == nil {
		h.byHost = map[probeKey]*hostProbe{}
		h.ctx, h.cancel = context.WithCancel(context.Background())
	}
	key := probeKey{network, addrPort.Addr(), addrPort.Port()&1 == 1}
	p := h.byHost[key]
	if p == nil {
		p = new(hostProbe)
		h.byHost[key] = p
	}
	if addrPort.Addr().IsLoopback() {
		return p.answers.Add(1)
	}
	if !p.busy.Swap(true) {
		h.running.Go(func() {
			defer p.busy.Store(false)
			if inet.Probe(h.ctx, network, addrPort) {
				p.answers.Add(1)
			}
		})
	}
	return p.answers.Load()
}

func (h *hostProbes) close() {
	if h.cancel != nil {
		h.cancel()
	}
	h.running.Wait()
}
