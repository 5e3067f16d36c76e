package engine

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// An Endpoint is a worker's connection to one peer. Its lanes connect on first use.
type Endpoint struct {
	worker *Worker
	peer   uct.Peer
	// session is set if the endpoint came from a dial or a listener. A dial learns peer later.
	session *session
	// known says that remote is set, by Connect or by the peer's hello.
	known  bool
	remote address
	routes [roles]route
	lanes  []*lane // by carrier

	state endpointState
	// over is set when it has ended, for those who do not take the lock.
	over atomic.Bool
	// err is what new sends fail with.
	err error
	// silence is, for each class of channel, why no more messages will come.
	silence                   [Control + 1]error
	saidGoodbye, heardGoodbye bool
	closeScheduled            bool
	grace                     lockedTimer
	outage                    outage

	// credit is what this side may still spend. Of the peer's window, owed is spent and not yet returned.
	credit, window, owed int
	creditor             node[Endpoint]
	handlerCredit        handlerCredit

	sends      list[outbound] // users' messages that have not left, oldest first
	lastSerial uint64
	offersOut  map[uint64]*outbound
	lent       map[uint64]*outbound
	offersIn   map[uint64]*inbound
	flushes    map[uint64]*flushRound
	// lastFlush is the one that a close makes.
	lastFlush *flushRound
	// unflushed says that something was sent since the last flush began.
	unflushed bool

	stream *Stream
	// watchers wait for a change in the endpoint's state, or in its stream.
	watchers waitList
}

// Connect returns the endpoint for the worker that has this address, which may be
// this one. It does not block: sends wait, in order, until a lane is up. It fails
// at once if no transport can reach the peer, and says why for each.
func (w *Worker) Connect(packed []byte) (*Endpoint, error) {
	remote, err := unpackAddress(packed)
	if err != nil {
		return nil, fmt.Errorf("ucp: connect: %w", err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil, fmt.Errorf("ucp: connect: the worker is %w", ErrClosed)
	}
	if w.banished[uct.Peer{Worker: remote.worker}] {
		return nil, fmt.Errorf("ucp: connect: %w: it was banished", ErrUnreachable)
	}
	if candidates, excluded := w.shortlist(remote, matchedRole); len(candidates) == 0 {
		return nil, fmt.Errorf("ucp: connect: %w", unreachable(excluded))
	}
	ep := w.endpointFor(uct.Peer{Worker: remote.worker})
	ep.learn(remote)
	// Connecting now lets a receive that names this endpoint hear of the peer's end.
	ep.laneFor(matchedRole)
	w.rouse()
	return ep, nil
}

func (w *Worker) endpointFor(peer uct.Peer) *Endpoint {
	ep := w.endpoints[peer]
	if ep == nil {
		ep = w.newEndpoint()
		ep.peer, w.endpoints[peer] = peer, ep
	}
	return ep
}

func (w *Worker) newEndpoint() *Endpoint {
	ep := &Endpoint{worker: w, lanes: make([]*lane, len(w.carriers))}
	ep.creditor.owner = ep
	return ep
}

// watch is wait for a condition that is followed by alert.
func (ep *Endpoint) watch(ctx context.Context, ready func() bool) error {
	return ep.worker.wait(ctx, &ep.watchers, ready, nil)
}

func (ep *Endpoint) alert() { ep.worker.wakeAll(&ep.watchers) }

func (ep *Endpoint) learn(remote address) {
	if ep.known {
		return
	}
	ep.known, ep.remote = true, remote
	ep.credit, ep.window = remote.window, ep.worker.room.firstWindow
	if ep.worker.drain.started {
		ep.announceDrain()
	}
}

// accept takes a connection that a peer made, if this worker expects it or has given out its address.
func (w *Worker) accept(c *carrier, peer uct.Peer, link uct.Endpoint) uct.Receiver {
	invited := w.endpoints[peer] != nil || peer.Link == 0 && w.published.Load()
	if w.closed || w.banished[peer] || !invited {
		return nil
	}
	ep := w.endpointFor(peer)
	if old := ep.lanes[c.index]; old != nil && (old.connected || old.failure == nil) {
		return nil
	}
	l := ep.newLane(c)
	l.link = link
	return l.receiver()
}

func (l *lane) onHello(payload []byte) error {
	ep := l.endpoint
	remote, err := unpackAddress(payload)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrReset, err)
	}
	if remote.worker != ep.peer.Worker {
		return violation("worker %#x sent the address of %#x", ep.peer.Worker, remote.worker)
	}
	ep.learn(remote)
	if ep.session != nil {
		ep.session.onHello(l)
	}
	return nil
}

// Peer returns the id of the worker at the other end. After a dial it is 0 until the server has accepted.
func (ep *Endpoint) Peer() uct.WorkerID {
	if ep.session != nil {
		ep.worker.mu.Lock()
		defer ep.worker.mu.Unlock()
	}
	return ep.peer.Worker
}

// Transport names the transport that carries the endpoint's messages, or is being
// connected to do so. It is empty if there is none.
func (ep *Endpoint) Transport() string {
	ep.worker.mu.Lock()
	defer ep.worker.mu.Unlock()
	if ep.state == ended {
		return ""
	}
	if c := ep.laneFor(matchedRole).carrier; c != nil {
		return c.name
	}
	return ""
}

// inbounds lists the messages whose payload has yet to come from this peer.
func (ep *Endpoint) inbounds() []*inbound {
	var pending []*inbound
	for _, m := range ep.offersIn {
		pending = append(pending, m)
	}
	for _, l := range ep.lanes {
		if l != nil && l.arriving.message != nil && !slices.Contains(pending, l.arriving.message) {
			pending = append(pending, l.arriving.message)
		}
	}
	return pending
}

// abandon fails what is under way on a channel, in both directions.
func (ep *Endpoint) abandon(ch *Channel, cause error) {
	// Ending one send may let the next ones leave, so each is looked at afresh.
	for _, out := range slices.Backward(ep.sends.snapshot(nil)) {
		if out.channel == ch && out.endpoint == ep {
			out.abandon(cause)
		}
	}
	for _, m := range ep.inbounds() {
		if m.channel == ch && m.receive != nil {
			m.abandon(cause)
		}
	}
}

// Ready waits until the endpoint is connected, and returns why if it never will be.
// Nobody needs to call it before sending. If ctx ends first, connecting goes on.
func (ep *Endpoint) Ready(ctx context.Context) error {
	w := ep.worker
	w.mu.Lock()
	defer w.mu.Unlock()
	if ep.state != ended {
		ep.laneFor(matchedRole) // one that has only received has chosen none
	}
	connected := func() bool {
		l := ep.routes[matchedRole].lane
		return l != nil && l.connected
	}
	err := ep.watch(ctx, func() bool { return connected() || ep.state == ended })
	if err == nil && !connected() {
		return fmt.Errorf("ucp: %w", ep.err)
	}
	return err
}
