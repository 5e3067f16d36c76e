package engine

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/race"
)

// Recv receives into buffer the oldest message that matches want. If from is not
// nil, the receive fails once nothing more can come from that endpoint.
//
// If ctx ends before a match, nothing is consumed. After a match it runs to its end.
func (ch *Channel) Recv(ctx context.Context, from *Endpoint, want Envelope, buffer []byte) (Status, error) {
	ch.worker.mu.Lock()
	op := ch.worker.pools.operation().set(ch, Receiving, from, want, buffer)
	op.run(ctx)
	status, err := op.result()
	ch.worker.mu.Unlock()
	return status, err
}

// Irecv is Recv that does not block.
func (ch *Channel) Irecv(from *Endpoint, want Envelope, buffer []byte) *Request {
	w := ch.worker
	var claim race.Claim
	if race.Enabled && ch.config.Class == Metered {
		buffer = claim.Write(buffer)
		claim.Begin(&w.pools.claims)
	}
	w.mu.Lock()
	op := w.pools.operation().set(ch, Receiving, from, want, buffer)
	r := w.newRequest(op, claim)
	if len(buffer) > minEager { // its sender will wait for an answer
		w.hurryBackground()
	}
	if from != nil && from.silence[ch.config.Class] == nil && ch.err == nil && ch.unexpected.inOrder.empty() {
		op.pattern = keyOf(want.Source, want.Tag)
		ch.posted.add(op) // all that start would do
	} else {
		op.start()
	}
	w.mu.Unlock()
	return r
}

// RecvAlloc is Recv into the buffer that allocate returns for the matched message.
// It is given the message's envelope and its size in bytes, and is not called for
// a message of the wrong type. The count in want is ignored.
func (ch *Channel) RecvAlloc(ctx context.Context, from *Endpoint, want Envelope, allocate func(got Envelope, size int) []byte) (Status, error) {
	w := ch.worker
	w.mu.Lock()
	op := ch.newOperation(Receiving, from, want, nil)
	op.kind = claiming
	op.run(ctx)
	if m := op.message; m != nil {
		op.finished, op.message = false, nil
		if got, size := m.envelope(), m.size; op.accepts(got) {
			w.mu.Unlock()
			buffer := allocate(got, size)
			w.mu.Lock()
			op.buffer, op.asked.Count = buffer, got.Count
		}
		if !op.finished { // the sender may have failed meanwhile
			op.kind = copying
			m.deliverTo(op)
			_ = op.wait(context.Background())
		}
	}
	status, err := op.result()
	w.mu.Unlock()
	return status, err
}

// Probe waits for a message that matches want, and leaves it in place. The count is the sender's.
func (ch *Channel) Probe(ctx context.Context, from *Endpoint, want Envelope) (Status, error) {
	ch.worker.mu.Lock()
	defer ch.worker.mu.Unlock()
	op := ch.newOperation(Receiving, from, want, nil)
	op.kind = probing
	op.run(ctx)
	return op.result()
}

// Iprobe is Probe that does not block.
func (ch *Channel) Iprobe(from *Endpoint, want Envelope) (status Status, found bool, err error) {
	w := ch.worker
	w.mu.Lock()
	defer w.mu.Unlock()
	op := ch.newOperation(Receiving, from, want, nil)
	op.kind = probing
	op.start()
	if !op.finished {
		w.poll()
	}
	if !op.finished {
		ch.probes.remove(&op.posted)
		ch.posted.withdrawn++
		w.driver.tries.notePoll(op)
	}
	found = op.finished && op.err == nil
	status, err = op.result()
	return status, found, err
}

// run starts a receive and waits for its end.
func (op *operation) run(ctx context.Context) {
	if err := ctx.Err(); err != nil {
		op.fail(err)
		return
	}
	op.start()
	if op.finished {
		return
	}
	if err := op.wait(ctx); err != nil && !op.unpost(err) {
		_ = op.wait(context.Background())
	}
}

// start matches a receive with a message that has come, or else posts it.
func (op *operation) start() {
	ch := op.channel
	if ch.err != nil {
		op.fail(ch.err)
		return
	}
	op.pattern = keyOf(op.asked.Source, op.asked.Tag)
	if !ch.unexpected.inOrder.empty() && op.matchUnexpected() {
		return
	}
	var hopeless error
	if op.endpoint != nil {
		hopeless = op.endpoint.silence[ch.config.Class]
	} else if op.asked.Source == AnySource {
		hopeless = ch.wildcards.strike(op)
	}
	switch {
	case hopeless != nil:
		op.fail(hopeless)
	case op.kind == probing:
		ch.posted.serial++
		op.serial = ch.posted.serial
		ch.probes.push(&op.posted)
	default:
		ch.posted.add(op)
	}
}

func (op *operation) matchUnexpected() bool {
	unexpected := &op.channel.unexpected
	switch m := unexpected.first(op.pattern); {
	case m == nil:
		return false
	case op.kind == probing:
		m.showTo(op)
	default:
		op.channel.posted.serial++
		unexpected.remove(m)
		m.matchTo(op)
	}
	return true
}

// unpost fails a receive or probe that has not matched, and reports whether op was one.
func (op *operation) unpost(cause error) bool {
	if !op.posted.listed() {
		return false
	}
	ch := op.channel
	if op.kind == probing {
		ch.probes.remove(&op.posted)
	} else {
		ch.posted.remove(op)
	}
	ch.posted.withdrawn++
	op.fail(cause)
	ch.retire()
	return true
}

func (op *operation) accepts(got Envelope) bool {
	return op.asked.Type == got.Type || op.asked.Type == AnyType
}

// fits sets the status of a receive that can take a message of size bytes whole. Otherwise misfit must follow.
func (op *operation) fits(got Envelope, size int) bool {
	count := got.Count
	if op.asked.Type == AnyType {
		count = size
	} else if op.asked.Type != got.Type || uint(count) > uint(op.asked.Count) {
		return false
	}
	op.status = Status{got.Source, got.Tag, count}
	return size <= len(op.buffer)
}

// misfit fails a receive for a message that does not fit, and returns how many of its bytes it wants.
func (op *operation) misfit(got Envelope, size int) int {
	failure := op.failure(ErrTruncated)
	failure.Got, failure.Size = got, size
	op.err, op.status = failure, Status{Source: got.Source, Tag: got.Tag, Count: op.asked.Count}
	switch {
	case !op.accepts(got):
		failure.Err, op.status.Count = ErrType, 0
		return 0
	case op.asked.Type == AnyType:
		op.status.Count = len(op.buffer)
	}
	return min(size, len(op.buffer))
}
