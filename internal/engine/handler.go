package engine

import (
	"math"
	"reflect"
	"runtime"

	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/list"
)

// handlerState counts a worker's handlers, but for those on control channels.
type handlerState struct {
	running int
	handled uint64
	sent    uint64
}

// A handlerQueue holds the active messages with one id. It has a goroutine while there is one to handle.
type handlerQueue struct {
	channel  *Channel
	id       int64
	handler  Handler
	waiting  list.List[inbound]
	running  bool
	handling *inbound
	// task is set if the handler is brief, and then stands in for that goroutine.
	task *progress.Task
}

// Ready implements [progress.Work].
func (*handlerQueue) Ready() bool { return true }

// Resume implements [progress.Work]. It handles only a few, since its caller has a wait of its own to see to.
func (q *handlerQueue) Resume() { q.run(16) }

// Finish implements [progress.Work].
func (q *handlerQueue) Finish() { q.run(math.MaxInt) }

func (ch *Channel) queueFor(id int64) *handlerQueue {
	q := ch.active.queues[id]
	if q == nil {
		if ch.active.queues == nil {
			ch.active.queues = map[int64]*handlerQueue{}
		}
		q = &handlerQueue{channel: ch, id: id}
		ch.active.queues[id] = q
	}
	return q
}

func (m *inbound) queue() *handlerQueue { return m.channel.queueFor(int64(m.envelope.Type)) }

// weight is what the queue counts for in handlerState.
func (q *handlerQueue) weight() int {
	if q.channel.config.Class == Control {
		return 0
	}
	return 1
}

func (q *handlerQueue) setHandler(h Handler) {
	w := q.channel.worker
	if q.handler != nil {
		w.driver.Handlers -= q.weight()
	}
	if q.handler = h; h != nil {
		w.driver.Handlers += q.weight()
		w.driver.ExpectWork()
	}
	w.reviewDrain()
}

func (ch *Channel) enqueueActive(m *inbound) {
	q := m.queue()
	m.holder = heldForHandler
	q.waiting.Push(&m.queued)
	m.fetchWithinBudget()
	q.dispatch()
	if q.handler == nil {
		ch.worker.reviewDrain()
	}
}

func (q *handlerQueue) drop(m *inbound) {
	if len(m.flushes) > 0 {
		// They also wait for all that came before it.
		if earlier := q.lastFrom(m.endpoint, m); earlier != nil {
			earlier.flushes, m.flushes = append(earlier.flushes, m.flushes...), nil
		}
	}
	q.waiting.Remove(&m.queued)
	m.releaseFlushes()
	q.dispatch()
}

// lastFrom returns a peer's newest unhandled message, or with before set the newest that precedes that one.
func (q *handlerQueue) lastFrom(ep *Endpoint, before *inbound) *inbound {
	last := q.waiting.FindLast(func(m *inbound) bool {
		if m == before {
			before = nil
			return false
		}
		return before == nil && m.endpoint == ep
	})
	if last == nil && q.handling != nil && q.handling.endpoint == ep {
		return q.handling
	}
	return last
}

func (q *handlerQueue) discardAll() {
	for m := q.waiting.First(); m != nil; m = q.waiting.First() {
		m.discard()
	}
}

// dropFollowers comes before m is lost. It drops its sender's later messages for the same handler, which would see a gap and not know.
func (m *inbound) dropFollowers(cause error) {
	if m.holder != heldForHandler {
		return
	}
	q, ep := m.queue(), m.endpoint
	for next := q.waiting.After(&m.queued); next != nil; {
		follower := next
		switch next = q.waiting.After(&next.queued); {
		case follower.endpoint != ep:
		case ep.state == ended:
			follower.lose(cause)
		default:
			follower.discard()
		}
	}
}

// next returns the message to handle now, or nil.
func (q *handlerQueue) next() *inbound {
	m := q.waiting.First()
	if m == nil || q.handler == nil {
		return nil
	}
	// A free handler is as good as a posted receive: its message needs no budget.
	if m.stage == withSender && m.endpoint.state != ended {
		m.fetch()
	}
	if m.stage != whole {
		return nil
	}
	return m
}

// dispatch must follow every change to the queue.
func (q *handlerQueue) dispatch() {
	switch w := q.channel.worker; {
	case q.running:
	case q.handler == nil && q.waiting.Empty():
		delete(q.channel.active.queues, q.id)
	case q.next() != nil && !q.running: // fetching an empty message dispatches it
		q.running = true
		w.handlers.running += q.weight()
		w.budget.watchForStall()
		if q.task != nil {
			w.driver.Suspend(q.task, progress.Brief)
			return
		}
		w.driver.NoteWoken()
		go q.Finish()
	}
}

func (q *handlerQueue) run(most int) {
	w := q.channel.worker
	w.driver.Lock()
	defer func() {
		// A handler may also leave by runtime.Goexit, as a test that fails does.
		if q.handling != nil {
			w.driver.Lock()
			q.finishHandling()
		}
		q.running = false
		w.handlers.running -= q.weight()
		q.dispatch()
		w.reviewDrain()
		w.driver.Unlock()
	}()
	for m := q.next(); m != nil && most > 0; m, most = q.next(), most-1 {
		q.waiting.Remove(&m.queued)
		q.handling, m.holder = m, heldByNobody
		h, message := q.handler, ActiveMessage{From: m.endpoint, Source: m.envelope.Source, Payload: m.own[:m.size:m.size]}
		w.driver.Unlock()
		callHandler(h, message)
		w.driver.Lock()
		q.finishHandling()
	}
}

func (q *handlerQueue) finishHandling() {
	m := q.handling
	q.handling = nil
	q.channel.worker.handlers.handled++
	m.releaseFlushes()
	m.recycle()
}

// callHandler is the frame that CalledFromHandler looks for.
//
//go:noinline
func callHandler(h Handler, message ActiveMessage) { h(message) }

var callHandlerEntry = reflect.ValueOf(callHandler).Pointer()

// CalledFromHandler reads the stack, because a goroutine has no other identity.
func CalledFromHandler() bool {
	for stack := make([]uintptr, 64); ; stack = make([]uintptr, 4*len(stack)) {
		depth := runtime.Callers(2, stack)
		for _, pc := range stack[:depth] {
			if f := runtime.FuncForPC(pc - 1); f != nil && f.Entry() == callHandlerEntry {
				return true
			}
		}
		if depth < len(stack) {
			return false
		}
	}
}
