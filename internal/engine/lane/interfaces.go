// Package lane gets packets to a peer, in order, over the transports that suit them best.
//
// A worker opens its [Interfaces] once. Each of its endpoints has a [Set], which chooses a [Lane] for each
// role on first use, connects it, queues what it cannot yet take, and falls back to another transport if it
// never connects. The package knows nothing of matching or credit. The worker's lock guards all of it.
package lane

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/gorun-mpi/gorun/internal/allow"
	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/internal/list"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// Config sets up a worker's interfaces.
type Config struct {
	// Config is passed to each transport, with an Accept of this package's.
	uct.Config
	Transports []uct.Transport
	// Allowed names those that may carry users' data. Empty allows all, and a ^ starts those that may not.
	Allowed []string
	// Window is the credit that each peer starts with.
	Window         int
	ConnectTimeout time.Duration
	// Supervised leaves the judgement of an outage to the sets' owners. See outage.go.
	Supervised bool
	// HangLogger gets the warning of a wait that may never end, and Logger all else.
	Logger, HangLogger *slog.Logger
	// SetFor returns the set for a connection that a peer has made, or nil to refuse it.
	SetFor func(uct.Peer) *Set
}

// Interfaces are a worker's open transports.
type Interfaces struct {
	// Address describes them, and Packed is that as peers get it.
	Address wire.Address
	Packed  []byte

	config   Config
	driver   *progress.Driver
	open     []uct.Interface // in the order of the address
	unopened wireup.Exclusions
	sets     list.List[Set]
	decoded  wire.Address // the last peer's
	self     *Set
	ticker   progress.Timer
	beacons  beacons
	spare    list.Stack[Item]
}

// Open opens what it can. Even after an error the interfaces must be closed.
func (f *Interfaces) Open(config Config, driver *progress.Driver) error {
	*f = Interfaces{config: config, driver: driver}
	f.Address = wire.Address{Worker: config.Worker, Window: config.Window}
	var names []string
	var forWireUp []uct.Transport
	allowed := allow.Parse(config.Allowed, allow.Unscoped)
	for _, t := range config.Transports {
		names = append(names, t.Name())
		if t.Name() == wire.Self || allowed.PermitsName(t.Name()) {
			f.add(t, wire.CarriesData)
		} else {
			forWireUp = append(forWireUp, t)
		}
	}
	for _, name := range allowed.Names() {
		switch {
		case slices.Contains(names, name):
		case name != "rdma":
			return fmt.Errorf("there is no transport %q; this build has %v", name, names)
		case allowed.PermitsName(name):
			return errors.New(`this program was built without the transport rdma; build it with "go build -tags rdma"`)
		}
	}
	needsAuxiliary := slices.ContainsFunc(f.Address.Entries, func(e wire.Entry) bool { return e.Abilities&wire.ConnectsToInterface == 0 })
	for _, t := range forWireUp {
		if needsAuxiliary {
			f.add(t, 0)
		} else {
			f.unopened = append(f.unopened, wireup.Exclusion{Transport: t.Name(), Reason: wireup.ErrNotAllowed})
		}
	}
	for _, e := range f.unopened {
		if errors.Is(e.Reason, uct.ErrConfig) {
			return e.Reason
		}
	}
	f.Packed = f.Address.Encode()
	f.openBeacons()
	return nil
}

// add opens a transport, or notes why not: that matters only if a peer turns out to need it.
func (f *Interfaces) add(t uct.Transport, abilities wire.Abilities) {
	config, index := f.config.Config, len(f.open)
	config.Accept = func(peer uct.Peer, link uct.Endpoint) uct.Receiver {
		if s := f.config.SetFor(peer); s != nil {
			return s.accept(index, link)
		}
		return nil
	}
	iface, err := t.Open(config)
	if err != nil {
		if abilities != 0 && errors.Is(err, uct.ErrLockedMemory) {
			f.config.Logger.Warn("going without a transport", "reason", err)
		}
		f.unopened = append(f.unopened, wireup.Exclusion{Transport: t.Name(), Reason: err})
		return
	}
	a := iface.Attributes()
	if a.ConnectsToInterface {
		abilities |= wire.ConnectsToInterface
	}
	if _, pairs := iface.(uct.Pairer); pairs {
		abilities |= wire.PairsEndpoints
	}
	f.open = append(f.open, iface)
	f.Address.Entries = append(f.Address.Entries, wire.Entry{
		Transport: t.Name(), Abilities: abilities, Latency: a.Latency, Bandwidth: a.Bandwidth, Address: iface.Address(),
	})
}

// All returns the interfaces, for polling.
func (f *Interfaces) All() []uct.Interface { return f.open }

// Select returns the transports that can have a role towards a peer, best first, and why the others cannot.
func (f *Interfaces) Select(peer wire.Address, r wireup.Role) ([]wireup.Candidate, wireup.Exclusions) {
	fit, excluded := wireup.Select(f.Address, peer, r, func(c wireup.Candidate) error {
		return f.open[c.Index].Reach(peer.Worker, c.Remote.Address)
	})
	return fit, slices.Concat(f.unopened, excluded)
}

// Best is the first of [Interfaces.Select], at far less cost.
func (f *Interfaces) Best(peer wire.Address, r wireup.Role) (wireup.Candidate, bool) {
	return wireup.Best(f.Address, peer, r, func(c wireup.Candidate) error {
		return f.open[c.Index].Reach(peer.Worker, c.Remote.Address)
	})
}

// Decode returns a peer's address, which is valid until the next call.
func (f *Interfaces) Decode(packed []byte) (wire.Address, error) {
	if err := f.decoded.Decode(packed); err != nil {
		return wire.Address{}, err
	}
	return f.decoded, nil
}

// Sharer returns an allowed transport that can share memory, or nil.
func (f *Interfaces) Sharer() uct.Sharer {
	for i, iface := range f.open {
		if sharer, ok := iface.(uct.Sharer); ok && f.carriesData(i) {
			return sharer
		}
	}
	return nil
}

// Registrar returns the device that peers may reach this worker's memory by, or nil.
func (f *Interfaces) Registrar() uct.Registrar {
	for i, iface := range f.open {
		if _, shares := iface.(uct.Sharer); shares && f.carriesData(i) && f.config.LoopbackOnly {
			return nil // every peer has a better way
		}
		if registrar, ok := iface.(uct.Registrar); ok && f.carriesData(i) {
			return registrar
		}
	}
	return nil
}

func (f *Interfaces) carriesData(i int) bool {
	return f.Address.Entries[i].Abilities&wire.CarriesData != 0
}

// BeforeSleep sends what a worker sends to itself the long way, which wakes it: no peer would ring the bell.
func (f *Interfaces) BeforeSleep() {
	if f.self != nil && f.self.Current(wireup.Messages) != nil {
		f.self.Current(wireup.Messages).idle = false
	}
}

// Close follows that of every set.
func (f *Interfaces) Close() error {
	f.ticker.Stop()
	f.beacons.close()
	var errs []error
	for _, iface := range f.open {
		errs = append(errs, iface.Close())
	}
	f.open, f.Address.Entries = nil, nil
	return errors.Join(errs...)
}
