package enginetest

import (
	"crypto/rand"
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/internal/uctmock"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/tcp"
)

// A Disguised transport is TCP with another name, other costs, or a fault.
type Disguised struct {
	tcp.Transport
	pairsOnly   bool
	name        string
	latency     time.Duration
	bandwidth   float64
	broken      bool
	paused      *atomic.Bool
	unmonitored bool
}

// Messages prefer Quick, and bulk prefers Wide.
var (
	Quick = Disguised{name: "quick", latency: 2 * time.Microsecond, bandwidth: 1e8}
	Wide  = Disguised{name: "wide", latency: 50 * time.Microsecond, bandwidth: 1e10}
)

// Named returns TCP under another name.
func Named(name string) Disguised { return Disguised{name: name} }

// Slow returns one that loses to every real transport.
func Slow(name string) Disguised { return Disguised{name: name, latency: time.Second, bandwidth: 1} }

// Name implements [uct.Transport].
func (d Disguised) Name() string { return d.name }

// PairsOnly returns one that connects only endpoint to endpoint.
func (d Disguised) PairsOnly() Disguised {
	d.pairsOnly = true
	return d
}

// Broken returns one that looks reachable and never connects, since each interface has a key of its own.
func (d Disguised) Broken() Disguised {
	d.broken = true
	return d
}

// PausedBy returns one that makes no progress while the flag is set.
func (d Disguised) PausedBy(flag *atomic.Bool) Disguised {
	d.paused = flag
	return d
}

// Unmonitored returns one whose dialed endpoints are no [uct.Monitor].
func (d Disguised) Unmonitored() Disguised {
	d.unmonitored = true
	return d
}

// Open implements [uct.Transport].
func (d Disguised) Open(config uct.Config) (uct.Interface, error) {
	if d.broken {
		config.Key = []byte(rand.Text())
	}
	var transport uct.Transport = d.Transport
	if d.pairsOnly {
		transport = uctmock.PairsOnly{Transport: transport}
	}
	iface, err := transport.Open(config)
	if err != nil {
		return nil, err
	}
	return disguisedInterface{iface, iface.(uct.Pairer), d}, nil
}

type disguisedInterface struct {
	uct.Interface
	uct.Pairer
	disguise Disguised
}

func (f disguisedInterface) Attributes() uct.Attributes {
	a := f.Interface.Attributes()
	if f.disguise.latency > 0 {
		a.Latency, a.Bandwidth = f.disguise.latency, f.disguise.bandwidth
	}
	return a
}

func (f disguisedInterface) Connect(peer uct.Peer, address []byte, receiver uct.Receiver) (uct.Endpoint, error) {
	e, err := f.Interface.Connect(peer, address, receiver)
	if err == nil && f.disguise.unmonitored {
		e = struct{ uct.Endpoint }{e}
	}
	return e, err
}

func (f disguisedInterface) isPaused() bool {
	return f.disguise.paused != nil && f.disguise.paused.Load()
}

func (f disguisedInterface) Progress() int {
	if f.isPaused() {
		return 0
	}
	return f.Interface.Progress()
}

func (f disguisedInterface) Arm() bool { return f.isPaused() || f.Interface.Arm() }
