package mailbox

import (
	"time"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// This file sends the batches that are not full.

// Flush sends every value that has been posted, and does not wait. Its caller does, which bounds what is in flight.
func (m *Mailbox) Flush() { m.flush(true) }

func (m *Mailbox) armLocked() {
	switch {
	case m.armed || len(m.due) == 0:
		return
	case m.timer == nil:
		m.timer = time.AfterFunc(delay, m.onTimer)
	default:
		m.timer.Reset(delay)
	}
	m.armed = true
}

func (m *Mailbox) onTimer() {
	m.mu.Lock()
	m.armed = false
	m.mu.Unlock()
	m.flush(false)
}

// onSent hears of the end of a send that a batch may be waiting for. It may run under the worker's lock.
func (m *Mailbox) onSent(_ engine.Status, err error) {
	core.MarkReturned(err) // by the next Post to that rank, or Quiesce
	m.mu.Lock()
	defer m.mu.Unlock()
	m.armLocked()
}

// flush sends the batches that are due. Unless it is forced, a batch stays behind one that is in flight to
// a living rank. So a stopped receiver makes nothing pile up, and the timer rests until onSent.
func (m *Mailbox) flush(forced bool) {
	m.flushing.Lock()
	defer m.flushing.Unlock()
	m.mu.Lock()
	m.inHand, m.due = m.due, m.inHand[:0]
	m.mu.Unlock()
	for _, o := range m.inHand {
		o.Lock()
		m.reapLocked(o)
		if o.listed = o.batch != nil && len(o.inFlight) > 0 && !forced && !o.endpoint.Ended(); o.listed {
			m.postponeLocked(o)
		} else if o.batch != nil {
			m.sendLocked(o, false)
		}
		o.Unlock()
	}
}

// postponeLocked lists o as due again.
func (m *Mailbox) postponeLocked(o *Outbox) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.due = append(m.due, o)
	// A send that has ended since the reaping may have found the list empty.
	for _, s := range o.inFlight {
		if _, done, _ := s.request.Peek(); done {
			m.armLocked()
		}
	}
}
