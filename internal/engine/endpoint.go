package engine

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/engine/flow"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/internal/list"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// An Endpoint is a worker's connection to one peer.
type Endpoint struct {
	worker *Worker
	// err is what new sends fail with.
	err error
	// credit is what this side may spend, and window its account of what the peer has.
	credit flow.Credit
	window flow.Window
	// unflushed says that something was sent since the last flush began.
	unflushed bool
	lanes     lane.Set
	// silence is, for each class of channel, why no more messages will come.
	silence [Control + 1]error

	receivers []*receiver         // by interface
	creditor  list.Node[Endpoint] // among those that wait for their credit
	// sends holds the users' messages that have not left, oldest first. The maps hold rendezvous by their serial.
	sends         list.List[outbound]
	lastSerial    uint64
	rendezvousOut bySerial[*outbound]
	rendezvousIn  bySerial[*inbound]
	flushes       bySerial[flushRequest]
	heapLink      heapLink

	state endpointState
	// over is set when it has ended, for those who do not take the lock.
	over    atomic.Bool
	closing closeState
	// watchers wait for a change in the endpoint's state, or in what its extension keeps.
	watchers  progress.WaitList
	extension Extension
	session   *session // if it came from a dial or a listener

	// These spare the first message two allocations, as a set's first lane does.
	firstReceiver receiver
	receiverRoom  [lane.UsualInterfaces]*receiver
}

// A bySerial is a map that is made on first use, since many endpoints never need it.
type bySerial[T any] map[uint64]T

func (m *bySerial[T]) put(serial uint64, value T) {
	if *m == nil {
		*m = bySerial[T]{}
	}
	(*m)[serial] = value
}

func newEndpoint(w *Worker, peer uct.Peer) *Endpoint {
	ep, interfaces := &Endpoint{worker: w}, len(w.interfaces.All())
	ep.receivers = slices.Grow(ep.receiverRoom[:0], interfaces)[:interfaces]
	ep.creditor.Owner = ep
	ep.lanes.Init(&w.interfaces, laneOwner{ep}, peer)
	if w.config.Extend != nil {
		ep.extension = w.config.Extend(ep)
	}
	return ep
}

// learn takes the peer's address, from Connect or from its hello, and the window that it names.
func (ep *Endpoint) learn(packed []byte, window int) {
	if ep.lanes.Known {
		return
	}
	ep.lanes.Known, ep.lanes.Remote = true, packed
	ep.credit.Add(window, false)
	ep.window.Open(&ep.worker.budget.Budget)
	if ep.worker.drain.started {
		ep.announceDrain()
	}
}

func (r *receiver) onHello(payload []byte) error {
	ep := r.endpoint
	if !ep.lanes.Known || !bytes.Equal(payload, ep.lanes.Remote) {
		if err := ep.learnFromHello(payload); err != nil {
			return err
		}
	}
	if ep.extension != nil {
		ep.extension.OnHello(r.Lane)
	}
	return nil
}

func (ep *Endpoint) learnFromHello(payload []byte) error {
	remote, err := ep.worker.interfaces.Decode(payload)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrReset, err)
	}
	if remote.Worker != ep.lanes.Peer.Worker {
		return wire.Violation("worker %#x sent the address of %#x", ep.lanes.Peer.Worker, remote.Worker)
	}
	ep.learn(slices.Clone(payload), remote.Window)
	return nil
}

// post sends one of the protocol's own messages.
func (ep *Endpoint) post(p wire.Packet) { ep.lanes.Post(wireup.Messages, p) }

// Peer returns the id of the worker at the other end, or 0 while a dial has no answer.
func (ep *Endpoint) Peer() uct.WorkerID {
	if ep.session != nil {
		ep.worker.driver.Lock()
		defer ep.worker.driver.Unlock()
	}
	return ep.lanes.Peer.Worker
}

// Transport names the transport that carries the endpoint's messages, if one does.
func (ep *Endpoint) Transport() string {
	ep.worker.driver.Lock()
	defer ep.worker.driver.Unlock()
	if ep.state == ended {
		return ""
	}
	return ep.lanes.For(wireup.Messages).Transport
}

// Ready waits until the endpoint is connected, and returns why if it never will be.
func (ep *Endpoint) Ready(ctx context.Context) error {
	ep.worker.driver.Lock()
	defer ep.worker.driver.Unlock()
	if ep.state != ended {
		ep.lanes.For(wireup.Messages) // one that has only received has chosen none
	}
	connected := func() bool { return ep.lanes.Current(wireup.Messages).HasConnected() }
	err := ep.WatchUnlocking(ctx, func() bool { return connected() || ep.state == ended })
	if err == nil && !connected() {
		return fmt.Errorf("ucp: %w", ep.err)
	}
	return err
}

// Vouch is a supervisor's word that the peer has polled its transports since the last
// [Outage]. Trouble, unless nil, keeps the peer from taking connections.
func (ep *Endpoint) Vouch(trouble error) {
	ep.worker.driver.Lock()
	defer ep.worker.driver.Unlock()
	ep.lanes.Vouch(trouble)
}

// LanesLocked returns the lanes to the peer.
func (ep *Endpoint) LanesLocked() *lane.Set { return &ep.lanes }

// WatchUnlocking waits for a condition, a change in which is followed by [Endpoint.WakeLocked].
func (ep *Endpoint) WatchUnlocking(ctx context.Context, ready func() bool) error {
	return ep.worker.driver.WaitUnlocking(ctx, &ep.watchers, ready, nil)
}

// WakeLocked has the endpoint's watchers look again.
func (ep *Endpoint) WakeLocked() { ep.worker.driver.Wake(&ep.watchers) }

// inbounds lists the messages whose payload has yet to come from this peer.
func (ep *Endpoint) inbounds() []*inbound {
	pending := slices.Collect(maps.Values(ep.rendezvousIn))
	for _, r := range ep.receivers {
		if r != nil && r.arriving.message != nil && !slices.Contains(pending, r.arriving.message) {
			pending = append(pending, r.arriving.message)
		}
	}
	return pending
}

// A laneOwner is an endpoint as its lanes see it.
type laneOwner struct{ ep *Endpoint }

func (o laneOwner) Receiver(l *lane.Lane) uct.Receiver {
	r := &o.ep.firstReceiver
	if r.Lane != nil {
		r = new(receiver)
	}
	r.Lane, r.endpoint = l, o.ep
	if o.ep.receivers[l.Index] = r; o.ep.session != nil {
		return stampingReceiver{r}
	}
	return r
}

func (o laneOwner) OnConnected()                               { o.ep.WakeLocked() }
func (o laneOwner) OnSent()                                    { o.ep.advanceClose() }
func (o laneOwner) ExpectsLoss(l *lane.Lane, cause error) bool { return o.ep.expectsLoss(l, cause) }
func (o laneOwner) OnBroken(cause error)                       { o.ep.endAfterGrace(cause) }

func (o laneOwner) OnOutage(outage Outage) {
	w := o.ep.worker
	w.notifier.Post(&w.driver, func() { w.config.supervisor(o.ep, outage) })
}
