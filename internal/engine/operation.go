package engine

import (
	"context"
	"math"

	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/internal/race"
)

// A Status describes the message that a receive or a probe found.
type Status struct {
	Source, Tag int32
	// Count is in the sender's units, but in bytes for a receive of AnyType. Of a
	// truncated message, it counts what fitted.
	Count int
}

// An operation is what a user waits for: a send, a receive, a probe or a flush.
// The bytes are moved by an outbound or an inbound, which may outlive it.
type operation struct {
	// A receive or probe is posted until it matches. What matching reads is in the first cache line.
	posted    node[operation]
	pattern   key
	buffer    []byte
	direction Direction
	kind      receiveKind
	passed    bool
	finished  bool
	isActive  bool // for a send

	asked  Envelope
	status Status
	// request is the handle, if there is one. It takes the result, and the operation is recycled at once.
	request *Request
	waiters waitList
	done    chan struct{}

	err      error
	worker   *Worker // never changes
	channel  *Channel
	endpoint *Endpoint // nil for a receive that names none
	serial   uint64
	// message is what a claiming receive has matched.
	message *inbound
	spare   *operation // the next in the pool
	// watcher hears of the request's end, if it is set. Then done is too.
	watcher func(Status, error)
}

type receiveKind uint8

const (
	copying  receiveKind = iota
	claiming             // finishes on a match, and leaves the message in place for a copying receive
	probing
)

// operation returns a clean one from the pool.
func (p *pools) operation() *operation {
	op := p.operations
	if op == nil {
		op = &operation{worker: p.worker}
		op.posted.owner = op
		p.operationsMade++
	}
	p.operations = op.spare
	return op
}

func (op *operation) set(ch *Channel, direction Direction, ep *Endpoint, asked Envelope, buffer []byte) *operation {
	op.channel, op.endpoint, op.direction, op.asked, op.buffer = ch, ep, direction, asked, buffer
	return op
}

func (ch *Channel) newOperation(direction Direction, ep *Endpoint, asked Envelope, buffer []byte) *operation {
	return ch.worker.pools.operation().set(ch, direction, ep, asked, buffer)
}

func (w *Worker) recycle(op *operation) {
	op.buffer, op.kind, op.finished, op.status = nil, copying, false, Status{}
	op.spare, w.pools.operations = w.pools.operations, op
}

// finish publishes op.status and op.err. Only a blocking caller may use op afterwards.
func (op *operation) finish() {
	w := op.worker
	op.finished = true
	if !op.waiters.empty() {
		w.wakeAll(&op.waiters)
	}
	r := op.request
	if r == nil {
		return
	}
	op.request = nil
	if race.Enabled {
		op.completeClaim(&r.claim)
	}
	if op.err == nil {
		r.source, r.tag = op.status.Source, op.status.Tag
		cpu.StoreRelease(&r.outcome, 1+int64(op.status.Count))
		w.recycle(op)
	} else {
		op.err, op.buffer = op.channel.explain(op.err), nil
		r.outcome.Store(failed)
	}
	if op.done != nil {
		op.signalDone(r)
	}
	w.announce()
}

func (op *operation) completeClaim(claim *race.Claim) {
	switch {
	case op.direction == external:
		claim.Complete(math.MaxInt)
	case op.err == nil || op.status.Count > 0:
		claim.Complete(len(op.buffer))
	default:
		claim.Complete(0)
	}
	if op.err != nil || op.done != nil {
		claim.Release() // the user may hear of these in ways that do not pass the request
	}
}

func (op *operation) failure(cause error) *OpError {
	return &OpError{Direction: op.direction, Endpoint: op.endpoint, Asked: op.asked, Capacity: len(op.buffer), Err: cause}
}

func (op *operation) fail(cause error) {
	op.err = op.failure(cause)
	op.finish()
}

func (op *operation) wait(ctx context.Context) error {
	return op.worker.wait(ctx, &op.waiters, func() bool { return op.finished }, op)
}

// result ends a blocking call.
func (op *operation) result() (Status, error) {
	status, err := op.status, op.err
	op.err = nil
	op.worker.recycle(op)
	return status, err
}
