//go:build !portable

package shm

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/fdlimit"
	"github.com/gorun-mpi/gorun/transport/uct/internal/host"
	"github.com/gorun-mpi/gorun/transport/uct/internal/link"
	"github.com/gorun-mpi/gorun/transport/uct/internal/sock"
)

// Devices returns the one device, memory, if the kernel lets this process share any.
func (Transport) Devices() ([]uct.Device, error) {
	bulk, err := newBulkArea()
	if err != nil {
		return nil, wrap(err)
	}
	bulk.close()
	return []uct.Device{{Name: "memory", Detail: "sealed memfds, within this host and network namespace"}}, nil
}

// Open makes an interface. Config.Devices and Config.LoopbackOnly do not apply.
func (Transport) Open(config uct.Config) (uct.Interface, error) {
	if err := link.Check(config); err != nil {
		return nil, wrap(err)
	}
	f := &iface{config: config, address: address{host.Local(), rand.Uint64()}}
	var err error
	if f.bulk, err = newBulkArea(); err != nil {
		return nil, wrap(err)
	}
	if f.sockets, err = sock.NewSet[*endpoint](config.Bell); err != nil {
		f.bulk.close()
		return nil, wrap(err)
	}
	if err := f.listen(); err != nil {
		f.sockets.Close()
		f.bulk.close()
		return nil, wrap(err)
	}
	return f, nil
}

func wrap(err error) error { return fmt.Errorf("shm: %w", fdlimit.Explain(err)) }

// The driver guards an iface, but for segments and what never changes.
type iface struct {
	polls     []poll // one for each endpoint that is open or broken
	untilSlow int    // calls of Progress
	connector *link.Connector[mappings]
	bulk      bulkArea
	scratch   []byte // for packing

	mapped  []*endpoint // those of polls, and closed ones that linger
	broken  []*endpoint
	sockets *sock.Set[*endpoint]
	swept   time.Time
	armed   bool
	closed  bool

	config   uct.Config
	address  address
	segments segments
}

func (f *iface) listen() error {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: f.address.socket()})
	if err != nil {
		return err
	}
	f.connector, err = link.Start(link.Config[mappings]{
		Config:    f.config,
		Name:      "shm",
		Listeners: []link.Listener{listener},
		Dial: func(ctx context.Context, socket string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
		NewEndpoint: f.accept,
		Upgrade:     f.exchange,
		Discard:     mappings.unmap,
		Serve:       f.segments.serve,
	})
	return err
}

func (f *iface) accept(l *link.Link[mappings]) {
	e := f.newEndpoint(l, nil)
	if e.receiver = f.config.Accept(l.Peer, e); e.receiver == nil {
		e.Close()
	}
}

func (*iface) Attributes() uct.Attributes {
	return uct.Attributes{
		ConnectsToInterface: true,
		MaxShort:            maxShort,
		MaxCopy:             maxCopy,
		MaxPack:             math.MaxInt,
		Latency:             80 * time.Nanosecond,
		Bandwidth:           15e9,
	}
}

func (f *iface) Address() []byte { return f.address.encode() }

func (f *iface) Reach(worker uct.WorkerID, address []byte) error {
	_, err := f.route(worker, address)
	return err
}

// route returns the socket of the interface at encoded.
func (f *iface) route(worker uct.WorkerID, encoded []byte) (string, error) {
	a, err := decodeAddress(encoded)
	if err != nil {
		return "", wrap(err)
	}
	if worker == f.config.Worker {
		return "", wrap(link.ErrOwnWorker)
	}
	if err := f.address.host.Shares(a.host); err != nil {
		return "", wrap(err)
	}
	return a.socket(), nil
}

func (f *iface) Connect(peer uct.Peer, address []byte, receiver uct.Receiver) (uct.Endpoint, error) {
	socket, err := f.route(peer.Worker, address)
	if err != nil {
		return nil, err
	}
	l, err := f.connector.NewLink(peer)
	if err != nil {
		return nil, err
	}
	e := f.newEndpoint(l, receiver)
	l.Dial([]string{socket}, 0)
	return e, nil
}

func (f *iface) Close() error {
	if f.closed {
		return nil
	}
	f.closed = true
	f.connector.Close()
	// Nothing writes the bulk area again, and the peers' mappings keep it alive.
	for len(f.mapped) > 0 {
		f.mapped[0].free()
	}
	f.broken = nil
	f.segments.close()
	f.sockets.Close()
	f.bulk.close()
	return nil
}
