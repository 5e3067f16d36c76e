package engine

import (
	"context"
	"slices"
	"time"

	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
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
	timer        progress.Timer
}

// sweepInterval is how long an unmatched rendezvous is kept for a handler that may yet receive it.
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
	w.driver.Lock()
	defer w.driver.Unlock()
	if w.drain.started {
		return
	}
	w.drain.started = true
	w.drain.silent = w.driver.Handlers+w.handlers.running == 0
	w.announceDrain()
	w.sweep(false)
}

// Settle waits until all that this worker has sent so far has reached its peers, and
// they have handled the active messages in it. It skips peers that fail. It returns
// how many active messages that covers: a job is quiet when a round of Settle finds
// that number unchanged on every worker.
func (w *Worker) Settle(ctx context.Context) (activeSent uint64, err error) {
	w.driver.Lock()
	defer w.driver.Unlock()
	activeSent = w.handlers.sent
	var rounds handledRounds
	for _, ch := range w.channels.byContext {
		rounds = append(rounds, ch.requestHandled()...)
	}
	if err := w.driver.AwaitUnlocking(ctx, rounds.answered); err != nil {
		return 0, err
	}
	_ = rounds.conclude()
	_, err = flushUnlocking(ctx, &w.driver, w.endpointList())
	return activeSent, err
}

func (w *Worker) announceDrain() {
	for _, ep := range w.endpoints {
		if ep.lanes.Known {
			ep.announceDrain()
		}
	}
}

func (ep *Endpoint) announceDrain() {
	// Its handlers' sends to itself are the worker's own business.
	if w := ep.worker; ep.lanes.Peer.Worker != w.ID() {
		ep.post(wire.Draining{HasHandlers: !w.drain.silent}.Encode())
	}
}

func (ep *Endpoint) onDraining(m wire.Draining) {
	if m.HasHandlers {
		ep.fallSilent(ErrDrained, Unmetered)
		return
	}
	ep.fallSilent(ErrDrained, Metered, Unmetered)
	ep.notifyEnd(ErrDrained)
}

// isUnwanted reports that no receive will come for a message that has found none.
func (m *inbound) isUnwanted() bool {
	ep, w := m.endpoint, m.endpoint.worker
	if ep.takesAll() || m.isActive() {
		return false
	}
	if ep.state != open && m.stage == withSender && m.awaits == wire.Match {
		return true
	}
	if !w.drain.started {
		return false
	}
	if m.stage == withSender {
		w.drain.timer.Start(&w.driver, sweepInterval, func() { w.sweep(true) })
	}
	return w.drops(m)
}

// drops reports that a draining worker has no use for an unmatched message, and counts it.
func (w *Worker) drops(m *inbound) (dropped bool) {
	switch m.channel.config.Class {
	case Metered:
		if dropped = w.drain.silent || m.stale && m.stage == withSender; dropped {
			w.drain.dropped++
			if !w.drain.firstDropped.HasEnvelope {
				w.drain.firstDropped = m.describe()
			}
		}
	case Unmetered:
		// One that is whole holds up nobody.
		dropped = m.stage == withSender
	case Control:
	}
	return dropped
}

// reviewDrain must follow a change in the handlers.
func (w *Worker) reviewDrain() {
	if d := &w.drain; d.started && !d.scheduled && !w.driver.Closed() {
		d.scheduled = true
		w.driver.Defer(func() {
			d.scheduled = false
			w.sweep(false)
		})
	}
}

// sweep drops what nothing will take. A timed sweep also ages the rendezvous that a handler might take.
func (w *Worker) sweep(timed bool) {
	d, idle := &w.drain, w.handlers.running == 0
	if !d.silent && idle && w.driver.Handlers == 0 {
		d.silent = true
		w.announceDrain()
	}
	for _, ch := range w.channels.list() {
		for _, q := range ch.active.queues {
			if q.handler == nil && idle {
				d.dropped += len(q.waiting.AppendTo(nil))
				q.discardAll()
			}
		}
		for _, m := range slices.Collect(ch.unexpected.All) {
			m.stale = m.stale && idle
			if w.drops(m) {
				m.discard()
			} else if m.stage == withSender {
				m.stale = m.stale || timed && idle
				d.timer.Start(&w.driver, sweepInterval, func() { w.sweep(true) })
			}
		}
	}
}

// takesAll reports that no message from the peer is unwanted.
func (ep *Endpoint) takesAll() bool { return !ep.worker.drain.started && ep.state == open }
