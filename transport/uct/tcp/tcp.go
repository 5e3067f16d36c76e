// Package tcp is the transport that works everywhere.
//
// Each endpoint is one connection, on a non-blocking socket that the driver polls
// itself: Go's netpoller and scheduler are not in a message's way. Short messages
// share a write. Long ones go straight between the user's memory and the kernel.
//
// A peer proves the key when it connects. Messages then travel in the clear or, with
// [uct.Config.Encrypt], in TLS 1.3.
//
// With [uct.Config.Resume], an endpoint replaces a connection that breaks, and goes on from the same byte.
//
// An interface is also a [uct.Pairer], and an endpoint a [uct.Monitor].
package tcp

import (
	"errors"
	"fmt"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/fdlimit"
	"github.com/gorun-mpi/gorun/transport/uct/internal/inet"
	"github.com/gorun-mpi/gorun/transport/uct/internal/link"
	"github.com/gorun-mpi/gorun/transport/uct/internal/sock"
)

const (
	maxCopy     = 32 << 10                  // copying so much costs far less than a write of its own
	outSize     = 4 * (frameSize + maxCopy) // what an endpoint holds back at most
	maxPack     = outSize - frameSize       // a longer payload takes fewer writes from a buffer of the sender's
	stagingSize = 2 * (frameSize + maxCopy) // of one read, unless it goes straight to its place
	maxStaged   = 8 << 10                   // of the rest of a message, so that what follows comes in the same read
	maxTransfer = 4 << 20                   // of payload in one write, which holds up the garbage collector
	maxRead     = 256 << 10                 // of payload in one read, after which the sender has room again
	readLimit   = 4                         // reads from one socket in one Progress

	hotPolls   = 256                   // idle polls after which a second socket is no longer read directly
	sweepPolls = 8                     // polls between looks at all the sockets
	sweepEvery = 20 * time.Microsecond // and the time, for a driver that polls rarely

)

// Transport reaches other workers over TCP.
type Transport struct{}

// Name returns "tcp".
func (Transport) Name() string { return "tcp" }

// Open makes an interface, which listens on one port.
func (Transport) Open(config uct.Config) (uct.Interface, error) {
	f := &iface{config: config, opened: time.Now()}
	if err := f.open(); err != nil {
		return nil, wrap(err)
	}
	return f, nil
}

func (f *iface) open() (err error) {
	if err := link.Check(f.config); err != nil {
		return err
	}
	connector := link.Config[*tlsStream]{Config: f.config, Name: "tcp", Dial: f.dial, NewEndpoint: f.accept, Address: f.Address}
	connector.Resumes, connector.Drains = f.config.Resume && f.config.Patient, sock.KeepsAcknowledged && !f.config.Encrypt
	if !f.config.Patient && f.config.PeerTimeout > 0 { // a patient owner dials again by itself
		connector.Probe = probe
	}
	if f.config.Encrypt {
		if len(f.config.Key) == 0 {
			return fmt.Errorf("%w: encryption needs a key, or anyone could pose as the peer", uct.ErrConfig)
		}
		connector.Secure, f.address.encrypts = shakeHands, true
	}
	if f.network, err = inet.Survey(f.config); err != nil {
		return err
	}
	if f.sockets, err = sock.NewSet[*endpoint](f.config.Bell); err != nil {
		return err
	}
	if connector.Listeners, f.address.site, err = inet.Listen(f.network, f.listen); err == nil {
		f.connector, err = link.Start(connector)
	}
	if err != nil {
		f.sockets.Close()
	}
	return err
}

func wrap(err error) error { return fmt.Errorf("tcp: %w", fdlimit.Explain(err)) }

// The driver guards an iface.
type iface struct {
	connector *link.Connector[*tlsStream]
	connected int
	sockets   *sock.Set[*endpoint]
	staging   []byte      // shared by all endpoints, and empty between reads
	deferred  []*endpoint // those with work that no arrival will announce

	hot        [2]*endpoint // the last to receive, latest first
	secondIdle int          // polls since hot[1] received
	untilSweep int          // polls
	swept      time.Duration
	opened     time.Time // what swept counts from
	armed      bool
	retries    bool // a send has given ErrBusy, and waits for nothing but a Progress

	config  uct.Config
	network *inet.Network
	address address
	closed  bool
}

func (f *iface) Attributes() uct.Attributes {
	a := uct.Attributes{
		ConnectsToInterface: true,
		Batches:             true,
		MaxShort:            256,
		MaxCopy:             maxCopy,
		MaxPack:             maxPack,
		Latency:             20 * time.Microsecond,
		Bandwidth:           1.2e9,
	}
	if f.config.LoopbackOnly {
		a.Latency, a.Bandwidth = 5*time.Microsecond, 5e9
	}
	if f.config.Encrypt {
		a.Bandwidth = min(a.Bandwidth, 1.5e9)
	}
	return a
}

func (f *iface) Address() []byte { return f.address.encode() }

func (f *iface) Reach(worker uct.WorkerID, address []byte) error {
	_, _, err := f.route(worker, address)
	return err
}

func (f *iface) Connect(peer uct.Peer, address []byte, receiver uct.Receiver) (uct.Endpoint, error) {
	targets, token, err := f.route(peer.Worker, address)
	if err != nil {
		return nil, err
	}
	if token != 0 {
		return nil, errors.New("tcp: Connect needs an interface's address, not an endpoint's")
	}
	l, err := f.connector.NewLink(peer)
	if err != nil {
		return nil, err
	}
	e := f.newEndpoint(l, receiver)
	e.dial(targets, 0)
	return e, nil
}

func (f *iface) accept(l *link.Link[*tlsStream]) {
	e := f.newEndpoint(l, nil)
	if e.receiver = f.config.Accept(l.Peer, e); e.receiver == nil {
		e.Close()
	}
}

func (f *iface) Close() error {
	if !f.closed {
		f.closed = true
		f.connector.Close()
		f.sockets.Close()
		f.deferred = nil
	}
	return nil
}
