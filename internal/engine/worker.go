package engine

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/arena"
	"github.com/gorun-mpi/gorun/internal/engine/flow"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A Worker owns one interface of each transport, and all that is sent and received through them.
type Worker struct {
	// driver is the lock that guards the rest, and all endpoints, channels and operations.
	driver   progress.Driver
	channels channelSet
	pools    pools
	budget   budget
	handlers handlerState

	config     Config
	bell       *uct.Bell
	interfaces lane.Interfaces
	endpoints  map[uct.Peer]*Endpoint
	fencedOff  map[uct.Peer]bool
	sources    sourceSet
	// published says that the address has been given out, so that peers may come unasked.
	published atomic.Bool

	// cancelledCopies is the memory that cancelled sends hold, or have reserved.
	cancelledCopies int
	claims          race.Scope // of all requests
	drain           drainState
	inspector       inspector
	notifier        progress.Notifier
	heap            *arena.Heap // never changes
	transfers       transferQueue
}

// likelyPeers bounds the room that is made for endpoints before any is needed.
const likelyPeers = 128

// NewWorker opens the transports, and starts to make progress.
func NewWorker(config Config) (*Worker, error) {
	bell, err := uct.NewBell()
	if err != nil {
		return nil, fmt.Errorf("ucp: %w", err)
	}
	config.setDefaults()
	w := &Worker{config: config, bell: bell, claims: race.NewScope(), fencedOff: map[uct.Peer]bool{}}
	w.endpoints = make(map[uct.Peer]*Endpoint, min(config.Peers, likelyPeers))
	w.budget.worker, w.budget.Budget = w, flow.NewBudget(config.Peers)
	w.heap, w.transfers.worker = arena.NewHeap(heapSharer{w}), w
	w.pools.worker, w.pools.heldBack.op = w, &operation{worker: w}
	err = w.interfaces.Open(lane.Config{
		Config: uct.Config{
			Worker: uct.WorkerID(RandomID()), Key: config.Key, Devices: config.Devices, Ports: config.Ports, Encrypt: config.Encrypt,
			LoopbackOnly: config.LoopbackOnly, Patient: config.Patient, PeerTimeout: config.PeerTimeout, HostMemory: config.HostMemory, Bell: bell,
			SharesCores: config.Waiting == YieldCore, Resume: config.supervisor != nil,
		},
		Transports: config.Transports, Allowed: config.Allowed, Window: w.budget.FirstWindow(),
		ConnectTimeout: config.ConnectTimeout, Supervised: config.supervisor != nil, SetFor: w.lanesFor,
		Logger: config.Logger, HangLogger: config.hangLogger,
	}, &w.driver)
	if err != nil {
		defer bell.Close()
		return nil, errors.Join(fmt.Errorf("ucp: %w", err), w.interfaces.Close())
	}
	w.driver.Start(w.interfaces.All(), bell, config.Waiting, config.WorkersPerCore, progress.Hooks{
		BeforeLook: w.pools.reviewBallast,
		OnVainWait: w.inspector.noteWait,
		BeforeSleep: func() {
			w.interfaces.BeforeSleep()
			w.pools.trim(w.budget.Held())
		},
	})
	return w, nil
}

// RandomID returns a number that cannot be guessed, and is not 0.
func RandomID() uint64 {
	var random [8]byte
	_, _ = rand.Read(random[:]) // it never fails
	return binary.LittleEndian.Uint64(random[:]) | 1
}

// ID returns what names the worker to its peers.
func (w *Worker) ID() uct.WorkerID { return w.interfaces.Address.Worker }

// Config returns the settings, with their defaults.
func (w *Worker) Config() *Config { return &w.config }

// Driver returns the lock, for a layer that keeps state of its own under it.
func (w *Worker) Driver() *progress.Driver { return &w.driver }

// InterfacesLocked returns the open transports.
func (w *Worker) InterfacesLocked() *lane.Interfaces { return &w.interfaces }

// Address returns what a peer passes to [Worker.Connect], and lets peers do so.
func (w *Worker) Address() []byte {
	w.published.Store(true)
	return slices.Clone(w.interfaces.Packed)
}

// WorkerOf returns the id of the worker that has this address.
func WorkerOf(packed []byte) (uct.WorkerID, error) {
	var a wire.Address
	if err := a.Decode(packed); err != nil {
		return 0, fmt.Errorf("ucp: %w", err)
	}
	return a.Worker, nil
}

// Connect returns the endpoint for the worker that has this address, and does not block. It keeps packed.
func (w *Worker) Connect(packed []byte) (*Endpoint, error) {
	w.driver.Lock()
	defer w.driver.Unlock()
	remote, err := w.interfaces.Decode(packed)
	if err != nil {
		return nil, fmt.Errorf("ucp: connect: %w", err)
	}
	peer := uct.Peer{Worker: remote.Worker}
	if w.driver.Closed() {
		return nil, fmt.Errorf("ucp: connect: the worker is %w", ErrClosed)
	}
	if w.fencedOff[peer] {
		return nil, fmt.Errorf("ucp: connect: %w: it was fenced off", ErrUnreachable)
	}
	best, found := w.interfaces.Best(remote, wireup.Messages)
	if !found {
		_, excluded := w.interfaces.Select(remote, wireup.Messages)
		return nil, fmt.Errorf("ucp: connect: %w", excluded.Unreachable())
	}
	ep := w.endpointFor(peer)
	ep.learn(packed, remote.Window)
	// Connecting now lets a receive that names this endpoint hear of the peer's end.
	if ep.lanes.Current(wireup.Messages) == nil && !ep.lanes.Choose(wireup.Messages, best) {
		ep.lanes.For(wireup.Messages)
	}
	w.driver.WakeBackground()
	return ep, nil
}

// Absent returns an endpoint for a peer that never gave an address. Every operation on it fails with cause.
func (w *Worker) Absent(cause error) *Endpoint {
	w.driver.Lock()
	ep := w.endpointFor(uct.Peer{Worker: uct.WorkerID(RandomID())})
	w.driver.Unlock()
	ep.Abort(cause)
	return ep
}

// lanesFor takes a connection that a peer made, if this worker expects it or has given out its address.
func (w *Worker) lanesFor(peer uct.Peer) *lane.Set {
	invited := w.endpoints[peer] != nil || peer.Link == 0 && w.published.Load()
	if w.driver.Closed() || w.fencedOff[peer] || !invited {
		return nil
	}
	return &w.endpointFor(peer).lanes
}

func (w *Worker) endpointFor(peer uct.Peer) *Endpoint {
	ep := w.endpoints[peer]
	if ep == nil {
		ep = newEndpoint(w, peer)
		w.endpoints[peer] = ep
	}
	return ep
}

func (w *Worker) endpointList() []*Endpoint {
	all := slices.Collect(maps.Values(w.endpoints))
	for _, ep := range w.sources.endpoints {
		if ep.lanes.Peer.Worker == 0 { // a dial that has no answer yet
			all = append(all, ep)
		}
	}
	return all
}

// Progress polls the transports once, and reports whether it found anything to do.
func (w *Worker) Progress() bool {
	w.driver.Lock()
	defer w.driver.Unlock()
	return w.driver.PollUnlocking()
}

// PollOnce is Progress that takes no turn, and never yields.
func (w *Worker) PollOnce() {
	w.driver.Lock()
	defer w.driver.Unlock()
	if !w.driver.Closed() {
		w.driver.WakeBackground()
		w.driver.Progress()
	}
}

// Flush is [Endpoint.Flush] on every endpoint, but for those that fail meanwhile.
func (w *Worker) Flush(ctx context.Context) error {
	w.driver.Lock()
	defer w.driver.Unlock()
	_, err := flushUnlocking(ctx, &w.driver, w.endpointList())
	return err
}

// Shutdown closes every endpoint gracefully, as far as ctx lets it, and then the worker.
func (w *Worker) Shutdown(ctx context.Context) (err error) {
	w.driver.Lock()
	endpoints := w.endpointList()
	for _, ep := range endpoints {
		ep.beginClose(ErrClosed)
	}
	for _, ep := range endpoints {
		if err = ep.awaitEndUnlocking(ctx); err != nil {
			break
		}
	}
	w.driver.Unlock()
	return errors.Join(err, w.Close())
}

// Close ends the worker by force.
func (w *Worker) Close() error {
	w.driver.Lock()
	defer w.driver.Unlock()
	if w.driver.Closed() {
		return nil
	}
	w.driver.Close()
	w.heap.Close() // a peer that sees the end takes its buffers back, so no write may be under way
	// Endpoints go first, or peers would hear that their messages were handled, or refused.
	for _, ep := range w.endpointList() {
		ep.EndLocked(ErrClosed)
	}
	for _, ch := range w.channels.list() {
		ch.fail(ErrClosed)
	}
	w.claims.Release()
	w.budget.stallTimer.Stop()
	w.drain.timer.Stop()
	w.driver.JoinUnlocking()
	w.pools.release()
	defer w.bell.Close()
	return w.interfaces.Close()
}
