package engine

import (
	"context"
	"fmt"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A flushRound is a question to some peers, which each answers once it is done with all that came before.
type flushRound struct {
	unanswered int
	failure    error // the first
}

// Flush returns once all that was sent on the endpoint before it has reached the
// peer's worker. That includes long messages, which wait for their receives.
func (ep *Endpoint) Flush(ctx context.Context) error {
	w := ep.worker
	w.mu.Lock()
	defer w.mu.Unlock()
	failure, err := w.flush(ctx, []*Endpoint{ep})
	if err == nil && failure != nil {
		return fmt.Errorf("ucp: flush: %w", failure)
	}
	return err
}

// flush returns the first endpoint's failure apart from the context's error.
func (w *Worker) flush(ctx context.Context, endpoints []*Endpoint) (failure, err error) {
	last := make([]uint64, len(endpoints))
	for i, ep := range endpoints {
		last[i] = ep.lastSerial
	}
	round := &flushRound{}
	defer func() {
		for _, ep := range endpoints {
			ep.retract(round)
		}
	}()
	for i, ep := range endpoints {
		err := w.await(ctx, func() bool { return ep.sends.empty() || ep.sends.first().serial > last[i] })
		if err != nil {
			return nil, err
		}
		if !ep.unflushed && len(ep.flushes) == 0 && ep.state != ended {
			continue
		}
		ep.unflushed = !ep.sends.empty()
		ep.ask(round, matchedRole, uct.Header{})
		if ep.hasBulkLane() {
			ep.ask(round, bulkRole, uct.Header{})
		}
	}
	err = w.await(ctx, func() bool { return round.unanswered == 0 })
	return round.failure, err
}

// hasBulkLane reports whether payloads have taken a lane of their own.
func (ep *Endpoint) hasBulkLane() bool {
	bulk := ep.routes[bulkRole].lane
	return bulk != nil && bulk != ep.routes[matchedRole].lane
}

// ask sends a flush question, with a token of its own in h.A.
func (ep *Endpoint) ask(round *flushRound, on role, h uct.Header) {
	if ep.state == ended {
		round.fail(ep.err)
		return
	}
	if ep.flushes == nil {
		ep.flushes = map[uint64]*flushRound{}
	}
	ep.lastSerial++
	h.A = ep.lastSerial
	ep.flushes[h.A] = round
	round.unanswered++
	ep.laneFor(on).enqueue(ep.newOutbound(msgFlush, h, nil))
}

// retract forgets the questions of a round that nobody waits for any more, or a stopped peer would collect them.
func (ep *Endpoint) retract(round *flushRound) {
	if round.unanswered == 0 {
		return
	}
	for token, asker := range ep.flushes {
		if asker != round {
			continue
		}
		delete(ep.flushes, token)
		ep.unflushed = true
		for _, route := range ep.routes {
			route.lane.dropFlush(token)
		}
	}
}

func (l *lane) dropFlush(token uint64) {
	if l == nil {
		return
	}
	if out := l.queue.findLast(func(out *outbound) bool { return out.id == msgFlush && out.header.A == token }); out != nil {
		out.end(nil)
	}
}

func (r *flushRound) fail(cause error) {
	if r.failure == nil {
		r.failure = cause
	}
}

// onFlush answers at once, or with handled set once the peer's active messages on the channel have been.
func (ep *Endpoint) onFlush(token uint64, handled bool, context uint64) {
	flush := &activeFlush{endpoint: ep, token: token, unhandled: 1}
	if ch := ep.worker.channels.find(context); handled && ch != nil {
		ch.active.attach(flush)
	}
	flush.countDown()
}

func (ep *Endpoint) onFlushed(token uint64) {
	if round := ep.flushes[token]; round != nil {
		delete(ep.flushes, token)
		round.unanswered--
		ep.worker.announce()
		ep.advanceClose()
	}
}

func (ep *Endpoint) failFlushes(cause error) {
	for token, round := range ep.flushes {
		round.fail(cause)
		ep.onFlushed(token)
	}
}
