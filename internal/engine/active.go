package engine

import (
	"context"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
)

// A receiver holds an active message whole, so a client may send less than a rank.
const maxActiveThroughListener = 1 << 30

var errActiveTooLong = fmt.Errorf("an active message holds at most %d bytes", wire.MaxActive)

// An ActiveMessage is what a handler is given. Its payload is valid until the handler returns.
type ActiveMessage struct {
	From    *Endpoint
	Source  int32
	Payload []byte
}

// A Handler takes the active messages with one id, one at a time and in each
// sender's order. It runs on a goroutine of its own, and may call anything.
type Handler func(ActiveMessage)

// activeState is a channel's part in active messages.
type activeState struct {
	queues map[int64]*handlerQueue
	// unhandled holds the peers that may not yet have handled all they were sent,
	// each with the value of sent after the last.
	unhandled map[*Endpoint]uint64
	sent      uint64
}

// Handle sets the handler for an id, or removes it if h is nil. Messages wait while their id has none.
func (ch *Channel) Handle(id int64, h Handler) { ch.handle(id, h, false) }

// HandleBriefly is Handle for a handler that runs none of the user's code, and waits for no other call of this rank's.
// A caller that polls runs it, which saves two switches of threads if that caller is locked to its own.
func (ch *Channel) HandleBriefly(id int64, h Handler) { ch.handle(id, h, true) }

func (ch *Channel) handle(id int64, h Handler, brief bool) {
	w := ch.worker
	w.driver.Lock()
	defer w.driver.Unlock()
	if ch.err == nil {
		q := ch.queueFor(id)
		if q.task = nil; brief {
			q.task = new(progress.Task)
			q.task.Init(q)
		}
		q.setHandler(h)
		q.dispatch()
	}
}

// SendActive sends a payload to the peer's handler for id. It waits for the peer's budget, never for the handler.
func (ch *Channel) SendActive(ctx context.Context, to *Endpoint, source int32, id int64, payload []byte) error {
	w, envelope := ch.worker, Envelope{Source: source, Type: uint64(id)}
	if err := ctx.Err(); err != nil {
		return neverSent(to, envelope, payload, err)
	}
	w.driver.Lock()
	defer w.driver.Unlock()
	if l := ch.sendAtOnce(to, wire.ActiveID, envelope, payload); l != nil {
		ch.noteActiveSend(to)
		l.FlushBatch()
		return nil
	}
	op, turns := ch.newOperation(Sending, to, envelope, payload), w.driver.Turns()
	err := op.awaitSendUnlocking(ctx, op.startBlockingSendUnlocking(ctx, sendMode{id: wire.ActiveID}))
	if w.driver.Turns() != turns && w.driver.Handlers > 0 && !w.driver.Spinning() {
		w.driver.HandOver() // for the reply, which no call will wait for
	}
	return err
}

// IsendActive is SendActive that does not block.
func (ch *Channel) IsendActive(to *Endpoint, source int32, id int64, payload []byte) *Request {
	return ch.isend(to, wire.ActiveID, Envelope{Source: source, Type: uint64(id)}, payload)
}

func (ch *Channel) noteActiveSend(to *Endpoint) {
	if to.state == ended && to.session != nil && to.session.released {
		return // the send fails, and no later Close would forget the endpoint
	}
	a := &ch.active
	if a.unhandled == nil {
		a.unhandled = map[*Endpoint]uint64{}
	}
	a.sent++
	a.unhandled[to] = a.sent
	if ch.config.Class != Control {
		ch.worker.handlers.sent++
	}
}

// ActiveSent returns how many active messages have ever been sent on the channel.
func (ch *Channel) ActiveSent() uint64 {
	ch.worker.driver.Lock()
	defer ch.worker.driver.Unlock()
	return ch.active.sent
}

// FlushActive returns once the peers have handled all that was sent on the channel
// before it. If one of them fails, it waits for the rest and returns an [OpError].
func (ch *Channel) FlushActive(ctx context.Context) error {
	ch.worker.driver.Lock()
	defer ch.worker.driver.Unlock()
	if ch.err != nil {
		return &OpError{Direction: Sending, Err: ch.err}
	}
	rounds := ch.requestHandled()
	defer rounds.retract()
	err := ch.worker.driver.AwaitUnlocking(ctx, func() bool { return ch.err != nil || rounds.answered() })
	if err == nil && !rounds.answered() {
		err = ch.err
	}
	if err != nil {
		return &OpError{Direction: Sending, Err: err}
	}
	return rounds.conclude()
}

// handledRounds are one FlushActive's requests.
type handledRounds []handledRound

type handledRound struct {
	*flushRound
	channel  *Channel
	endpoint *Endpoint
	sent     uint64
}

func (ch *Channel) requestHandled() handledRounds {
	var rounds handledRounds
	for ep, sent := range ch.active.unhandled {
		round := handledRound{&flushRound{}, ch, ep, sent}
		ep.requestFlush(round.flushRound, wireup.Messages, wire.Flush{Handled: true, Context: ch.context})
		rounds = append(rounds, round)
	}
	return rounds
}

func (rounds handledRounds) answered() bool {
	for _, round := range rounds {
		if round.unanswered > 0 {
			return false
		}
	}
	return true
}

func (rounds handledRounds) retract() {
	for _, round := range rounds {
		round.endpoint.retractFlushes(round.flushRound)
	}
}

func (rounds handledRounds) conclude() error {
	var err error
	for _, round := range rounds {
		if unhandled := round.channel.active.unhandled; unhandled[round.endpoint] == round.sent {
			delete(unhandled, round.endpoint)
		}
		if round.failure != nil {
			err = &OpError{Direction: Sending, Endpoint: round.endpoint, Err: round.failure}
		}
	}
	return err
}

// An activeFlush is a peer's FlushActive. It rides on that peer's last message in each queue.
type activeFlush struct {
	endpoint  *Endpoint
	token     uint64
	unhandled int
}

func (a *activeState) attach(flush *activeFlush) {
	for _, q := range a.queues {
		if last := q.lastFrom(flush.endpoint, nil); last != nil {
			last.flushes = append(last.flushes, flush)
			flush.unhandled++
		}
	}
}

func (f *activeFlush) countDown() {
	if f.unhandled--; f.unhandled == 0 {
		f.endpoint.post(wire.Flush{Token: f.token}.Encode(wire.FlushedID))
	}
}

func (m *inbound) releaseFlushes() {
	flushes := m.flushes
	m.flushes = nil
	for _, flush := range flushes {
		flush.countDown()
	}
}

// stop drops the handlers, and the messages that wait for them.
func (a *activeState) stop() {
	for _, q := range a.queues {
		q.setHandler(nil)
		q.discardAll()
	}
}
