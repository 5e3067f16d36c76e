package engine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/all"
)

// A dial is a client's list of ways to a listener, which it tries in turn.
type dial struct {
	address    string
	untried    []approach
	failures   string // of the attempts before this one
	connection uct.Outgoing
	stopLookup context.CancelFunc
}

type approach struct {
	manager uct.Manager
	address netip.AddrPort
}

// Dial returns an endpoint for the [Listener] at address, which is "host:port". It
// does not block: sends wait, in order, until the connection is up, or fail with it.
// The failure is one of [ErrRejected], [ErrUnreachable], [ErrReset] and [ErrTimedOut].
// Each call makes a connection of its own, which the caller must close.
func (w *Worker) Dial(address string) (*Endpoint, error) {
	host, port, err := splitAddress(address)
	if err != nil {
		return nil, fmt.Errorf("ucp: dial: %w", err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil, fmt.Errorf("ucp: dial %s: the worker is %w", address, ErrClosed)
	}
	s := w.newSession()
	s.dial = &dial{address: address, stopLookup: func() {}}
	s.attach(w.newEndpoint())
	if host == "" {
		host = "localhost"
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		s.approach([]netip.Addr{ip}, port)
	} else {
		s.lookUp(host, port)
	}
	return s.endpoint, nil
}

func splitAddress(address string) (host string, port uint16, err error) {
	host, digits, err := net.SplitHostPort(address)
	number, portErr := strconv.ParseUint(digits, 10, 16)
	if err != nil || portErr != nil {
		return "", 0, fmt.Errorf("the address %q is not host:port, with a port from 0 to 65535", address)
	}
	return host, uint16(number), nil
}

func (s *session) lookUp(host string, port uint16) {
	w := s.worker
	var ctx context.Context
	ctx, s.dial.stopLookup = context.WithCancel(context.Background())
	s.startTimer("answer from the name service")
	w.sessions.running.Go(func() {
		ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		w.mu.Lock()
		defer w.mu.Unlock()
		switch {
		case s.phase == finished:
		case err != nil:
			s.step(managerFailed, fmt.Errorf("%w: %w", ErrUnreachable, err))
		default:
			s.approach(ips, port)
		}
	})
}

func (w *Worker) managers() []uct.Manager {
	if len(w.config.Managers) == 0 {
		return all.Managers()
	}
	return w.config.Managers
}

func (s *session) approach(ips []netip.Addr, port uint16) {
	for _, manager := range s.worker.managers() {
		for _, ip := range ips {
			s.dial.untried = append(s.dial.untried, approach{manager, netip.AddrPortFrom(ip.Unmap(), port)})
		}
	}
	s.attempt()
}

func (s *session) attempt() {
	d := s.dial
	next := d.untried[0]
	d.untried, s.handshake = d.untried[1:], handshake{phase: resolving}
	s.manager, s.remote = next.manager, next.address
	// The link is a secret of the two sides, and new each time, since a server may remember a failed attempt.
	s.endpoint.peer.Link = randomID()
	s.startTimer("route to the server")
	var mine uct.Connection
	d.connection = s.manager.Resolve(s.remote, s.observer(&mine))
	mine, s.connection = d.connection, d.connection
}

// tryNext moves on from an attempt that failed. The last one's cause becomes the endpoint's.
func (s *session) tryNext(cause error) {
	d := s.dial
	if len(d.untried) == 0 {
		s.fail(cause)
		return
	}
	d.failures += fmt.Sprintf("; before that, %s to %s: %v", s.manager.Name(), s.remote, cause)
	s.attempt()
}

// explain says, of a dial that never came up, what it was and what it tried.
func (s *session) explain(cause error) error {
	if s.dial == nil || s.endpoint.known || errors.Is(cause, ErrClosed) {
		return cause
	}
	return fmt.Errorf("dial %s: %w%s", s.dial.address, cause, s.dial.failures)
}

func (s *session) petition() []byte {
	w := s.worker
	p := petition{peer: uct.Peer{Worker: w.id, Link: s.endpoint.peer.Link}}
	p.proof = p.proofUnder(w.config.Key)
	if petitionSize+len(w.address) <= s.manager.Limits().Request {
		p.address = w.address
	}
	return p.encode()
}

func (s *session) onAccepted(data []byte) {
	w, ep := s.worker, s.endpoint
	v, err := decodeVerdict(data)
	var remote address
	if err == nil {
		remote, err = unpackAddress(v.body)
	}
	if err != nil {
		s.step(managerFailed, fmt.Errorf("%w: %w", ErrReset, err))
		return
	}
	if candidates, excluded := w.shortlist(remote, auxiliaryRole); len(candidates) == 0 {
		s.step(managerFailed, unreachable(excluded))
		return
	}
	ep.peer.Worker, ep.remote = remote.worker, remote
	w.endpoints[ep.peer] = ep
	s.step(peerAccepted, nil)
}

func (s *session) onRejected(data []byte) {
	switch v, err := decodeVerdict(data); {
	case err != nil:
		s.step(peerRejected, fmt.Errorf("%w: %w", ErrRejected, err))
	case v.ruling == ruledUnreachable:
		s.step(managerFailed, v.err())
	default:
		s.step(peerRejected, v.err())
	}
}
