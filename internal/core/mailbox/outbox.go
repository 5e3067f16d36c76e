package mailbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/spin"
)

// An Outbox holds the values for one rank. Its lock guards all that changes. Whoever sends a batch starts
// that send under the lock, which keeps the values in order, and nobody waits under it.
type Outbox struct {
	spin.Mutex
	// batch is being filled. It is nil while there is no value, so the first one takes the slow path.
	batch  []byte
	listed bool // among the mailbox's due ones, or in a flush's hand
	// inFlight holds the batches that the worker could not send at once, oldest first.
	inFlight []send
	endpoint *engine.Endpoint
	_        [32]byte // fills two cache lines, so goroutines that post to different ranks share none
}

type send struct {
	request *engine.Request
	batch   []byte
	// byHandler says that the receiver lets it pass its budget, if their handlers wait for each other.
	byHandler bool
}

// Outbox returns that of a rank which has been posted to, and otherwise nil. It takes any rank, and is inlined.
func (m *Mailbox) Outbox(rank int) *Outbox {
	if uint(rank) >= uint(len(m.outboxes)) {
		return nil
	}
	return m.outboxes[rank].Load()
}

// BatchLocked returns the batch, to which a binding's fast path may add a value if its capacity has room.
func (o *Outbox) BatchLocked() *[]byte { return &o.batch }

// Post adds a value for dest, which is a rank or ProcNull. If it fails, it has not.
func (m *Mailbox) Post(ctx context.Context, value []byte, dest int) error {
	if t := m.comm.Tracer(); t != nil {
		defer t.Accessing(m.comm, dest, len(value), false).End()
	}
	err := m.post(ctx, value, dest)
	switch {
	case err == nil:
		return nil
	case m.freed.Load():
		return m.comm.Fail(core.Finalized, PostCall(dest), freedText)
	default:
		return m.comm.Explain(PostCall(dest), dest, err)
	}
}

// PostCall names a Post in an error.
func PostCall(dest int) string { return fmt.Sprint("Mailbox.Post to ", dest) }

func (m *Mailbox) post(ctx context.Context, value []byte, dest int) error {
	if dest == core.ProcNull {
		return m.check(nil)
	}
	o, err := m.outboxFor(dest)
	if err == nil {
		err = ctx.Err()
	}
	for err == nil {
		var obstacle *engine.Request
		o.Lock()
		if err = m.check(o); err == nil {
			obstacle = m.addLocked(o, value)
		}
		o.Unlock()
		if obstacle == nil {
			break
		}
		if _, err = obstacle.Wait(ctx); err != nil {
			err = cmp.Or(m.check(o), err) // which has the cause without the words of an Isend
		}
	}
	return err
}

// check says why no value can be posted to o, which may be nil.
func (m *Mailbox) check(o *Outbox) error {
	switch {
	case m.unusable.Load() || m.comm.Revoked():
		return engine.ErrRevoked
	case o != nil && o.endpoint.Ended():
		return o.endpoint.ErrLocked()
	default:
		return nil
	}
}

func (m *Mailbox) outboxFor(rank int) (*Outbox, error) {
	if m.Outbox(rank) == nil {
		ep, err := m.comm.Endpoint(rank)
		if err != nil {
			return nil, err
		}
		m.outboxes[rank].CompareAndSwap(nil, &Outbox{endpoint: ep})
	}
	return m.Outbox(rank), nil
}

// addLocked adds a value, or else returns the send that must end first.
//
// A full batch waits for those before it, which is how a slow receiver holds its senders back. But a handler waits
// only for a handler's batch. The workers can see a cycle of such waits, and then go past their budgets.
func (m *Mailbox) addLocked(o *Outbox, value []byte) (obstacle *engine.Request) {
	if len(o.batch) == m.batchSize {
		m.reapLocked(o)
		byHandler := len(o.inFlight) > 0 && engine.CalledFromHandler()
		for _, earlier := range o.inFlight {
			if earlier.byHandler || !byHandler {
				return earlier.request
			}
		}
		m.sendLocked(o, byHandler)
	}
	if o.batch == nil {
		m.beginBatchLocked(o)
	}
	used := len(o.batch)
	o.batch = o.batch[:used+m.stride]
	copy(o.batch[used:], value)
	return nil
}

// sendLocked sends the batch, whatever is in flight.
func (m *Mailbox) sendLocked(o *Outbox, byHandler bool) {
	request := m.comm.Channel().IsendActive(o.endpoint, int32(m.comm.Rank()), batchHandler, o.batch)
	// Test pushes out a send that a transport holds back.
	if _, done, err := request.Test(); done && err == nil {
		m.recycle(o.batch)
	} else {
		o.inFlight = append(o.inFlight, send{request, o.batch, byHandler})
		request.OnDone(m.onSent)
	}
	o.batch = nil
}

// reapLocked forgets the sends that have succeeded. One that has failed stays, and so no later batch leaves a gap.
func (m *Mailbox) reapLocked(o *Outbox) {
	o.inFlight = slices.DeleteFunc(o.inFlight, func(s send) bool {
		sent := s.request.Succeeded()
		if sent {
			m.recycle(s.batch)
		}
		return sent
	})
}

// beginBatchLocked gives o an empty batch, and sees to it that this leaves.
func (m *Mailbox) beginBatchLocked(o *Outbox) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if last := len(m.spare) - 1; last >= 0 {
		o.batch, m.spare = m.spare[last], m.spare[:last]
	} else {
		o.batch = make([]byte, 0, m.batchSize)
	}
	if !o.listed {
		o.listed, m.due = true, append(m.due, o)
	}
	m.armLocked()
}

func (m *Mailbox) recycle(batch []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.spare)*m.batchSize < allBatches {
		m.spare = append(m.spare, batch[:0])
	}
}
