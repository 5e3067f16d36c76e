// Package mailbox gathers small values into batches, each of which is one active message. It knows only their size.
//
// A mailbox has a communicator of its own, so its messages and its collectives meet no others. Its locks come
// in this order: Mailbox.flushing, an [Outbox], the worker's, and Mailbox.mu.
package mailbox

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/elem"
)

const (
	// The batches that a rank is filling add up to allBatches, as far as the limits on one allow.
	allBatches = 2 << 20
	minBatch   = 1 << 10
	maxBatch   = 16 << 10 // the most that shm sends in one step

	// delay is how long a batch waits for more values.
	delay = time.Millisecond

	batchHandler = 0
)

// A Mailbox sends values to the ranks of a communicator. Its zero value has no communicator, and no outbox.
type Mailbox struct {
	parent, comm *core.Comm
	// stride is the room that a value takes. Even an empty one takes a byte, so that a batch's length counts its values.
	stride    int
	batchSize int
	outboxes  []atomic.Pointer[Outbox] // by rank, from the first use
	// unusable is set once the mailbox is revoked or freed, and freed before it.
	unusable, freed atomic.Bool

	// flushing keeps a Flush from returning while the timer has outboxes in hand. It guards inHand.
	flushing sync.Mutex
	inHand   []*Outbox

	mu sync.Mutex // guards what follows
	// due lists the outboxes that may hold values. The timer runs only for those, so an idle mailbox wakes nobody.
	due   []*Outbox
	timer *time.Timer
	armed bool
	spare [][]byte
}

// Open sets the mailbox up for values of unit bytes. It is collective. handle may run before it returns.
func (m *Mailbox) Open(ctx context.Context, c *core.Comm, kind elem.Type, unit int, handle func(source int, batch []byte, count int)) (err error) {
	if m.comm, err = c.Dup(ctx, coll.Signature{Kind: coll.NewMailbox, Type: kind}); err != nil {
		return err
	}
	m.parent, m.stride, m.outboxes = c, max(1, unit), make([]atomic.Pointer[Outbox], c.Size())
	m.batchSize = batchSize(c.Size(), m.stride)
	m.comm.Attach(m, c)
	if c.Revoked() || m.comm.Revoked() { // perhaps before the mailbox was listed
		m.Revoke()
	}
	// The worker's buffers come from Go's heap, which aligns them for any type.
	m.comm.Handle(batchHandler, func(source int, batch []byte) { handle(source, batch, len(batch)/m.stride) })
	return nil
}

// batchSize is a whole number of values, and at least one.
func batchSize(ranks, stride int) int {
	return max(1, min(max(allBatches/ranks, minBatch), maxBatch)/stride) * stride
}

// Comm returns the mailbox's own communicator.
func (m *Mailbox) Comm() *core.Comm { return m.comm }

// Quiesce returns once every rank has called it, and every value has been handled.
func (m *Mailbox) Quiesce(ctx context.Context) error {
	_, err := m.quiesce(ctx, coll.MailboxQuiesce)
	return err
}

func (m *Mailbox) quiesce(ctx context.Context, kind coll.Kind) (sent uint64, err error) {
	if err := m.comm.RefuseHandler(kind.String()); err != nil {
		return 0, err
	}
	if m.freed.Load() {
		return 0, m.comm.Fail(core.Finalized, kind.String(), freedText)
	}
	return m.comm.Quiesce(ctx, kind)
}

const freedText = "the mailbox was freed, or this rank has finalized"

// Free is a Quiesce and then a Close, even if that failed. From a handler it does neither.
func (m *Mailbox) Free(ctx context.Context) error {
	sent, err := m.quiesce(ctx, coll.MailboxFree)
	if core.ClassOf(err) == core.BadArgument {
		return err
	}
	if dropped := m.close(); err == nil && (dropped || m.comm.Channel().ActiveSent() != sent) {
		return m.comm.Fail(core.Finalized, coll.MailboxFree.String(), "another goroutine posted values as it ended, which may be lost")
	}
	return err
}

// Close frees the mailbox on this rank.
func (m *Mailbox) Close() { m.close() }

func (m *Mailbox) close() (dropped bool) {
	if m.freed.Swap(true) {
		return false
	}
	dropped = m.disable()
	m.comm.Detach(m, m.parent)
	m.comm.Free()
	return dropped
}

// Revoke makes the mailbox unusable, on every rank.
func (m *Mailbox) Revoke() {
	m.comm.RevokeWith(m.parent)
	m.disable()
}

// Watch has nothing to do, since the worker sees every batch.
func (m *Mailbox) Watch() {}

// disable makes every later Post fail. It drops the values that have not left, and reports whether there were any.
func (m *Mailbox) disable() (dropped bool) {
	m.unusable.Store(true)
	for rank := range m.outboxes {
		if o := m.outboxes[rank].Load(); o != nil {
			o.Lock()
			dropped = dropped || len(o.batch) > 0
			o.batch, o.inFlight = nil, nil
			o.Unlock()
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.due, m.spare = nil, nil; m.timer != nil {
		m.timer.Stop()
	}
	return dropped
}
