// Package self is the transport from a worker to itself. An endpoint loops back:
// what it sends waits in a bounded queue, and reaches its own receiver in the
// next Progress.
package self

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// Transport reaches the worker that opened it, and no other.
type Transport struct{}

// Name returns "self".
func (Transport) Name() string { return "self" }

// Devices returns the one device, memory.
func (Transport) Devices() ([]uct.Device, error) {
	return []uct.Device{{Name: "memory", Detail: "within one worker"}}, nil
}

// Open makes an interface. It holds no descriptor and no goroutine.
func (Transport) Open(config uct.Config) (uct.Interface, error) {
	return &iface{worker: config.Worker}, nil
}

const addressVersion = 1

type iface struct {
	worker    uct.WorkerID
	endpoints []*endpoint
	pending   bool // some endpoint has an event
	closed    bool
}

func (*iface) Attributes() uct.Attributes {
	return uct.Attributes{
		ConnectsToInterface: true,
		MaxShort:            32,
		MaxCopy:             maxCopy,
		Latency:             20 * time.Nanosecond,
		Bandwidth:           20e9,
	}
}

func (*iface) Address() []byte { return []byte{addressVersion} }

var errAnotherWorker = errors.New("self: the peer is another worker")

func (f *iface) Reach(worker uct.WorkerID, address []byte) error {
	if !bytes.Equal(address, f.Address()) {
		return errors.New("self: malformed address")
	}
	if worker != f.worker {
		return errAnotherWorker
	}
	return nil
}

func (f *iface) Connect(peer uct.Peer, address []byte, receiver uct.Receiver) (uct.Endpoint, error) {
	if f.closed {
		return nil, uct.ErrClosed
	}
	if err := f.Reach(peer.Worker, address); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(f.endpoints, func(e *endpoint) bool { return e.link == peer.Link }) {
		return nil, fmt.Errorf("self: link %d already has an endpoint", peer.Link)
	}
	e := &endpoint{iface: f, link: peer.Link, receiver: receiver, refusal: uct.ErrBusy}
	f.endpoints = append(f.endpoints, e)
	f.pending = true
	return e, nil
}

func (f *iface) Progress() int {
	if !f.pending {
		return 0
	}
	f.pending = false
	events := 0
	for _, e := range f.endpoints {
		events += e.progress()
	}
	return events
}

func (f *iface) Arm() bool { return !f.pending }

func (f *iface) Close() error {
	for _, e := range f.endpoints {
		e.Close()
	}
	f.closed, f.pending = true, false
	return nil
}
