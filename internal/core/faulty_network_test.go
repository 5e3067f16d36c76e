package core_test

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/tcp"
)

// A fault is the state of the link between two ranks.
type fault int32

const (
	sound fault = iota
	down        // dials fail, and a connection goes silent
	reset       // a connection breaks
	faultKinds
)

var errCableOut = errors.New("the cable is out")

// A faultyNetwork is TCP on loopback, with faults that a test sets.
type faultyNetwork struct {
	size   int
	faults []atomic.Int32 // by pair

	mu     sync.Mutex
	rankOf map[uct.WorkerID]int
	bells  map[int]*uct.Bell // of the interfaces that are open
}

func newFaultyNetwork(size int) *faultyNetwork {
	return &faultyNetwork{size: size, faults: make([]atomic.Int32, size*size), rankOf: map[uct.WorkerID]int{}, bells: map[int]*uct.Bell{}}
}

func (n *faultyNetwork) link(a, b int) *atomic.Int32 { return &n.faults[min(a, b)*n.size+max(a, b)] }

func (n *faultyNetwork) set(a, b int, f fault) {
	n.link(a, b).Store(int32(f))
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, bell := range n.bells {
		bell.Ring()
	}
}

func (n *faultyNetwork) transport(rank int) uct.Transport {
	return faultyTransport{network: n, rank: rank}
}

type faultyTransport struct {
	tcp.Transport
	network *faultyNetwork
	rank    int
}

func (t faultyTransport) Open(config uct.Config) (_ uct.Interface, err error) {
	f, accept := &faultyInterface{network: t.network, rank: t.rank}, config.Accept
	config.Accept = func(peer uct.Peer, inner uct.Endpoint) uct.Receiver {
		e := f.newEndpoint(peer)
		e.Endpoint = inner
		if e.Receiver = accept(peer, e); e.Receiver == nil {
			return nil
		}
		return e
	}
	f.Interface, err = t.Transport.Open(config)
	t.network.mu.Lock()
	defer t.network.mu.Unlock()
	t.network.rankOf[config.Worker], t.network.bells[t.rank] = t.rank, config.Bell
	return f, err
}

type faultyInterface struct {
	uct.Interface
	network   *faultyNetwork
	rank      int
	endpoints []*faultyEndpoint
}

func (f *faultyInterface) newEndpoint(peer uct.Peer) *faultyEndpoint {
	f.network.mu.Lock()
	defer f.network.mu.Unlock()
	e := &faultyEndpoint{fault: f.network.link(f.rank, f.network.rankOf[peer.Worker])}
	f.endpoints = append(f.endpoints, e)
	return e
}

func (f *faultyInterface) Connect(peer uct.Peer, address []byte, receiver uct.Receiver) (_ uct.Endpoint, err error) {
	e := f.newEndpoint(peer)
	if e.is(down) {
		return nil, errCableOut
	}
	e.Receiver = receiver
	e.Endpoint, err = f.Interface.Connect(peer, address, e)
	return e, err
}

func (f *faultyInterface) Progress() int {
	events := f.Interface.Progress()
	for _, e := range f.endpoints {
		if e.open && e.is(reset) {
			e.Close()
			e.Failed(uct.ErrClosed)
			events++
		}
	}
	return events
}

func (f *faultyInterface) Close() error {
	f.network.mu.Lock()
	delete(f.network.bells, f.rank)
	f.network.mu.Unlock()
	return f.Interface.Close()
}

// A faultyEndpoint stands between an endpoint and its receiver.
type faultyEndpoint struct {
	uct.Endpoint
	uct.Receiver
	fault      *atomic.Int32
	open, held bool
	tries      uint64
}

func (e *faultyEndpoint) is(f fault) bool { return fault(e.fault.Load()) == f }

func (e *faultyEndpoint) Connected() {
	e.open = true
	e.Receiver.Connected()
}

func (e *faultyEndpoint) Failed(err error) {
	e.open = false
	e.Receiver.Failed(err)
}

func (e *faultyEndpoint) Close() {
	e.open = false
	e.Endpoint.Close()
}

func (e *faultyEndpoint) Send(id uct.MessageID, h uct.Header, payload []byte) error {
	if e.held = e.is(down); e.held {
		return uct.ErrBusy
	}
	return e.Endpoint.Send(id, h, payload)
}

func (e *faultyEndpoint) Silence() uct.Silence {
	if e.tries++; !e.held {
		return uct.Silence{}
	}
	return uct.Silence{Cause: errCableOut, Heard: 1, Tries: e.tries}
}
