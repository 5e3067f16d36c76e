package engine

import (
	"context"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
)

// A flushRound is a request to some peers, which each answers once it is done with all that came before.
type flushRound struct {
	unanswered int
	failure    error // the first
}

// A flushRequest is one endpoint's part in a round.
type flushRequest struct {
	round   *flushRound
	role    wireup.Role
	message wire.Flush
}

// Flush returns once all that was sent on the endpoint before it has reached the peer's worker.
func (ep *Endpoint) Flush(ctx context.Context) error {
	d := &ep.worker.driver
	d.Lock()
	defer d.Unlock()
	failure, err := flushUnlocking(ctx, d, []*Endpoint{ep})
	if err == nil && failure != nil {
		return fmt.Errorf("ucp: flush: %w", failure)
	}
	return err
}

// flushUnlocking returns the first endpoint's failure apart from the context's error.
func flushUnlocking(ctx context.Context, d *progress.Driver, endpoints []*Endpoint) (failure, err error) {
	last := make([]uint64, len(endpoints))
	for i, ep := range endpoints {
		last[i] = ep.lastSerial
	}
	round := &flushRound{}
	defer func() {
		for _, ep := range endpoints {
			ep.retractFlushes(round)
		}
	}()
	for i, ep := range endpoints {
		err := d.AwaitUnlocking(ctx, func() bool { return ep.sends.Empty() || ep.sends.First().serial > last[i] })
		if err != nil {
			return nil, err
		}
		if !ep.unflushed && len(ep.flushes) == 0 && ep.state != ended {
			continue
		}
		ep.unflushed = !ep.sends.Empty()
		ep.requestFlush(round, wireup.Messages, wire.Flush{})
		if ep.lanes.HasBulkLane() {
			ep.requestFlush(round, wireup.Bulk, wire.Flush{})
		}
	}
	err = d.AwaitUnlocking(ctx, func() bool { return round.unanswered == 0 })
	return round.failure, err
}

// A Receipt is a peer's word that the messages sent to it so far can be matched there.
// Unlike a flush, it does not wait for the payload of a rendezvous, and so never for a receive.
type Receipt struct {
	endpoint *Endpoint
	round    flushRound
}

// RequestReceipt does not block.
func (ep *Endpoint) RequestReceipt() *Receipt {
	r := &Receipt{endpoint: ep}
	ep.worker.driver.Lock()
	defer ep.worker.driver.Unlock()
	ep.requestFlush(&r.round, wireup.Messages, wire.Flush{})
	return r
}

// Wait fails as a receive from that peer on ch would.
func (r *Receipt) Wait(ctx context.Context, ch *Channel) error {
	if err := ch.Await(ctx, r.endpoint, 0, func() bool { return r.round.unanswered == 0 }); err != nil {
		return err
	}
	return r.round.failure
}

// requestFlush gives the message its token.
func (ep *Endpoint) requestFlush(round *flushRound, on wireup.Role, m wire.Flush) {
	if ep.state == ended {
		round.fail(ep.err)
		return
	}
	ep.lastSerial++
	m.Token = ep.lastSerial
	ep.flushes.put(m.Token, flushRequest{round, on, m})
	round.unanswered++
	ep.lanes.Post(on, m.Encode(wire.FlushID))
}

// retractFlushes forgets the requests of a round that nobody waits for any more,
// or a stopped peer would let them pile up.
func (ep *Endpoint) retractFlushes(round *flushRound) {
	if round.unanswered == 0 {
		return
	}
	for token, request := range ep.flushes {
		if request.round == round {
			delete(ep.flushes, token)
			ep.unflushed = true
			ep.lanes.Retract(request.role, request.message.Encode(wire.FlushID))
		}
	}
}

func (r *flushRound) fail(cause error) {
	if r.failure == nil {
		r.failure = cause
	}
}

// onFlush answers at once, or once the peer's active messages on a channel have been handled.
func (ep *Endpoint) onFlush(m wire.Flush) {
	flush := &activeFlush{endpoint: ep, token: m.Token, unhandled: 1}
	if ch := ep.worker.channels.find(m.Context); m.Handled && ch != nil {
		ch.active.attach(flush)
	}
	flush.countDown()
}

func (ep *Endpoint) onFlushed(token uint64) {
	if request, pending := ep.flushes[token]; pending {
		delete(ep.flushes, token)
		request.round.unanswered--
		ep.worker.driver.Broadcast()
		ep.advanceClose()
	}
}

func (ep *Endpoint) failFlushes(cause error) {
	for token, request := range ep.flushes {
		request.round.fail(cause)
		ep.onFlushed(token)
	}
}
