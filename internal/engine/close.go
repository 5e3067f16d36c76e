package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// In a graceful close each side takes no new sends, finishes those it has, and says
// goodbye. A side that has said it and heard it closes its lanes.
type endpointState uint8

const (
	open endpointState = iota
	closing
	ended
)

// Close delivers all that was sent, both ways, and then ends the endpoint. A message
// that waits for a receive which is not posted is refused. If ctx ends first, the close is forced.
//
// An endpoint from a dial or a listener must be closed or aborted even if its peer
// ended it. That drops its messages that were not received and have no handler.
func (ep *Endpoint) Close(ctx context.Context) error {
	ep.worker.mu.Lock()
	defer ep.worker.mu.Unlock()
	ep.release()
	ep.beginClose(ErrClosed)
	if err := ep.awaitEnd(ctx); err != nil {
		ep.end(ErrClosed)
		return err
	}
	if !ep.saidGoodbye || !ep.heardGoodbye {
		return ep.err
	}
	return nil
}

// Abort ends the endpoint by force, once it has taken in what has arrived already.
// Pending and later operations fail with cause, or [ErrClosed] if it is nil, and
// the peer sees a reset.
func (ep *Endpoint) Abort(cause error) {
	if cause == nil {
		cause = ErrClosed
	}
	const maxPolls = 1024 // a peer that is alive may never stop
	w := ep.worker
	w.mu.Lock()
	defer w.mu.Unlock()
	w.rouse()
	ep.release()
	for i := 0; i < maxPolls && ep.state != ended && w.progress() > 0; i++ { //nolint:revive // the condition is the work
	}
	ep.end(cause)
}

// Absent returns an endpoint for a peer that never gave an address. Every operation on it fails with cause.
func (w *Worker) Absent(cause error) *Endpoint {
	w.mu.Lock()
	ep := w.endpointFor(uct.Peer{Worker: uct.WorkerID(randomID())})
	w.mu.Unlock()
	ep.Abort(cause)
	return ep
}

// FenceOff is Abort for good: the peer's worker can never connect to this one by address again.
func (ep *Endpoint) FenceOff(cause error) {
	w := ep.worker
	w.mu.Lock()
	byAddress := uct.Peer{Worker: ep.peer.Worker}
	w.banished[byAddress] = true
	current := w.endpoints[byAddress]
	w.mu.Unlock()
	ep.Abort(cause)
	if current != nil { // the peer may have connected again already
		current.Abort(cause)
	}
}

func (ep *Endpoint) awaitEnd(ctx context.Context) error {
	return ep.watch(ctx, func() bool { return ep.state == ended })
}

func (ep *Endpoint) beginClose(cause error) {
	switch {
	case ep.state != open:
		return
	case ep.grace.pending != nil || !ep.known && ep.session == nil:
		ep.end(ErrReset)
		return
	}
	ep.state, ep.err = closing, cause
	ep.worker.watchLanes()
	ep.alert()
	for _, m := range ep.inbounds() {
		if m.endpoint == ep && m.stage == offered && m.receive == nil {
			ep.settleOffer(m)
		}
	}
	ep.advanceClose()
}

// settleOffer ends an unmatched offer, which could keep a closing endpoint open for ever.
func (ep *Endpoint) settleOffer(m *inbound) {
	if m.reason == needsReceive {
		m.discard()
	} else {
		m.fetch()
	}
}

func (ep *Endpoint) onGoodbye() {
	ep.heardGoodbye = true
	ep.alert()
	ep.beginClose(ErrPeerClosed)
	ep.advanceClose()
}

// advanceClose must follow all that a close may be waiting for.
func (ep *Endpoint) advanceClose() {
	if ep.state == closing && !ep.closeScheduled {
		ep.closeScheduled = true
		ep.worker.addChore(ep.stepClose)
	}
}

func (ep *Endpoint) stepClose() {
	ep.closeScheduled = false
	if ep.state != closing {
		return
	}
	if ep.heardGoodbye && !slices.ContainsFunc(ep.lanes, (*lane).isLive) {
		ep.end(ep.err)
		return
	}
	if !ep.sends.empty() || len(ep.inbounds()) > 0 {
		return
	}
	if !ep.saidGoodbye {
		if !ep.bulkConfirmed() {
			return
		}
		ep.saidGoodbye = true
		ep.post(msgGoodbye, uct.Header{}, nil)
	}
	if ep.heardGoodbye && !slices.ContainsFunc(ep.lanes, (*lane).hasOutput) {
		ep.end(ep.err)
	}
}

// bulkConfirmed asks, once, whether the peer has read the bulk lane, which a goodbye could overtake.
func (ep *Endpoint) bulkConfirmed() bool {
	if ep.lastFlush == nil && ep.hasBulkLane() {
		ep.lastFlush = &flushRound{}
		ep.ask(ep.lastFlush, bulkRole, uct.Header{})
	}
	return ep.lastFlush == nil || ep.lastFlush.unanswered == 0
}

func (l *lane) isUp() bool { return l.isLive() && l.connected }

func (l *lane) isLive() bool { return l != nil && l.failure == nil }

func (l *lane) hasOutput() bool { return l.isLive() && (l.backlogged || l.next() != nil) }

// suspect ends an endpoint whose connection broke, after the grace that the worker allows, or leaves that to its supervisor.
func (ep *Endpoint) suspect(cause error) {
	switch w := ep.worker; {
	case ep.isSupervised():
		ep.holdBroken(cause)
	case w.config.FailureGrace == 0 || ep.state != open:
		ep.end(cause)
	default:
		ep.grace.start(w, w.config.FailureGrace, func() { ep.end(cause) })
	}
}

// end fails all that depends on the endpoint. Messages that are whole stay to be received.
func (ep *Endpoint) end(cause error) {
	if ep.state == ended {
		return
	}
	w := ep.worker
	if ep.session != nil {
		cause = ep.session.explain(cause)
	}
	ep.state, ep.err = ended, cause
	ep.over.Store(true)
	ep.grace.stop()
	ep.outage.timer.stop()
	delete(w.endpoints, ep.peer)
	ep.closeWindow()

	inbounds := ep.inbounds()
	for _, m := range inbounds {
		m.undefer()
	}
	for _, l := range ep.lanes {
		if l != nil {
			l.close(cause)
			l.arriving = arrival{}
		}
	}
	for out := ep.sends.first(); out != nil; out = ep.sends.first() {
		out.end(cause)
	}
	for _, m := range inbounds {
		if m.endpoint == ep && m.stage != whole {
			m.lose(cause)
		}
	}
	ep.failFlushes(cause)
	ep.fallSilent(cause, Metered, Unmetered, Control)
	if ep.session != nil {
		ep.session.onEnd()
	}
	if ep.stream != nil {
		ep.stream.stopTimers()
	}
	ep.alert()
	if !errors.Is(cause, ErrClosed) {
		w.notify(ep, cause)
	}
}

// fallSilent fails the receives that name this endpoint on channels of these classes, now and from now on.
func (ep *Endpoint) fallSilent(cause error, classes ...Class) {
	for _, class := range classes {
		ep.silence[class] = cause
	}
	for _, ch := range ep.worker.channels.byContext {
		if ep.silence[ch.config.Class] != nil && (!ch.posted.empty() || !ch.probes.empty()) {
			ch.failWaiting(cause, func(op *operation) bool { return op.endpoint == ep })
		}
	}
	ep.worker.announce()
}
