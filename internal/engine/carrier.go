package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/all"
)

// A carrier is an open transport.
type carrier struct {
	uct.Interface
	index      int
	name       string
	attributes uct.Attributes
	abilities  abilities
	// pollsCheaply says that a poll is so cheap that several in a row hold up no other transport.
	pollsCheaply bool
}

// named puts the transport's name before an error that lacks it.
func (c *carrier) named(err error) error {
	if strings.HasPrefix(err.Error(), c.name+": ") {
		return err
	}
	return fmt.Errorf("%s: %w", c.name, err)
}

const selfTransport = "self"

func (w *Worker) openTransports() error {
	transports := w.config.Transports
	if transports == nil {
		transports = all.Transports()
	}
	var names []string
	var forWireUp []uct.Transport
	for _, t := range transports {
		names = append(names, t.Name())
		if len(w.config.Allowed) == 0 || t.Name() == selfTransport || slices.Contains(w.config.Allowed, t.Name()) {
			w.open(t, carriesData)
		} else {
			forWireUp = append(forWireUp, t)
		}
	}
	for _, name := range w.config.Allowed {
		if !slices.Contains(names, name) {
			if name == "rdma" {
				return errors.New(`this program was built without the transport rdma; build it with "go build -tags rdma"`)
			}
			return fmt.Errorf("there is no transport %q; this build has %v", name, names)
		}
	}
	needsAuxiliary := slices.ContainsFunc(w.carriers, func(c *carrier) bool { return c.abilities&connectsToInterface == 0 })
	for _, t := range forWireUp {
		if needsAuxiliary {
			w.open(t, 0)
		} else {
			w.unopened = append(w.unopened, exclusion{t.Name(), errNotAllowed})
		}
	}
	for _, e := range w.unopened {
		if errors.Is(e.reason, uct.ErrConfig) {
			return e.reason
		}
	}
	return nil
}

// open adds a carrier, or notes why not: that matters only if a peer turns out to need it.
func (w *Worker) open(t uct.Transport, allowed abilities) {
	c := &carrier{index: len(w.carriers), name: t.Name(), abilities: allowed}
	iface, err := t.Open(uct.Config{
		Worker:       w.id,
		Key:          w.config.Key,
		Devices:      w.config.Devices,
		Ports:        w.config.Ports,
		Encrypt:      w.config.Encrypt,
		LoopbackOnly: w.config.LoopbackOnly,
		Patient:      w.config.Patient,
		PeerTimeout:  w.config.PeerTimeout,
		Bell:         w.bell,
		Accept:       func(peer uct.Peer, link uct.Endpoint) uct.Receiver { return w.accept(c, peer, link) },
	})
	if err != nil {
		if allowed != 0 && errors.Is(err, uct.ErrLockedMemory) {
			w.config.Logger.Warn("going without a transport", "reason", err)
		}
		w.unopened = append(w.unopened, exclusion{t.Name(), err})
		return
	}
	c.Interface, c.attributes = iface, iface.Attributes()
	c.pollsCheaply = c.attributes.Latency < time.Microsecond
	if c.attributes.ConnectsToInterface {
		c.abilities |= connectsToInterface
	}
	if _, pairs := iface.(uct.Pairer); pairs {
		c.abilities |= pairsEndpoints
	}
	w.carriers = append(w.carriers, c)
}

func (w *Worker) describe() address {
	a := address{worker: w.id, window: w.room.firstWindow}
	for _, c := range w.carriers {
		a.entries = append(a.entries, addressEntry{
			transport: c.name, abilities: c.abilities, address: c.Address(),
			latency: c.attributes.Latency, bandwidth: c.attributes.Bandwidth,
		})
	}
	return a
}

func (w *Worker) closeTransports() error {
	var errs []error
	for _, c := range w.carriers {
		errs = append(errs, c.Close())
	}
	w.carriers, w.backlog, w.chores, w.driver.likeliest = nil, nil, nil, nil
	w.pools.release()
	w.bell.Close()
	return errors.Join(errs...)
}
