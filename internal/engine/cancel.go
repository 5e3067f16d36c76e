package engine

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine/flow"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
)

// The peer may have matched a message whose ready-to-send has left, so a send that
// is cancelled after that goes on from a copy. A stopped peer would let such copies pile up.
// So a send that can be cancelled reserves its copy first. If the reserve is spent, it starts
// only once the peer has answered a flush, and it is cancelled by asking the peer.
const (
	maxCancelledCopies = 32 << 20
	// withdrawalTime is how long a peer has to answer, after which the payload is copied all the same.
	withdrawalTime = 100 * time.Millisecond
)

// reserveCopyUnlocking returns what it has reserved for a blocking send.
func (op *operation) reserveCopyUnlocking(ctx context.Context, mode sendMode) (reserved int, err error) {
	w, ch, ep := op.worker, op.channel, op.endpoint
	length := op.length()
	size := flow.Cost(length)
	switch {
	case ctx.Done() == nil || ch.err != nil || ep.err != nil:
		return 0, nil
	case w.cancelledCopies+size <= maxCancelledCopies:
		return size, nil
	case !mode.synchronous && length <= lane.MinEager && (size <= ep.credit.Available() || ch.config.Class != Metered):
		return 0, nil // it will be eager
	}
	round := &flushRound{}
	ep.requestFlush(round, wireup.Messages, wire.Flush{})
	defer ep.retractFlushes(round)
	return 0, w.driver.WaitUnlocking(ctx, &w.driver.Events, func() bool { return round.unanswered == 0 || ch.err != nil }, op)
}

// reserve sets what the message counts for among the worker's cancelled copies.
func (out *outbound) reserve(size int) {
	out.endpoint.worker.cancelledCopies += size - out.reserved
	out.reserved = size
}

func (out *outbound) untouched() bool { return out.stage == unsent && !out.queued.Begun() }

// cancelUnlocking finishes a blocking send whose context has ended.
func (out *outbound) cancelUnlocking(cause error) {
	op := out.send
	if out.stage == awaitingClearToSend {
		out.endpoint.post(wire.Cancel{Serial: out.serial}.Encode(wire.WithdrawID))
	}
	if out.stage != unsent && out.reserved == 0 {
		ctx, stop := context.WithTimeout(context.Background(), withdrawalTime)
		defer stop()
		_ = op.waitUnlocking(ctx)
	}
	switch {
	case op.state != done:
		out.detach(cause)
	case errors.Is(op.err, ErrRefused):
		op.err = op.failure(cause)
	}
}

// Withdraw tries to take back a send that has not matched. If it succeeds, the request
// fails with [context.Canceled] or [ErrRefused]. Unless the peer is slow to answer, it has done so on return.
func (r *Request) Withdraw() {
	if r.finished() || r.isHeldBack() {
		return
	}
	d := &r.op.worker.driver
	d.Lock()
	defer d.Unlock()
	if r.finished() || r.op.direction != Sending {
		return
	}
	for out := range r.op.endpoint.sends.All {
		switch {
		case out.send != r.op:
			continue
		case out.untouched():
			out.end(context.Canceled)
		case out.stage == awaitingClearToSend:
			out.endpoint.post(wire.Cancel{Serial: out.serial}.Encode(wire.WithdrawID))
			out.endpoint.awaitVerdictUnlocking(r)
		}
		return
	}
}

// awaitVerdictUnlocking follows a withdrawal. A peer that keeps the message says nothing, so a flush shows that it has decided.
func (ep *Endpoint) awaitVerdictUnlocking(r *Request) {
	ctx, stop := context.WithTimeout(context.Background(), withdrawalTime)
	defer stop()
	round := &flushRound{}
	ep.requestFlush(round, wireup.Messages, wire.Flush{})
	defer ep.retractFlushes(round)
	_ = ep.worker.driver.AwaitUnlocking(ctx, func() bool { return round.unanswered == 0 || r.finished() })
}

// detach lets the user go. A message that has begun to leave goes on from a copy.
func (out *outbound) detach(cause error) {
	if out.untouched() {
		out.end(cause)
		return
	}
	out.copyPayload()
	out.reserve(flow.Cost(out.size()))
	out.release(cause)
}

// copyPayload makes the message independent of the user's memory. Sends of the same bytes share one copy.
func (out *outbound) copyPayload() {
	deregister(&out.registration)
	out.closeGrant()
	if out.packed != nil || out.toPack.Len() > 0 {
		rest := make([]byte, out.toPack.Len())
		out.toPack.Pack(rest)
		out.toPack = datatype.Contiguous(rest)
	} else if len(out.payload) > 0 {
		p, source := &out.endpoint.worker.pools, &out.payload[0]
		if other := p.copies[source]; other != nil && bytes.Equal(other.payload, out.payload) {
			out.payload = other.payload
			return
		}
		if out.forgetCopy(); p.copies == nil {
			p.copies = map[*byte]*outbound{}
		}
		out.payload, out.copiedFrom, p.copies[source] = slices.Clone(out.payload), source, out
	}
}

func (out *outbound) forgetCopy() {
	if copies := out.endpoint.worker.pools.copies; out.copiedFrom != nil && copies[out.copiedFrom] == out {
		delete(copies, out.copiedFrom)
	}
}

// abandon ends a send on a revoked channel, where the peer is owed no payload.
func (out *outbound) abandon(cause error) {
	ep, serial := out.endpoint, out.serial
	if out.stage == unsent {
		out.detach(cause)
		return
	}
	if out.queued.Begun() {
		// The transport's framing needs the rest of this segment.
		out.limit(out.restOfSegment())
		out.detach(cause)
	} else {
		out.end(cause)
	}
	ep.post(wire.Cancel{Serial: serial, Revoked: true}.Encode(wire.WithdrawID))
}

// CopySendsFrom has the channel's sends that are still reading this memory go on from a copy.
func (ch *Channel) CopySendsFrom(memory []byte) {
	ch.worker.driver.Lock()
	defer ch.worker.driver.Unlock()
	for _, ep := range ch.worker.endpoints {
		for out := range ep.sends.All {
			if _, overlap := elem.Offset(memory, out.payload); overlap && out.channel == ch {
				out.copyPayload()
			}
		}
	}
}
