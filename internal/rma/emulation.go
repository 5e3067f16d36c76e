package rma

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/engine/flow"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
)

// An emulation is the lane that reaches remote memory by active messages. The owner
// serves them one at a time, in order. Its lock's release and next acquisition are
// a full fence, so those who map the memory see them in that order too.
type emulation struct {
	service  *Service
	endpoint *engine.Endpoint
	id       uint64
	open     context.Context // ends when the RemoteMemory is closed
	// posted counts the bytes, with bookkeeping, of requests that have no answer.
	// The owner is known to be past confirmed of them.
	posted, confirmed atomic.Int64
	abandoned         abandonedAnswers
}

const (
	// accessPiece is the most data in one request: with its header it is still eager.
	accessPiece = lane.MinEager - 64
	// maxUnconfirmed bounds what one user of a memory makes its owner hold.
	maxUnconfirmed = 4 << 20
)

var requestBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (e *emulation) encode(request accessRequest) *[]byte {
	buffer, _ := requestBuffers.Get().(*[]byte)
	request.memory = e.id
	*buffer = request.appendTo((*buffer)[:0])
	return buffer
}

func (e *emulation) send(ctx context.Context, request accessRequest) error {
	buffer := e.encode(request)
	defer requestBuffers.Put(buffer)
	return e.service.channel.SendActive(ctx, e.endpoint, 0, 0, *buffer)
}

// sendSurely is send whose request goes even if ctx ends, so that its answer is sure to come.
func (e *emulation) sendSurely(ctx context.Context, request accessRequest) error {
	buffer := e.encode(request)
	_, err := e.service.channel.IsendActive(e.endpoint, 0, 0, *buffer).Wait(ctx)
	if err == nil {
		requestBuffers.Put(buffer)
	}
	return err
}

// post sends a request that has no answer, in pieces.
func (e *emulation) post(caller context.Context, op atomicOp, data []byte, offset int) error {
	ctx := newAccessContext(caller, e.open)
	defer ctx.release()
	for len(data) > 0 {
		// This comes first, or each call that timed out here would have added a piece.
		if e.posted.Load()-e.confirmed.Load() > maxUnconfirmed {
			if err := e.flush(caller); err != nil {
				return err
			}
		}
		piece := data[:min(len(data), accessPiece)]
		err := e.send(ctx, accessRequest{atomicOp: op, offset: offset, data: piece})
		e.posted.Add(int64(flow.Cost(len(piece)))) // a send that was cut short may yet arrive
		if err != nil {
			return err
		}
		data, offset = data[len(piece):], offset+len(piece)
	}
	return nil
}

// ask sends a request, and receives its answer, whose length it returns.
func (e *emulation) ask(caller context.Context, request accessRequest, answer []byte) (int, error) {
	ctx := newAccessContext(caller, e.open)
	defer ctx.release()
	if err := e.abandoned.awaitSlot(ctx); err != nil {
		return 0, err
	}
	ch, tag := e.service.channel, e.service.lastTag.Add(1)&math.MaxInt32
	want := engine.Envelope{Tag: tag, Type: uint64(accessDone), Count: len(answer)}
	request.tag = tag
	var status engine.Status
	err := e.sendSurely(ctx, request)
	if err == nil {
		status, err = ch.Recv(ctx, e.endpoint, want, answer)
	}
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		e.abandoned.add(ch.Irecv(e.endpoint, want, nil), request.verb)
	}
	return status.Count, accessFailure(err)
}

// accessFailure turns the receive of an answer that is not accessDone into the access's error.
func accessFailure(err error) error {
	switch failure, _ := errors.AsType[*engine.OpError](err); {
	case !errors.Is(err, engine.ErrType):
		return err
	case accessOutcome(failure.Got.Type) == accessStale:
		return ErrStaleKey
	default:
		return ErrOutOfBounds
	}
}

func (e *emulation) put(ctx context.Context, src []byte, offset int) error {
	return e.post(ctx, atomicOp{verb: put}, src, offset)
}

func (e *emulation) add(ctx context.Context, word Word, operands []byte, offset int) error {
	return e.post(ctx, atomicOp{verb: addAll, word: word}, operands, offset)
}

func (e *emulation) get(ctx context.Context, dst []byte, offset int) error {
	_, err := e.ask(ctx, accessRequest{atomicOp: atomicOp{verb: get, operand: uint64(len(dst))}, offset: offset}, dst)
	return err
}

func (e *emulation) fetch(ctx context.Context, op atomicOp, offset int) (uint64, error) {
	var old [8]byte
	_, err := e.ask(ctx, accessRequest{atomicOp: op, offset: offset}, old[:])
	return binary.LittleEndian.Uint64(old[:]), err
}

func (e *emulation) flush(ctx context.Context) error {
	posted := e.posted.Load()
	if posted <= e.confirmed.Load() {
		return nil
	}
	if _, err := e.ask(ctx, accessRequest{atomicOp: atomicOp{verb: confirm}}, nil); err != nil {
		return err
	}
	// Another goroutine may have confirmed more meanwhile. Forgetting that costs only a round trip.
	e.confirmed.Store(posted)
	return e.abandoned.takeFault()
}
