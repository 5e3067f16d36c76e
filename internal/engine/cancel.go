package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// The peer may have matched a message that was offered, so a send that is cancelled after
// that goes on from a copy. A stopped peer would let such copies pile up. So a send that
// can be cancelled reserves its copy first. If the reserve is spent, it makes its offer
// only once the peer has answered a probe, and it is cancelled by asking the peer.
const (
	maxCancelledCopies = 32 << 20
	// withdrawalTime is how long a peer has to answer, after which the payload is copied all the same.
	withdrawalTime = 100 * time.Millisecond
)

// reserveCopy returns what it has reserved for a blocking send. It may let go of the lock.
func (op *operation) reserveCopy(ctx context.Context, synchronous bool) (reserved int, err error) {
	w, ch, ep := op.worker, op.channel, op.endpoint
	size := cost(len(op.buffer))
	switch {
	case ctx.Done() == nil || ch.err != nil || ep.err != nil:
		return 0, nil
	case w.cancelledCopies+size <= maxCancelledCopies:
		return size, nil
	case !synchronous && len(op.buffer) <= minEager && (size <= ep.credit || ch.config.Class != Metered):
		return 0, nil // it needs no offer
	}
	probe := &flushRound{}
	ep.ask(probe, matchedRole, uct.Header{})
	defer ep.retract(probe)
	return 0, w.wait(ctx, &w.driver.events, func() bool { return probe.unanswered == 0 || ch.err != nil }, op)
}

// reserve sets what the message counts for among the worker's cancelled copies.
func (out *outbound) reserve(size int) {
	out.endpoint.worker.cancelledCopies += size - out.reserved
	out.reserved = size
}

func (out *outbound) untouched() bool { return out.stage == unsent && out.sent == 0 }

// cancel finishes a blocking send whose context has ended. It may let go of the lock.
func (out *outbound) cancel(cause error) {
	op := out.send
	if out.stage == awaitingAnswer {
		out.endpoint.post(msgWithdraw, uct.Header{A: out.serial}, nil)
	}
	if out.stage != unsent && out.reserved == 0 {
		ctx, stop := context.WithTimeout(context.Background(), withdrawalTime)
		defer stop()
		_ = op.wait(ctx)
	}
	switch {
	case !op.finished:
		out.detach(cause)
	case errors.Is(op.err, ErrRefused):
		op.err = op.failure(cause)
	}
}

// detach lets the user go. A message that has begun to leave goes on from a copy.
func (out *outbound) detach(cause error) {
	if out.untouched() {
		out.end(cause)
		return
	}
	out.payload = slices.Clone(out.payload)
	out.reserve(cost(len(out.payload)))
	out.release(cause)
}

// abandon ends a send on a revoked channel, where the peer is owed no payload.
func (out *outbound) abandon(cause error) {
	ep, serial := out.endpoint, out.serial
	if out.stage == unsent {
		out.detach(cause)
		return
	}
	if out.sent > 0 {
		// The transport's framing needs the rest of this segment.
		out.payload = out.segment()
		out.detach(cause)
	} else {
		out.end(cause)
	}
	ep.post(msgWithdraw, uct.Header{A: serial, B: flag(true)}, nil)
}
