package engine

import (
	"context"
	"errors"

	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/match"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// Recv receives the oldest message that matches want. If from is not nil, it fails once nothing more can come from there.
func (ch *Channel) Recv(ctx context.Context, from *Endpoint, want Envelope, buffer []byte) (Status, error) {
	ch.worker.driver.Lock()
	op := ch.worker.pools.operation().set(ch, Receiving, from, want, buffer)
	op.runUnlocking(ctx)
	status, err := op.result()
	ch.worker.driver.Unlock()
	return status, err
}

// Irecv is Recv that does not block.
func (ch *Channel) Irecv(from *Endpoint, want Envelope, buffer []byte) *Request {
	w := ch.worker
	var claim race.Claim
	if race.Enabled && ch.config.Class == Metered && !w.heap.Holds(buffer) { // the detector does not see the heap
		buffer = claim.Write(buffer)
		claim.Begin(ch.claims, w.claims)
	}
	w.driver.Lock()
	op := w.pools.operation().set(ch, Receiving, from, want, buffer)
	r := w.newRequest(op, claim)
	if len(buffer) > lane.MinEager { // its sender will wait for an answer
		w.driver.ExpectWork()
	}
	if from != nil && from.silence[ch.config.Class] == nil && ch.err == nil && ch.unexpected.Empty() {
		op.state = posted // all that start would do
		ch.posted.Add(&op.posted, want.Key())
	} else {
		op.start()
	}
	w.driver.Unlock()
	return r
}

// RecvAlloc is Recv into the buffer that allocate returns for the matched message. That is called without the lock.
func (ch *Channel) RecvAlloc(ctx context.Context, from *Endpoint, want Envelope, allocate func(got Envelope, size int) []byte) (Status, error) {
	w := ch.worker
	w.driver.Lock()
	op := ch.newOperation(Receiving, from, want, nil)
	op.kind = claiming
	op.runUnlocking(ctx)
	if m := op.message; op.state == claimed {
		if got, size := m.envelope, m.size; op.accepts(got) {
			w.driver.Unlock()
			buffer := allocate(got, size)
			w.driver.Lock()
			op.buffer, op.asked.Count = buffer, got.Count
		}
		if op.state == claimed { // or else the sender has failed meanwhile
			op.message = nil
			if !m.copyTo(op) {
				m.moveToReceive()
				_ = op.waitUnlocking(context.Background())
			}
		}
	}
	status, err := op.result()
	w.driver.Unlock()
	return status, err
}

// Probe waits for a message that matches want, and leaves it in place. The count is the sender's.
func (ch *Channel) Probe(ctx context.Context, from *Endpoint, want Envelope) (Status, error) {
	ch.worker.driver.Lock()
	op := ch.worker.pools.operation().set(ch, Receiving, from, want, nil)
	op.kind = probing
	op.runUnlocking(ctx)
	status, err := op.result()
	ch.worker.driver.Unlock()
	return status, err
}

// Iprobe is Probe that does not block.
func (ch *Channel) Iprobe(from *Endpoint, want Envelope) (status Status, found bool, err error) {
	w := ch.worker
	w.driver.Lock()
	op := w.pools.operation().set(ch, Receiving, from, want, nil)
	op.kind = probing
	found = op.tryUnlocking()
	status, err = op.result()
	w.driver.Unlock()
	return status, found, err
}

// tryUnlocking starts a probe, and withdraws it if one poll brings nothing. It reports whether there was a message.
func (op *operation) tryUnlocking() bool {
	w, ch := op.worker, op.channel
	if op.start(); op.state == posted {
		w.driver.PollUnlocking()
	}
	switch {
	case op.state == posted:
		ch.posted.Withdraw(&op.posted)
	case op.err == nil:
		return true
	case ch.config.Lenient && errors.Is(op.err, ErrDrained):
		op.err = nil
	default:
		return false
	}
	w.inspector.notePoll(op)
	return false
}

// outlasts reports that a receive stays posted, although its sender has fallen silent for this cause.
func (op *operation) outlasts(cause error) bool {
	return op.channel.config.Lenient && op.request != nil && errors.Is(cause, ErrDrained)
}

// Peek is Iprobe for a caller that knows what has arrived. It does not poll, and is no try in a report.
func (ch *Channel) Peek(want Envelope) (got Envelope, found bool, err error) {
	ch.worker.driver.Lock()
	defer ch.worker.driver.Unlock()
	if m := ch.unexpected.First(want.Key()); m != nil {
		return m.envelope, true, nil
	}
	return Envelope{}, false, ch.err
}

// runUnlocking starts a receive, and waits until it is done or has claimed a message.
func (op *operation) runUnlocking(ctx context.Context) {
	if err := ctx.Err(); err != nil {
		op.fail(err)
		return
	}
	if op.start(); op.state >= claimed {
		return
	}
	if err := op.waitUnlocking(ctx); err != nil && !op.unpost(err) {
		_ = op.waitUnlocking(context.Background())
	}
}

// start matches a receive with a message that has come, or else posts it.
func (op *operation) start() {
	ch := op.channel
	if ch.err != nil {
		op.fail(ch.err)
		return
	}
	pattern := op.asked.Key()
	if !ch.unexpected.Empty() && op.matchUnexpected(pattern) {
		return
	}
	var hopeless error
	if op.endpoint != nil {
		hopeless = op.endpoint.silence[ch.config.Class]
	} else if op.asked.Source == AnySource {
		hopeless = ch.wildcards.due(op)
	}
	switch {
	case hopeless != nil && !op.outlasts(hopeless):
		op.fail(hopeless)
	case op.kind == probing:
		op.state = posted
		ch.posted.AddProbe(&op.posted, pattern)
	default:
		op.state = posted
		ch.posted.Add(&op.posted, pattern)
	}
}

func (op *operation) matchUnexpected(pattern match.Key) bool {
	unexpected := &op.channel.unexpected
	switch m := unexpected.First(pattern); {
	case m == nil:
		return false
	case op.kind == probing:
		op.status = m.show()
		op.finish()
	default:
		op.channel.lateMatches++
		if unexpected.Remove(&m.unexpected); op.kind != copying || !m.copyTo(op) {
			m.matchTo(op)
		}
	}
	return true
}

// copyTo is the short cut for a message that is whole and fits, and reports whether it was.
func (m *inbound) copyTo(op *operation) bool {
	if m.stage != whole || !op.fits(m.envelope, m.size) {
		return false
	}
	op.buffer = op.buffer[:copy(op.buffer, m.own)]
	m.recycle()
	op.finish()
	return true
}

// takeReceive returns the receive that a new message matches, or nil. The channel may be nil.
func (ch *Channel) takeReceive(id uct.MessageID, key match.Key) *operation {
	if ch == nil || wire.Kind(id) != wire.TaggedID {
		return nil
	}
	defer ch.retire()
	return ch.posted.Take(key)
}

// unpost fails a receive or probe that has not matched, and reports whether op was one.
func (op *operation) unpost(cause error) bool {
	if op.state != posted {
		return false
	}
	ch := op.channel
	ch.posted.Withdraw(&op.posted)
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
		op.status.Count = failure.Capacity
	}
	return min(size, failure.Capacity)
}
