package engine

import (
	"context"
	"math"

	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/internal/engine/match"
	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/race"
)

// An Envelope describes a message, or the messages that a receive will take.
type Envelope = wire.Envelope

// Wildcards, for the envelope of a receive or a probe.
const (
	AnySource = match.Any
	AnyTag    = match.Any
	// AnyType receives a message of any type, and counts it in bytes.
	AnyType = 0
)

// A Status describes the message that a receive or a probe found.
type Status struct {
	Source, Tag int32
	// Count is in the sender's units, but in bytes for a receive of AnyType. Of a
	// truncated message, it counts what fitted.
	Count int
}

// An operation is what a user waits for: a send, a receive, a probe, or the work of a layer above.
type operation struct {
	posted    match.Receive[operation]
	state     operationState
	direction Direction
	kind      operationKind
	isActive  bool // for a send
	buffer    []byte

	asked  Envelope
	status Status
	// request is the handle, if there is one. It takes the result, and the operation is recycled at once.
	request *Request
	waiters progress.WaitList
	done    chan struct{}

	err      error
	worker   *Worker // never changes
	channel  *Channel
	endpoint *Endpoint // nil for a receive that names none
	// message is what a receive has claimed.
	message *inbound
	block   *blockState // in use while kind is ofBlock
	// watcher hears of the request's end, if it is set. Then done is too.
	watcher func(Status, error)
	spare   *operation // the next in the pool
	// call names the call that made the request named. So an Isend or Irecv that has op later need not clear it.
	call  string
	named *Request
	// step is what op is a part of, or else the whole of, until op is done.
	step *step
}

// An operationState says how far an operation has got. From any state it can fail, and so be done.
//
//	a send       unstarted ─────────────────────────► moving ──► done
//	a receive    unstarted ──► posted ──► claimed ──► moving ──► done
//
// A receive skips posted if its message has come, claimed unless it is claiming, and moving if the payload is at hand.
type operationState uint8

// A wait is over from claimed on.
const (
	unstarted operationState = iota
	posted                   // it waits to be matched, and can be withdrawn
	moving                   // it has an outbound or an inbound
	claimed                  // it has matched, and its caller is making the buffer
	done
)

type operationKind uint8

const (
	copying  operationKind = iota
	claiming               // has no buffer until it has matched
	probing
	ofBlock // has a block in place of its buffer
)

// operation returns a clean one from the pool.
func (p *pools) operation() *operation {
	op := p.operations
	if op == nil {
		op = &operation{worker: p.worker}
		op.posted.Init(op)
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
	op.buffer, op.kind, op.state, op.status = nil, copying, unstarted, Status{}
	op.spare, w.pools.operations = w.pools.operations, op
}

// finish publishes op.status and op.err. Only a blocking caller may use op afterwards.
func (op *operation) finish() {
	w := op.worker
	op.state = done
	w.driver.Wake(&op.waiters)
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
		if op.buffer = nil; op.step == nil { // a step explains one error for all its parts
			op.err = op.channel.explain(op.err)
		}
		r.outcome.Store(failed)
	}
	if op.done != nil {
		op.signalDone(r)
	}
	w.driver.Broadcast()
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
	if op.err != nil {
		claim.Release() // the user may hear of a failure in ways that do not pass the request
	}
}

// nameRequest gives op a request, which errors and reports know by this call.
func (op *operation) nameRequest(call string, claim race.Claim) *Request {
	op.call, op.named = call, op.worker.newRequest(op, claim)
	return op.named
}

func (op *operation) callName() string {
	if op.request == nil || op.request != op.named {
		return ""
	}
	return op.call
}

func (op *operation) failure(cause error) *OpError {
	return &OpError{Call: op.callName(), Direction: op.direction, Endpoint: op.endpoint, Asked: op.asked, Capacity: op.length(), Err: cause}
}

func (op *operation) fail(cause error) {
	if op.err = op.failure(cause); op.kind == ofBlock {
		op.takeBlock()
	}
	op.finish()
}

func (op *operation) waitUnlocking(ctx context.Context) error {
	return op.worker.driver.WaitUnlocking(ctx, &op.waiters, func() bool { return op.state >= claimed }, op)
}

// OnSlow implements [progress.Subject].
func (op *operation) OnSlow() {
	// The work behind a layer's request is done by another goroutine, which has its own waits.
	if slow := op.channel.config.OnSlow; slow != nil && (op.direction != external || op.request == nil) {
		slow()
	}
}

// result ends a blocking call.
func (op *operation) result() (Status, error) {
	status, err := op.status, op.err
	op.err = nil
	op.worker.recycle(op)
	return status, err
}
