// Package tcp is the transport that works everywhere.
//
// Each endpoint is one connection, on a non-blocking socket that the driver polls
// itself: Go's netpoller and scheduler are not in a message's way. Short messages
// share a write. Long ones go straight between the user's memory and the kernel.
//
// A peer proves the key when it connects. Messages then travel in the clear.
//
// An interface is also a [uct.Pairer].
package tcp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/fdlimit"
	"github.com/gorun-mpi/gorun/transport/uct/internal/host"
	"github.com/gorun-mpi/gorun/transport/uct/internal/link"
	"github.com/gorun-mpi/gorun/transport/uct/internal/sock"
)

const (
	maxCopy     = 8 << 10
	outSize     = 64 << 10 // what an endpoint holds back at most
	stagingSize = 33 << 10 // one read takes a message of 32 KiB, or many short ones
	maxTransfer = 4 << 20  // of payload in one system call, which holds up the garbage collector
	readLimit   = 4        // reads from one socket in one Progress

	hotPolls   = 256                   // idle polls after which a second socket is no longer read directly
	sweepPolls = 8                     // polls between looks at all the sockets
	sweepEvery = 20 * time.Microsecond // and the time, for a driver that polls rarely

	// connectTimeout bounds only the wait for the peer's kernel, which answers
	// even for a process that is stopped.
	connectTimeout = 30 * time.Second
)

// Transport reaches other workers over TCP.
type Transport struct {
	// PairsOnly makes interfaces connect only endpoint to endpoint, as some hardware must.
	PairsOnly bool
}

// Name returns "tcp".
func (Transport) Name() string { return "tcp" }

// Open makes an interface, which listens on ports that the kernel chooses.
func (t Transport) Open(config uct.Config) (uct.Interface, error) {
	if err := link.Check(config); err != nil {
		return nil, wrap(err)
	}
	sockets, err := sock.NewSet[*endpoint](config.Bell)
	if err != nil {
		return nil, wrap(err)
	}
	f := &iface{config: config, pairsOnly: t.PairsOnly, sockets: sockets, opened: time.Now()}
	listeners, places, err := listen(config)
	if err == nil {
		f.address = address{host: host.Local(), places: places}
		f.hub, err = link.Start(link.Config[plain]{
			Config:      config,
			Name:        "tcp",
			Listeners:   listeners,
			Dial:        dial,
			PairsOnly:   t.PairsOnly,
			NewEndpoint: f.accept,
		})
	}
	if err != nil {
		sockets.Close()
		return nil, wrap(err)
	}
	return f, nil
}

func wrap(err error) error { return fmt.Errorf("tcp: %w", fdlimit.Explain(err)) }

// dial leaves TCP_NODELAY on, as package net sets it, and turns keep-alives off.
func dial(ctx context.Context, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: connectTimeout, KeepAlive: -1}
	dialer.SetMultipathTCP(false)
	return dialer.DialContext(ctx, "tcp", address)
}

// The driver guards an iface.
type iface struct {
	hub       *link.Hub[plain]
	connected int
	sockets   *sock.Set[*endpoint]
	staging   []byte      // shared by all endpoints, and empty between reads
	chores    []*endpoint // those with work that no arrival will announce

	hot        [2]*endpoint // the last to receive, latest first
	secondIdle int          // polls since hot[1] received
	untilSweep int          // polls
	swept      time.Duration
	opened     time.Time // what swept counts from
	armed      bool

	config    uct.Config
	address   address
	pairsOnly bool
	closed    bool
}

func (f *iface) Attributes() uct.Attributes {
	a := uct.Attributes{
		ConnectsToInterface: !f.pairsOnly,
		Batches:             true,
		MaxShort:            256,
		MaxCopy:             maxCopy,
		Latency:             20 * time.Microsecond,
		Bandwidth:           1.2e9,
	}
	if f.config.LoopbackOnly {
		a.Latency, a.Bandwidth = 5*time.Microsecond, 5e9
	}
	return a
}

func (f *iface) Address() []byte { return f.address.encode() }

func (f *iface) Reach(worker uct.WorkerID, address []byte) error {
	_, _, err := f.route(worker, address)
	return err
}

// route returns what to dial for an encoded address, best first, and its token.
func (f *iface) route(worker uct.WorkerID, encoded []byte) ([]string, uint64, error) {
	a, err := decodeAddress(encoded)
	if err != nil {
		return nil, 0, wrap(err)
	}
	if worker == f.config.Worker {
		return nil, 0, wrap(link.ErrOwnWorker)
	}
	elsewhere := f.address.host.Shares(a.host)
	if elsewhere != nil && f.config.LoopbackOnly {
		return nil, 0, fmt.Errorf("tcp: %w, and this worker keeps to loopback", elsewhere)
	}
	var targets []string
	for _, place := range a.places {
		if elsewhere == nil || !place.Addr().IsLoopback() {
			targets = append(targets, place.String())
		}
	}
	if len(targets) == 0 {
		return nil, 0, fmt.Errorf("tcp: %w, and listens on loopback alone", elsewhere)
	}
	return targets, a.token, nil
}

func (f *iface) Connect(peer uct.Peer, address []byte, receiver uct.Receiver) (uct.Endpoint, error) {
	if f.pairsOnly {
		return nil, errors.New("tcp: this interface connects only endpoint to endpoint; use NewEndpoint and Pair")
	}
	targets, token, err := f.route(peer.Worker, address)
	if err != nil {
		return nil, err
	}
	if token != 0 {
		return nil, errors.New("tcp: Connect needs an interface's address, not an endpoint's")
	}
	l, err := f.hub.NewLink(peer)
	if err != nil {
		return nil, err
	}
	e := f.newEndpoint(l, receiver)
	l.Dial(targets, 0)
	return e, nil
}

func (f *iface) accept(l *link.Link[plain]) {
	e := f.newEndpoint(l, nil)
	if e.receiver = f.config.Accept(l.Peer, e); e.receiver == nil {
		e.Close()
	}
}

func (f *iface) Close() error {
	if !f.closed {
		f.closed = true
		f.hub.Close()
		f.sockets.Close()
		f.chores = nil
	}
	return nil
}
