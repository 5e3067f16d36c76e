package ucp

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strconv"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A dial is a client's list of ways to a listener, which it tries in turn.
type dial struct {
	address    string
	untried    []approach
	link       uint64 // of the attempt under way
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
	w.driver.Lock()
	defer w.driver.Unlock()
	if w.driver.Closed() {
		return nil, fmt.Errorf("ucp: dial %s: the worker is %w", address, ErrClosed)
	}
	s := w.newSession()
	s.dial = &dial{address: address, stopLookup: func() {}}
	s.attach(uct.Peer{})
	if host == "" {
		host = "localhost"
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		s.approach([]netip.Addr{ip}, port)
	} else {
		s.lookUp(host, port)
	}
	return endpointOf(s.endpoint), nil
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
	w.running.Go(func() {
		ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		w.driver.Lock()
		defer w.driver.Unlock()
		switch {
		case s.Phase == wireup.Finished:
		case err != nil:
			s.step(wireup.ManagerFailed, fmt.Errorf("%w: %w", ErrUnreachable, err))
		default:
			s.approach(ips, port)
		}
	})
}

func (s *session) approach(ips []netip.Addr, port uint16) {
	for _, manager := range s.worker.managers {
		for _, ip := range ips {
			s.dial.untried = append(s.dial.untried, approach{manager, netip.AddrPortFrom(ip.Unmap(), port)})
		}
	}
	s.attempt()
}

func (s *session) attempt() {
	d := s.dial
	next := d.untried[0]
	d.untried, s.Handshake = d.untried[1:], wireup.Handshake{Phase: wireup.Resolving}
	s.manager, s.remote = next.manager, next.address
	// The link is a secret of the two sides, and new each time, since a server may remember a failed attempt.
	d.link = engine.RandomID()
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

func (s *session) connectRequest() []byte {
	w := s.worker.inner
	request := wire.ConnectRequest{Peer: uct.Peer{Worker: w.ID(), Link: s.dial.link}}
	if address := w.InterfacesLocked().Packed; wire.ConnectRequestSize+len(address) <= s.manager.Limits().Request {
		request.Address = address
	}
	return request.Encode(w.Config().Key)
}

func (s *session) onAccepted(data []byte) {
	v, err := wire.DecodeConnectReply(data)
	var remote wire.Address
	if err == nil {
		remote, err = wire.DecodeAddress(v.Body)
	}
	if err != nil {
		s.step(wireup.ManagerFailed, fmt.Errorf("%w: %w", ErrReset, err))
		return
	}
	if candidates, excluded := s.worker.inner.InterfacesLocked().Select(remote, wireup.Auxiliary); len(candidates) == 0 {
		s.step(wireup.ManagerFailed, excluded.Unreachable())
		return
	}
	s.endpoint.BindLocked(s.dial.link, remote)
	s.step(wireup.PeerAccepted, nil)
}

func (s *session) onRejected(data []byte) {
	switch v, err := wire.DecodeConnectReply(data); {
	case err != nil:
		s.step(wireup.PeerRejected, fmt.Errorf("%w: %w", ErrRejected, err))
	case v.Result == wire.Unreachable:
		s.step(wireup.ManagerFailed, v.Err())
	default:
		s.step(wireup.PeerRejected, v.Err())
	}
}
