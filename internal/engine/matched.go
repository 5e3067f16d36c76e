package engine

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/race"
)

// A Matched is a message that a probe has taken, so that no other probe or receive can. It is a receive
// that has no buffer yet, and [Matched.Irecv] must give it one, once.
type Matched struct {
	// Status counts in bytes.
	Status
	op *operation
}

// Mprobe takes the oldest message that matches want, whose type is AnyType. It waits for one if it is told to.
func (ch *Channel) Mprobe(ctx context.Context, from *Endpoint, want Envelope, wait bool) (m Matched, found bool, err error) {
	ch.worker.driver.Lock()
	defer ch.worker.driver.Unlock()
	op := ch.newOperation(Receiving, from, want, nil)
	if op.kind = claiming; wait {
		op.runUnlocking(ctx)
	} else {
		op.tryUnlocking()
	}
	if op.state != claimed {
		m.Status, err = op.result()
		return m, false, err
	}
	got := op.message.envelope
	op.asked.Source, op.asked.Tag = got.Source, got.Tag // for errors and reports
	return Matched{Status{got.Source, got.Tag, op.message.size}, op}, true, nil
}

// Irecv starts to receive the message. The race detector does not watch the block.
func (m Matched) Irecv(into *datatype.Region) *Request {
	op, w := m.op, m.op.worker
	w.driver.Lock()
	defer w.driver.Unlock()
	r := op.nameRequest("Imrecv", race.Claim{})
	if op.state == done { // the sender has failed meanwhile
		op.finish()
		return r
	}
	if bytes, contiguous := into.Bytes(); contiguous {
		op.kind, op.buffer = copying, bytes
	} else {
		op.setBlock(into)
	}
	if m.Count > lane.MinEager {
		w.driver.ExpectWork()
	}
	message := op.message
	op.message = nil
	message.moveToReceive()
	return r
}
