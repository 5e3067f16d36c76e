package ucp

import "context"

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
	channel   *Channel
	endpoint  *Endpoint // nil for a receive that names none
	direction Direction
	kind      receiveKind
	finished  bool
	asked     Envelope
	buffer    []byte

	// A receive or probe is posted until it matches.
	posted  node[operation]
	pattern key
	serial  uint64
	// message is what a receive has matched and not yet finished with.
	message *inbound

	status  Status
	err     error
	waiters waitList
	// request is the handle, if there is one. It takes the result, and the operation is recycled at once.
	request *Request
	done    chan struct{}
}

type receiveKind uint8

const (
	copying  receiveKind = iota
	claiming             // finishes on a match, and leaves the message in place for a copying receive
	probing
)

func (ch *Channel) newOperation(direction Direction, ep *Endpoint, asked Envelope, buffer []byte) *operation {
	op := ch.worker.pools.operations.get()
	if op == nil {
		op = &operation{}
		op.posted.owner = op
	}
	op.channel, op.endpoint, op.direction, op.asked, op.buffer = ch, ep, direction, asked, buffer
	return op
}

func (w *Worker) recycle(op *operation) {
	op.channel, op.endpoint, op.buffer, op.message = nil, nil, nil, nil
	op.kind, op.finished, op.status, op.err = copying, false, Status{}, nil
	w.pools.operations.put(op)
}

// finish publishes op.status and op.err. Only a blocking caller may use op afterwards.
func (op *operation) finish() {
	w := op.channel.worker
	op.finished = true
	w.wakeAll(&op.waiters)
	if op.request != nil {
		op.request.settle(op)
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
	return op.channel.worker.wait(ctx, &op.waiters, func() bool { return op.finished }, op.channel.config.OnSlow)
}

// result ends a blocking call.
func (op *operation) result() (Status, error) {
	status, err := op.status, op.err
	op.channel.worker.recycle(op)
	return status, err
}
