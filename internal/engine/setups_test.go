package engine

import (
	"crypto/rand"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorun-mpi/gorun/internal/uctmock"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/all"
	"github.com/gorun-mpi/gorun/transport/uct/self"
	"github.com/gorun-mpi/gorun/transport/uct/shm"
	"github.com/gorun-mpi/gorun/transport/uct/tcp"
	"github.com/gorun-mpi/gorun/transport/uct/ud"
)

// A setup is one way to join two workers. The behavioural tests run on each.
type setup struct {
	name   string
	config Config
	// carrier is the transport that messages must take.
	carrier string
}

var (
	toItself = setup{"self", Config{Transports: []uct.Transport{self.Transport{}}}, "self"}
	overShm  = setup{"shm", Config{Allowed: []string{"shm"}}, "shm"}
	overTCP  = setup{"tcp", Config{Allowed: []string{"tcp"}}, "tcp"}
	overUD   = setup{"ud", Config{Allowed: []string{"ud"}}, "ud"}
	overRDMA = setup{"rdma", Config{Allowed: []string{"rdma"}}, "rdma"}
	paired   = setup{"paired", Config{
		Transports: []uct.Transport{self.Transport{}, disguised{name: "auxiliary"}, uctmock.PairsOnly{Transport: tcp.Transport{}}},
		Allowed:    []string{"tcp"},
	}, "tcp"}
	split = setup{"split", Config{Transports: []uct.Transport{wide, quick}}, "quick"}
)

// setups lists those that work on this host. A new transport joins the tests here.
func setups() []setup {
	list := []setup{toItself, overTCP, paired, split}
	if has(shm.Transport{}) {
		list = append(list, overShm)
	}
	if has(ud.Transport{}) {
		list = append(list, overUD)
	}
	if hasRDMA() {
		list = append(list, overRDMA)
	}
	return list
}

func has(transport uct.Transport) bool {
	_, err := transport.Devices()
	return err == nil
}

// nearest is the quickest setup with two workers, for tests that move a lot.
func nearest() setup {
	if has(shm.Transport{}) {
		return overShm
	}
	return overTCP
}

func onEverySetup(t *testing.T, test func(t *testing.T, a, b *side)) {
	for _, s := range setups() {
		t.Run(s.name, func(t *testing.T) {
			a, b := s.join(t)
			test(t, a, b)
		})
	}
}

// betweenWorkers leaves out the setup in which a and b are one.
func betweenWorkers(t *testing.T, test func(t *testing.T, a, b *side)) {
	for _, s := range setups()[1:] {
		t.Run(s.name, func(t *testing.T) {
			a, b := s.join(t)
			test(t, a, b)
		})
	}
}

// A disguised transport is TCP with another name, other costs, or a fault.
type disguised struct {
	tcp.Transport
	pairsOnly bool
	name      string
	latency   time.Duration
	bandwidth float64
	// broken gives each interface a key of its own, so that it looks reachable and never connects.
	broken bool
	// paused keeps the interface from making progress.
	paused *atomic.Bool
}

// Messages prefer quick, and bulk prefers wide.
var (
	quick = disguised{name: "quick", latency: 2 * time.Microsecond, bandwidth: 1e8}
	wide  = disguised{name: "wide", latency: 50 * time.Microsecond, bandwidth: 1e10}
)

func (d disguised) Name() string { return d.name }

func (d disguised) breaks() disguised {
	d.broken = true
	return d
}

func (d disguised) pausedBy(flag *atomic.Bool) disguised {
	d.paused = flag
	return d
}

func (d disguised) Open(config uct.Config) (uct.Interface, error) {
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
	disguise disguised
}

func (f disguisedInterface) Attributes() uct.Attributes {
	a := f.Interface.Attributes()
	if f.disguise.latency > 0 {
		a.Latency, a.Bandwidth = f.disguise.latency, f.disguise.bandwidth
	}
	return a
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

var hasRDMA = sync.OnceValue(func() bool {
	return slices.ContainsFunc(all.Transports(), func(t uct.Transport) bool {
		_, err := t.Devices()
		return t.Name() == "rdma" && err == nil
	})
})
