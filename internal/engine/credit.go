package engine

import (
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// Flow control. A sender spends credit on each eager message, and the receiver
// returns it while what it holds is under roomLimit. A sender without credit makes
// an offer instead, which can still be matched, and is fetched once there is room.
// So a worker holds at most roomLimit, plus one message and the credit that is out.
const (
	roomLimit = 64 << 20
	// firstWindows is shared among the peers as their first credit.
	firstWindows = 4 << 20
	// windowReserve goes to peers that run out although there is room.
	windowReserve = 8 << 20
	minWindow     = 4 << 10
	// bookkeeping is what an inbound and its share of the tables weigh.
	bookkeeping = 384
	// stallTime is how long handlers may stand still, with the room full, before the bound yields.
	stallTime = 100 * time.Millisecond
)

// cost is the most memory that a receiver needs to hold a message, since buffers come in classes.
func cost(size int) int { return size + size>>2 + bookkeeping }

// room is a worker's account of the metered messages that it holds.
type room struct {
	held        int
	limit       int // roomLimit, unless it has yielded
	firstWindow int
	reserve     int

	// These wait for room: offers to be fetched, and endpoints to be given their credit.
	deferred, deferredFromHandlers list[inbound]
	creditors                      list[Endpoint]
	admitting                      bool

	// unanswered counts this worker's own offers, by their reason.
	unanswered [handlerNeedsRoom + 1]int
	stallTimer lockedTimer
}

func (r *room) init(peers int) {
	r.limit, r.reserve = roomLimit, windowReserve
	r.firstWindow = max(minWindow, firstWindows/max(2, peers))
}

func (r *room) full() bool { return r.held >= r.limit }

func (r *room) hasOffers() bool { return !r.deferred.empty() || !r.deferredFromHandlers.empty() }

// owedAfter is what will be owed once an eager message has come.
func (ep *Endpoint) owedAfter(id uct.MessageID, size int) int {
	if id&unmetered != 0 {
		return ep.owed
	}
	return ep.owed + cost(size)
}

func (ep *Endpoint) needsReview(owed int, h uct.Header, size int) bool {
	const signBits = 1<<63 | 1<<31
	return 2*owed >= ep.window || size > maxEager || h.B&signBits != 0
}

// spend accounts for an eager message from the peer, and returns credit if it is due.
// It ends the endpoint, and reports false, if the peer broke the protocol.
func (ep *Endpoint) spend(id uct.MessageID, h uct.Header, size int) bool {
	if ep.owed = ep.owedAfter(id, size); !ep.needsReview(ep.owed, h, size) {
		return true
	}
	if !ep.known || size > maxEager || key(h.B).source() < 0 || key(h.B).tag() < 0 || ep.owed > ep.window {
		ep.end(violation("an eager message of %d bytes with the header %x, and %d spent of a credit of %d", size, h, ep.owed, ep.window))
		return false
	}
	ep.repay()
	return true
}

// repay returns the credit that the peer has spent, now or when there is room.
func (ep *Endpoint) repay() {
	r := &ep.worker.room
	switch {
	case ep.saidGoodbye || ep.creditor.listed() || ep.owed == 0 && !ep.handlerCredit.granted:
	case r.full():
		r.creditors.push(&ep.creditor)
	default:
		owed := ep.owed
		ep.owed, ep.handlerCredit.granted = 0, false
		ep.post(msgCredit, uct.Header{A: uint64(owed)}, nil)
	}
}

// widenWindow answers a peer that ran out of credit.
func (ep *Endpoint) widenWindow() {
	r := &ep.worker.room
	if ep.state == ended {
		return
	}
	if !r.full() {
		more := min(ep.window, r.reserve/2)
		r.reserve -= more
		ep.window += more
		ep.owed += more
	}
	ep.repay()
}

// closeWindow takes back what an endpoint that has ended had of the reserve.
func (ep *Endpoint) closeWindow() {
	r := &ep.worker.room
	r.reserve += max(0, ep.window-r.firstWindow)
	if ep.creditor.listed() {
		r.creditors.remove(&ep.creditor)
	}
}

// seekRoom fetches a waiting message whose sender needs no receive, now or when there is room.
func (m *inbound) seekRoom() {
	if m.stage != offered || m.reason == needsReceive {
		return
	}
	if m.endpoint.state == closing { // its user may be waiting in Close, and make no room
		m.fetch()
		return
	}
	w := m.endpoint.worker
	m.deferredList().push(&m.deferred)
	w.admit()
	w.watchForStall()
}

func (m *inbound) deferredList() *list[inbound] {
	r := &m.endpoint.worker.room
	if m.reason == handlerNeedsRoom {
		return &r.deferredFromHandlers
	}
	return &r.deferred
}

func (m *inbound) undefer() {
	if m.deferred.listed() {
		m.deferredList().remove(&m.deferred)
	}
}

// release takes a message off the account.
func (w *Worker) release(charge int) {
	r := &w.room
	r.held -= charge
	if r.held < roomLimit/2 {
		r.limit = roomLimit
	}
	if r.hasOffers() || !r.creditors.empty() {
		w.admit()
	}
}

// admit serves those who wait for room, as far as there is some.
func (w *Worker) admit() {
	r := &w.room
	if r.admitting {
		return
	}
	r.admitting = true
	// Credit goes first. Otherwise each offer would take the room that the last message left, and every message be offered.
	for !r.creditors.empty() && !r.full() {
		ep := r.creditors.first()
		r.creditors.remove(&ep.creditor)
		ep.repay()
	}
	// Handlers that wait for each other's room would wait for ever, so they go past the bound.
	for !r.deferredFromHandlers.empty() && (!r.full() || r.unanswered[handlerNeedsRoom] > 0) {
		m := r.deferredFromHandlers.first()
		m.endpoint.repayHandlers()
		m.fetch()
	}
	for !r.deferred.empty() && !r.full() {
		r.deferred.first().fetch()
	}
	r.admitting = false
}

// noteOffer counts an offer that this worker made.
func (w *Worker) noteOffer(reason offerReason) {
	w.room.unanswered[reason]++
	if reason == handlerNeedsRoom {
		w.admit()
	}
	w.watchForStall()
}

// mayBeStalled reports that a peer waits for this worker's room while it waits for a peer, with a handler under way.
func (w *Worker) mayBeStalled() bool {
	r := &w.room
	return w.handlers.running > 0 && r.hasOffers() && r.unanswered != [len(r.unanswered)]int{}
}

// watchForStall covers the cycles that admit cannot see, such as a handler that
// waits for a mutex whose holder waits for room: the bound then yields a step.
func (w *Worker) watchForStall() {
	if !w.mayBeStalled() {
		return
	}
	r, handled := &w.room, w.handlers.handled
	r.stallTimer.start(w, stallTime, func() {
		if w.mayBeStalled() && w.handlers.handled == handled {
			r.limit = max(r.limit, r.held) + roomLimit/8
			w.admit()
		}
		w.watchForStall()
	})
}
