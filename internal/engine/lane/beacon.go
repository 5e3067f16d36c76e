package lane

import (
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A silent peer whose host answers is either stopped or behind a firewall. Only its process can tell which, by another way
// than its messages take. A supervised worker has its job for that. Any other has a beacon beside each transport on IP.

// A beaconer is an interface that can have a beacon.
type beaconer interface {
	OpenBeacon() io.Closer
	BeaconProbe(worker uct.WorkerID, address []byte) func(context.Context) bool
}

// beacons are a worker's own, and its probes of its peers'.
type beacons struct {
	open    []io.Closer
	ctx     context.Context // nil until the first probe
	cancel  context.CancelFunc
	probing sync.WaitGroup
}

func (f *Interfaces) openBeacons() {
	var able []beaconer
	for _, iface := range f.open {
		if b, ok := iface.(beaconer); ok {
			able = append(able, b)
		}
	}
	// In a range, one transport's beacon would take a port that another worker needs for the other transport.
	if c := &f.config; c.Supervised || c.LoopbackOnly || c.Ports != (uct.PortRange{}) && len(able) > 1 {
		return
	}
	for _, b := range able {
		f.beacons.open = append(f.beacons.open, b.OpenBeacon())
	}
}

func (b *beacons) close() {
	if b.cancel != nil {
		b.cancel()
	}
	b.probing.Wait()
	for _, beacon := range b.open {
		_ = beacon.Close()
	}
	b.open = nil
}

// A beaconWatch follows a peer's beacon through one silence.
type beaconWatch struct {
	silenceWatch
	busy, answered, missed atomic.Bool
}

// resumeGrace is longer than the pause between two tries of a dial. A peer that has been stopped gets this much more time.
const resumeGrace = 10 * time.Second

// runsInSilence reports whether the peer's process has run for a whole timeout, and answered nothing on this lane.
func (l *Lane) runsInSilence() bool {
	local, now := l.set.local, l.watch.last
	if l.watch.ticks == 0 { // there is no silence, or a new one
		l.beacon = nil
		return false
	}
	if l.beacon == nil {
		l.beacon = &beaconWatch{}
	}
	w, limit := l.beacon, local.config.ticksPerTimeout()
	if w.missed.Load() {
		limit += int64(resumeGrace / local.config.tick())
	}
	w.tick(now, w.answered.Swap(false), limit)
	l.probeBeacon()
	return w.expired
}

// probeBeacon starts a probe, unless one is under way.
func (l *Lane) probeBeacon() {
	local, peer, w := l.set.local, l.set.remote(), l.beacon
	iface, able := local.open[l.Index].(beaconer)
	entry := slices.IndexFunc(peer.Entries, func(e wire.Entry) bool { return e.Transport == l.Transport })
	if !able || entry < 0 || w.busy.Swap(true) {
		return
	}
	b, probe := &local.beacons, iface.BeaconProbe(peer.Worker, peer.Entries[entry].Address)
	if b.ctx == nil {
		b.ctx, b.cancel = context.WithCancel(context.Background())
	}
	b.probing.Go(func() {
		defer w.busy.Store(false)
		if probe(b.ctx) {
			w.answered.Store(true)
		} else {
			w.missed.Store(true)
		}
	})
}
