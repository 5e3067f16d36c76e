//go:build !portable

package ud

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/fdlimit"
	"github.com/gorun-mpi/gorun/transport/uct/internal/inet"
	"github.com/gorun-mpi/gorun/transport/uct/ud/internal/handshake"
	"github.com/gorun-mpi/gorun/transport/uct/ud/internal/reliable"
	"github.com/gorun-mpi/gorun/transport/uct/ud/internal/udp"
)

const (
	maxCopy = 8 << 10
	// deadPeerTimeout is how long a peer may be silent, unless the owner is patient or watches by itself.
	deadPeerTimeout = 30 * time.Second
)

// The driver guards an iface.
type iface struct {
	// watcher is set while there is no endpoint and nobody polls the socket.
	watcher   *udp.Watcher
	closed    bool
	idlePolls int // in a row, with no endpoint

	socket   *udp.Socket
	flowing  bool // the last read found something
	received int  // packets
	header   reliable.Header
	scratch  [reliable.MaxHeaderSize]byte
	pool     reliable.Pool

	links    *handshake.Table
	byID     map[uint64]*endpoint
	byToken  map[uint64]*endpoint // those that have connected
	deferred []*endpoint          // those that may have something to send
	broken   []*endpoint          // those whose receivers have yet to hear, oldest first

	opened  time.Time // what all times count from
	timers  timers
	alarm   *time.Timer // rings the bell
	alarmAt time.Duration
	armed   bool

	hosts hostProbes

	config  uct.Config
	timeout time.Duration
	network *inet.Network
	site    inet.Site
}

// Open makes an interface, with one socket.
func (Transport) Open(config uct.Config) (uct.Interface, error) {
	timeout := deadPeerTimeout
	if config.Patient {
		timeout = 0
	} else if config.PeerTimeout > 0 {
		timeout = reliable.Never // an idle peer is still probed
	}
	f, err := open(config, timeout)
	if err != nil {
		return nil, wrap(err)
	}
	return f, nil
}

func open(config uct.Config, timeout time.Duration) (*iface, error) {
	if config.Worker == 0 || config.Bell == nil {
		return nil, errors.New("the Config needs a Worker and a Bell")
	}
	if config.Encrypt {
		return nil, fmt.Errorf("%w: its datagrams travel in the clear; allow tcp, which can", uct.ErrCannotEncrypt)
	}
	network, err := inet.Survey(config)
	if err != nil {
		return nil, err
	}
	socket, site, err := listen(network)
	if err != nil {
		return nil, err
	}
	var random [8]byte
	_, _ = rand.Read(random[:]) // it never fails
	f := &iface{
		socket: socket, config: config, timeout: timeout, network: network, site: site, opened: time.Now(),
		byID: map[uint64]*endpoint{}, byToken: map[uint64]*endpoint{},
		links: handshake.NewTable(handshake.Config{
			Worker: config.Worker, Key: config.Key, Window: socket.Capacity(),
			FirstID: binary.LittleEndian.Uint64(random[:]), Timeout: timeout,
		}),
	}
	if f.watcher, err = socket.NewWatcher(config.Bell.Ring); err != nil {
		_ = socket.Close()
		return nil, err
	}
	return f, nil
}

func wrap(err error) error { return fmt.Errorf("ud: %w", fdlimit.Explain(err)) }

func (f *iface) now() time.Duration { return time.Since(f.opened) }

// Attributes declares costs above tcp's, which is the safer choice: it passes more
// firewalls, and its kernel answers for a process that is busy.
func (f *iface) Attributes() uct.Attributes {
	a := uct.Attributes{
		ConnectsToInterface: true,
		Batches:             true,
		MaxShort:            256,
		MaxCopy:             maxCopy,
		Latency:             25 * time.Microsecond,
		Bandwidth:           1e9,
	}
	if f.config.LoopbackOnly {
		a.Latency, a.Bandwidth = 6*time.Microsecond, 4e9
	}
	return a
}

func (f *iface) Close() error {
	if f.closed {
		return nil
	}
	for _, e := range f.byID {
		e.Close()
	}
	f.hosts.close()
	f.resumePolling()
	f.disarm()
	if f.alarm != nil {
		f.alarm.Stop()
	}
	f.closed, f.deferred, f.broken, f.pool = true, nil, nil, reliable.Pool{}
	return f.socket.Close()
}

func wrapFor(peer uct.Peer, err error) error {
	return fmt.Errorf("ud: worker %016x: %w", uint64(peer.Worker), err)
}
