package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/transport/uct"
)

type endpointState uint8

const (
	open endpointState = iota
	closing
	ended
)

// In a graceful close each side takes no new sends, finishes those it has, and says
// goodbye. A side that has said it and heard it closes its lanes.
type closeState struct {
	saidGoodbye, heardGoodbye bool
	scheduled                 bool
	// lastFlush is that of the bulk lane.
	lastFlush *flushRound
	// grace delays the end of an endpoint whose connection broke.
	grace progress.Timer
}

// Close delivers all that was sent, both ways, and then ends the endpoint. If ctx ends first, the close is forced.
func (ep *Endpoint) Close(ctx context.Context) error {
	ep.worker.driver.Lock()
	defer ep.worker.driver.Unlock()
	ep.CloseLocked()
	if err := ep.awaitEndUnlocking(ctx); err != nil {
		ep.EndLocked(ErrClosed)
		return err
	}
	if said, heard := ep.GoodbyesLocked(); !said || !heard {
		return ep.err
	}
	return nil
}

// CloseLocked begins a graceful close, and does not wait for it.
func (ep *Endpoint) CloseLocked() {
	ep.release()
	ep.beginClose(ErrClosed)
}

// GoodbyesLocked says how far a graceful close has got.
func (ep *Endpoint) GoodbyesLocked() (said, heard bool) {
	return ep.closing.saidGoodbye, ep.closing.heardGoodbye
}

// Ended reports that nothing more will be sent or received. It takes no lock.
func (ep *Endpoint) Ended() bool { return ep.over.Load() }

// ErrLocked returns what a new send would fail with. Once the endpoint has ended, that needs no lock.
func (ep *Endpoint) ErrLocked() error { return ep.err }

// Abort ends the endpoint by force, once it has taken in what has arrived already. A nil cause is [ErrClosed].
func (ep *Endpoint) Abort(cause error) {
	const maxPolls = 1024 // a peer that is alive may never stop
	d := &ep.worker.driver
	d.Lock()
	defer d.Unlock()
	d.WakeBackground()
	ep.release()
	for i := 0; i < maxPolls && ep.state != ended && d.Progress() > 0; i++ { //nolint:revive // the condition is the work
	}
	if cause == nil {
		cause = ErrClosed
	}
	ep.EndLocked(cause)
}

// FenceOff is Abort for good: the peer's worker can never connect to this one by address again.
func (ep *Endpoint) FenceOff(cause error) {
	w := ep.worker
	w.driver.Lock()
	byAddress := uct.Peer{Worker: ep.lanes.Peer.Worker}
	w.fencedOff[byAddress] = true
	current := w.endpoints[byAddress]
	w.driver.Unlock()
	ep.Abort(cause)
	if current != nil { // the peer may have connected again already
		current.Abort(cause)
	}
}

func (ep *Endpoint) awaitEndUnlocking(ctx context.Context) error {
	return ep.WatchUnlocking(ctx, func() bool { return ep.state == ended })
}

func (ep *Endpoint) beginClose(cause error) {
	switch {
	case ep.state != open:
		return
	case ep.closing.grace.Running() || !ep.lanes.Known && ep.session == nil:
		ep.EndLocked(ErrReset)
		return
	}
	ep.state, ep.err = closing, cause
	ep.lanes.BeginClose()
	ep.WakeLocked()
	// A rendezvous that has not matched could keep the endpoint open for ever.
	for _, m := range ep.inbounds() {
		switch {
		case m.endpoint != ep || m.stage != withSender || m.holder == heldByReceive:
		case m.awaits == wire.Match:
			m.discard()
		default:
			m.fetch()
		}
	}
	ep.advanceClose()
}

func (ep *Endpoint) onGoodbye() {
	ep.closing.heardGoodbye = true
	ep.WakeLocked()
	ep.beginClose(ErrPeerClosed)
	ep.advanceClose()
}

// advanceClose must follow all that a close may be waiting for.
func (ep *Endpoint) advanceClose() {
	if ep.state == closing && !ep.closing.scheduled {
		ep.closing.scheduled = true
		ep.worker.driver.Defer(ep.stepClose)
	}
}

func (ep *Endpoint) stepClose() {
	c := &ep.closing
	if c.scheduled = false; ep.state != closing {
		return
	}
	if c.heardGoodbye && !ep.lanes.Any((*lane.Lane).IsLive) {
		ep.EndLocked(ep.err)
		return
	}
	if !ep.sends.Empty() || len(ep.inbounds()) > 0 {
		return
	}
	if !c.saidGoodbye {
		// A goodbye could overtake what the peer has yet to read of the bulk lane.
		if c.lastFlush == nil && ep.lanes.HasBulkLane() {
			c.lastFlush = &flushRound{}
			ep.requestFlush(c.lastFlush, wireup.Bulk, wire.Flush{})
		}
		if c.lastFlush != nil && c.lastFlush.unanswered > 0 {
			return
		}
		c.saidGoodbye = true
		ep.post(wire.Packet{ID: wire.GoodbyeID})
	}
	if c.heardGoodbye && !ep.lanes.Any((*lane.Lane).HasOutput) {
		ep.EndLocked(ep.err)
	}
}

// expectsLoss reports whether the end of a lane may be the peer's graceful close.
func (ep *Endpoint) expectsLoss(l *lane.Lane, cause error) bool {
	switch c := &ep.closing; {
	case c.saidGoodbye && c.heardGoodbye && (l.HasConnected() || l != ep.lanes.Current(wireup.Messages)):
		ep.advanceClose()
	case c.saidGoodbye && l.HasConnected() && ep.lanes.Any((*lane.Lane).IsUp): // its goodbye may still be on another
		c.grace.Start(&ep.worker.driver, ep.worker.config.ConnectTimeout, func() { ep.EndLocked(cause) })
	default:
		return false
	}
	return true
}

// endAfterGrace ends an endpoint whose connection broke, after the time that the worker allows.
func (ep *Endpoint) endAfterGrace(cause error) {
	if w := ep.worker; w.config.FailureGrace == 0 || ep.state != open {
		ep.EndLocked(cause)
	} else {
		ep.closing.grace.Start(&w.driver, w.config.FailureGrace, func() { ep.EndLocked(cause) })
	}
}

// EndLocked fails all that depends on the endpoint. Messages that are whole stay to be received, as far as they leave no gap.
func (ep *Endpoint) EndLocked(cause error) {
	if ep.state == ended {
		return
	}
	w := ep.worker
	if ep.extension != nil {
		cause = ep.extension.Explain(cause)
	}
	ep.state, ep.err = ended, cause
	ep.over.Store(true)
	ep.closing.grace.Stop()
	if w.endpoints[ep.lanes.Peer] == ep { // a dial is not there until it is answered
		delete(w.endpoints, ep.lanes.Peer)
	}
	ep.closeWindow()

	inbounds := ep.inbounds()
	for _, m := range inbounds {
		m.undefer()
	}
	ep.lanes.Close(cause)
	for _, r := range ep.receivers {
		if r != nil {
			r.arriving = arrival{}
		}
	}
	for !ep.sends.Empty() {
		ep.sends.First().end(cause)
	}
	ep.loseUnfinished(inbounds, cause)
	w.heap.DropPeer(uint64(ep.lanes.Peer.Worker))
	ep.failFlushes(cause)
	ep.fallSilent(cause, Metered, Unmetered, Control)
	if ep.extension != nil {
		ep.extension.OnEnd()
	}
	if s := ep.session; s != nil {
		if delete(w.sources.endpoints, s.source); s.released {
			ep.dropRemains()
		}
	}
	ep.WakeLocked()
	if !errors.Is(cause, ErrClosed) {
		ep.notifyEnd(cause)
	}
}

// loseUnfinished drops those of an ended endpoint's messages that are not whole. An unexpected one
// that a whole one follows stays to fail its receive, which would otherwise get that later message.
func (ep *Endpoint) loseUnfinished(inbounds []*inbound, cause error) {
	searched := map[*Channel]bool{}
	for _, m := range inbounds {
		if m.endpoint == ep && m.holder == heldAsUnexpected && !searched[m.channel] {
			searched[m.channel] = true
			ep.keepPlaces(m.channel)
		}
		if m.endpoint == ep && m.stage != whole && m.stage != lost {
			m.dropFollowers(cause)
			m.lose(cause)
		}
	}
}

func (ep *Endpoint) keepPlaces(ch *Channel) {
	followed := false
	for _, m := range slices.Backward(slices.Collect(ch.unexpected.All)) {
		switch {
		case m.endpoint != ep:
		case m.stage == whole:
			followed = true
		case followed:
			m.keepPlace()
		}
	}
}

func (ep *Endpoint) notifyEnd(cause error) {
	if w := ep.worker; w.config.OnPeerEnd != nil {
		w.notifier.Post(&w.driver, func() { w.config.OnPeerEnd(ep, cause) })
	}
}

// fallSilent fails the receives that name this endpoint on channels of these classes, now and from now on.
func (ep *Endpoint) fallSilent(cause error, classes ...Class) {
	for _, class := range classes {
		ep.silence[class] = cause
	}
	for _, ch := range ep.worker.channels.byContext {
		if ep.silence[ch.config.Class] != nil && !ch.posted.Empty() {
			ch.failWaiting(cause, func(op *operation) bool { return op.endpoint == ep && !op.outlasts(cause) })
		}
	}
	ep.worker.driver.Broadcast()
}
