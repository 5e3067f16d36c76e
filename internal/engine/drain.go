package engine

import (
	"context"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// drainState is a worker's part in ending a job.
type drainState struct {
	started bool
	// silent says that no handler is left, so that nothing will be sent or received any more.
	silent    bool
	scheduled bool
	dropped   int
	// firstDropped is the first tagged one of those.
	firstDropped Pending
	timer        lockedTimer
}

// sweepInterval is how long an unmatched offer is kept for a handler that may yet receive it.
const sweepInterval = 500 * time.Millisecond

// Drain promises that from now on only handlers start operations on this worker,
// but for those on control channels. Peers are told, so that none waits in vain:
//
//   - a send that waits for a receive here fails with [ErrRefused];
//   - a receive from here fails with ErrDrained. On a Metered channel that happens
//     only once this worker has no handler left, since a handler may send.
//
// A peer's OnPeerEnd hears of the drain, and later of the endpoint's end.
// Active messages that have no handler are dropped.
func (w *Worker) Drain() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.drain.started {
		return
	}
	w.drain.started = true
	w.drain.silent = w.handlers.registered+w.handlers.running == 0
	w.announceDrain()
	w.sweep(false)
}

// Settle waits until all that this worker has sent so far has reached its peers, and
// they have handled the active messages in it. It skips peers that fail. It returns
// how many active messages that covers: a job is quiet when a round of settle finds
// that number unchanged on every worker.
func (w *Worker) Settle(ctx context.Context) (activeSent uint64, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	activeSent = w.handlers.sent
	var rounds handledRounds
	for _, ch := range w.channels.byContext {
		rounds = append(rounds, ch.askHandled()...)
	}
	if err := w.await(ctx, rounds.answered); err != nil {
		return 0, err
	}
	_ = rounds.conclude()
	_, err = w.flush(ctx, w.endpointList())
	return activeSent, err
}

func (w *Worker) announceDrain() {
	for _, ep := range w.endpoints {
		if ep.known {
			ep.announceDrain()
		}
	}
}

func (ep *Endpoint) announceDrain() {
	// Its handlers' sends to itself are the worker's own business.
	if w := ep.worker; ep.peer.Worker != w.id {
		ep.post(msgDraining, uct.Header{A: flag(!w.drain.silent)}, nil)
	}
}

func (ep *Endpoint) onDraining(hasHandlers bool) {
	if hasHandlers {
		ep.fallSilent(ErrDrained, Unmetered)
		return
	}
	ep.fallSilent(ErrDrained, Metered, Unmetered)
	ep.worker.notify(ep, ErrDrained)
}

// turnsAway reports that no receive will come for a message that has found none.
func (ep *Endpoint) turnsAway(m *inbound) bool {
	w := ep.worker
	if !w.drain.started && ep.state == open || m.isActive() {
		return false
	}
	if ep.state != open && m.stage == offered && m.reason == needsReceive {
		return true
	}
	if !w.drain.started {
		return false
	}
	if m.stage == offered {
		w.drain.timer.start(w, sweepInterval, func() { w.sweep(true) })
	}
	return w.drops(m)
}

// drops reports that a draining worker has no use for an unmatched message, and counts it.
func (w *Worker) drops(m *inbound) (dropped bool) {
	switch m.channel.config.Class {
	case Metered:
		if dropped = w.drain.silent || m.stale && m.stage == offered; dropped {
			w.drain.dropped++
			if !w.drain.firstDropped.HasEnvelope {
				w.drain.firstDropped = m.describe()
			}
		}
	case Unmetered:
		// One that is whole holds up nobody.
		dropped = m.stage == offered
	case Control:
	}
	return dropped
}

// reviewDrain must follow a change in the handlers.
func (w *Worker) reviewDrain() {
	if d := &w.drain; d.started && !d.scheduled && !w.closed {
		d.scheduled = true
		w.addChore(func() {
			d.scheduled = false
			w.sweep(false)
		})
	}
}

// sweep drops what nothing will take. A timed sweep also ages the offers that a handler might take.
func (w *Worker) sweep(timed bool) {
	d, idle := &w.drain, w.handlers.running == 0
	if !d.silent && idle && w.handlers.registered == 0 {
		d.silent = true
		w.announceDrain()
	}
	for _, ch := range w.channels.list() {
		for _, q := range ch.active.queues {
			if q.handler == nil && idle {
				d.dropped += len(q.waiting.snapshot(nil))
				q.discardAll()
			}
		}
		for _, m := range ch.unexpected.inOrder.snapshot(nil) {
			m.stale = m.stale && idle
			if w.drops(m) {
				m.discard()
			} else if m.stage == offered {
				m.stale = m.stale || timed && idle
				d.timer.start(w, sweepInterval, func() { w.sweep(true) })
			}
		}
	}
}
