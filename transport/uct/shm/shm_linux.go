//go:build !portable

package shm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/fdlimit"
	"github.com/gorun-mpi/gorun/transport/uct/internal/host"
	"github.com/gorun-mpi/gorun/transport/uct/internal/link"
	"github.com/gorun-mpi/gorun/transport/uct/internal/sock"
)

// Devices returns the one device, memory, if the kernel lets this process share any.
func (Transport) Devices() ([]uct.Device, error) {
	var f iface
	if err := f.openBulk(); err != nil {
		return nil, wrap(err)
	}
	f.closeBulk()
	return []uct.Device{{Name: "memory", Detail: "sealed memfds, within this host and network namespace"}}, nil
}

// Open makes an interface. Config.Devices and Config.LoopbackOnly do not apply.
func (Transport) Open(config uct.Config) (uct.Interface, error) {
	if err := link.Check(config); err != nil {
		return nil, wrap(err)
	}
	f := &iface{config: config, address: address{host.Local(), rand.Uint64()}, segments: &segments{}}
	f.news = &f.ownNews
	err := f.openBulk()
	if err != nil {
		return nil, wrap(err)
	}
	if f.sockets, err = sock.NewSet[socketOwner](config.Bell); err != nil {
		f.closeBulk()
		return nil, wrap(err)
	}
	f.host, _ = f.joinHost(config.HostMemory) // without it, each pair sets up its own memory
	if err := f.listen(); err != nil {
		f.leaveHost()
		f.sockets.Close()
		f.closeBulk()
		return nil, wrap(err)
	}
	return f, nil
}

func wrap(err error) error { return fmt.Errorf("shm: %w", fdlimit.Explain(err)) }

// The driver guards an iface, but for segments and what never changes.
type iface struct {
	polls     []poll // one for each ring that Progress looks at
	untilSlow int    // calls of Progress
	// news is set while the connector or the host's segment has news. It is the word of the news flags, if there are any.
	news      *atomic.Uint64
	ownNews   atomic.Uint64
	host      *hostSegment // or nil
	connector *link.Connector[mappings]
	bulk      bulkArea // for the peers that have a socket, and map it read-only
	bulkFD    int
	scratch   []byte // for packing

	stalled []*endpoint // those whose writers are full
	broken  []*endpoint
	sockets *sock.Set[socketOwner]
	swept   time.Time
	armed   bool
	closed  bool

	config   uct.Config
	address  address
	segments *segments // apart, so that a segment does not keep its worker alive
}

// A socketOwner reads a socket that is ready.
type socketOwner interface{ readSocket() }

func (f *iface) openBulk() error {
	fd, memory, err := createMemory("gorun-bulk", bulkSize, false)
	f.bulkFD, f.bulk = fd, newBulkArea(memory)
	return err
}

func (f *iface) closeBulk() {
	_ = unix.Munmap(f.bulk.memory)
	_ = unix.Close(f.bulkFD)
}

func (f *iface) leaveHost() {
	if f.host != nil {
		f.host.close()
		f.host, f.news = nil, &f.ownNews
	}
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
		OnResult:    func() { f.news.Store(1) },
		Serve:       f.segments.serve,
	})
	return err
}

func (f *iface) accept(l *link.Link[mappings]) {
	e := f.newSocketEndpoint(l, nil)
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

// route decodes the address of an interface that is within reach.
func (f *iface) route(worker uct.WorkerID, encoded []byte) (address, error) {
	a, err := decodeAddress(encoded)
	if err != nil {
		return a, wrap(err)
	}
	if worker == f.config.Worker {
		return a, wrap(link.ErrOwnWorker)
	}
	if err := f.address.host.Shares(a.host); err != nil {
		return a, wrap(err)
	}
	return a, nil
}

func (f *iface) Connect(peer uct.Peer, address []byte, receiver uct.Receiver) (uct.Endpoint, error) {
	a, err := f.route(peer.Worker, address)
	if err != nil {
		return nil, err
	}
	if n := f.host.find(peer, a); n != nil {
		if n.endpoint != nil {
			return nil, n.endpoint.wrap(errors.New("link 0 already has an endpoint"))
		}
		return n.connect(peer, receiver), nil
	}
	l, err := f.connector.NewLink(peer)
	if err != nil {
		return nil, err
	}
	e := f.newSocketEndpoint(l, receiver)
	l.Dial([]string{a.socket()}, 0)
	return e, nil
}

func (f *iface) Close() error {
	if f.closed {
		return nil
	}
	f.closed = true
	f.connector.Close()
	f.leaveHost()
	// Nothing writes the bulk area again, and the peers' mappings keep it alive.
	for len(f.bulk.users) > 0 {
		f.bulk.users[0].free()
	}
	f.broken = nil
	f.segments.close()
	f.sockets.Close()
	f.closeBulk()
	return nil
}
