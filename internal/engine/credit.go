package engine

import (
	"time"

	"github.com/gorun-mpi/gorun/internal/engine/flow"
	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/list"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// This file applies package flow: it says when credit is returned, and which messages are fetched.

// A budget is a worker's unexpected-message budget, and all that waits for some of it.
type budget struct {
	flow.Budget
	worker *Worker
	// deferred holds the messages that are still with their senders, by what they await.
	deferred  [wire.Conditions]list.List[inbound]
	creditors list.List[Endpoint]
	admitting bool
	// unanswered counts this worker's own ready-to-sends in the same way.
	unanswered [wire.Conditions]int
	stallTimer progress.Timer
}

// stallTime is how long handlers may stand still, with the budget spent, before it yields.
const stallTime = 100 * time.Millisecond

// meter marks the id of an unmetered message, or returns the credit that a metered one takes.
func (ch *Channel) meter(id uct.MessageID, size int) (uct.MessageID, int) {
	if ch.config.Class != Metered {
		return id | wire.Unmetered, 0
	}
	return id, flow.Cost(size)
}

// costOf is what the sender has spent on an eager message.
func costOf(id uct.MessageID, size int) int {
	if id&wire.Unmetered != 0 {
		return 0
	}
	return flow.Cost(size)
}

func (ep *Endpoint) drawCreditForHandler(id uct.MessageID, cost int) bool {
	return ep.worker.handlers.running > 0 && ep.credit.Draw(cost, id == wire.ActiveID, CalledFromHandler)
}

// chargeWindow accounts for an eager message from the peer, and returns credit if it is due.
// It ends the endpoint, and reports false, if the peer broke the protocol.
func (ep *Endpoint) chargeWindow(id uct.MessageID, header wire.Message, size int) bool {
	if !ep.lanes.Known || size > wire.MaxEager || !header.Key.Valid() || !ep.window.Spend(costOf(id, size)) {
		ep.EndLocked(wire.Violation("an eager message of %d bytes with the header %+v, and the credit %+v", size, header, ep.window))
		return false
	}
	if ep.window.DueAfter(0) {
		ep.repay()
	}
	return true
}

// repay returns the credit that the peer has spent, now or once the budget allows.
func (ep *Endpoint) repay() {
	switch b := &ep.worker.budget; {
	case ep.creditor.Listed():
	case b.Spent() && ep.window.Owes(false):
		b.creditors.Push(&ep.creditor)
	default:
		ep.sendCredit(false)
	}
}

func (ep *Endpoint) sendCredit(forHandlers bool) {
	if ep.window.Owes(forHandlers) && !ep.closing.saidGoodbye {
		ep.post(wire.Credit{Bytes: ep.window.Repay(forHandlers), ForHandlers: forHandlers}.Encode(wire.CreditID))
	}
}

func (ep *Endpoint) closeWindow() {
	b := &ep.worker.budget
	if ep.window.Close(&b.Budget); ep.creditor.Listed() {
		b.creditors.Remove(&ep.creditor)
	}
}

// fetchWithinBudget fetches a waiting message whose sender needs no receive, now or once the budget allows.
func (m *inbound) fetchWithinBudget() {
	switch b := &m.endpoint.worker.budget; {
	case m.stage != withSender || m.awaits == wire.Match:
	case m.endpoint.state == closing: // its user may be waiting in Close, and receive nothing
		m.fetch()
	default:
		b.deferred[m.awaits].Push(&m.deferred)
		b.admit()
		b.watchForStall()
	}
}

func (m *inbound) undefer() {
	if m.deferred.Listed() {
		m.endpoint.worker.budget.deferred[m.awaits].Remove(&m.deferred)
	}
}

func (b *budget) hasDeferred() bool {
	return !b.deferred[wire.Budget].Empty() || !b.deferred[wire.BudgetForHandler].Empty()
}

// release takes a message off the account.
func (b *budget) release(bytes int) {
	if b.Release(bytes); b.hasDeferred() || !b.creditors.Empty() {
		b.admit()
	}
}

// admit serves those who wait, as far as the budget goes.
func (b *budget) admit() {
	if b.admitting {
		return
	}
	b.admitting = true
	// Credit goes first. Otherwise each deferred message would take what the last one freed, and none be eager.
	for !b.creditors.Empty() && !b.Spent() {
		b.creditors.Pop().sendCredit(false)
	}
	// Handlers that wait for each other's budget would wait for ever, so they go past it.
	for q := &b.deferred[wire.BudgetForHandler]; !q.Empty() && (!b.Spent() || b.unanswered[wire.BudgetForHandler] > 0); {
		m := q.First()
		m.endpoint.sendCredit(true)
		m.fetch()
	}
	for q := &b.deferred[wire.Budget]; !q.Empty() && !b.Spent(); {
		q.First().fetch()
	}
	b.admitting = false
}

func (b *budget) noteUnanswered(awaits wire.Condition) {
	if b.unanswered[awaits]++; awaits == wire.BudgetForHandler {
		b.admit()
	}
	b.watchForStall()
}

// mayBeStalled reports that a peer waits for this budget while the worker waits for a peer, with a handler under way.
func (b *budget) mayBeStalled() bool {
	return b.worker.handlers.running > 0 && b.hasDeferred() && b.unanswered != [wire.Conditions]int{}
}

// watchForStall covers the cycles that admit cannot see, such as a handler that
// waits for a mutex whose holder waits for a peer's budget. This one then yields a step.
func (b *budget) watchForStall() {
	if !b.mayBeStalled() {
		return
	}
	w, handled := b.worker, b.worker.handlers.handled
	b.stallTimer.Start(&w.driver, stallTime, func() {
		if b.mayBeStalled() && w.handlers.handled == handled {
			b.Yield()
			b.admit()
		}
		b.watchForStall()
	})
}
