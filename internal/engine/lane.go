package engine

import (
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A lane is a transport's endpoint, and the messages that wait for it. Until it
// is ready it is a stub: it only queues them, and replays them in order afterwards.
type lane struct {
	endpoint *Endpoint
	carrier  *carrier
	link     uct.Endpoint
	wireUp   *wireUp // if it connects endpoint to endpoint
	deadline lockedTimer

	// clear says that the lane is ready and has nothing queued.
	clear     bool
	connected bool
	ready     bool
	failure   error

	batches           bool
	maxCopy, maxEager int

	// A message in queue overtakes those in bulk, between two segments.
	queue, bulk list[outbound]
	current     *outbound // partly sent
	pushing     bool
	backlogged  bool
	// burst is the driver's turn in which an Isend last left at once, plus 1.
	burst uint64

	arriving arrival
	scratch  [offerSize]byte
	watch    silenceWatch
}

// An eager message saves a round trip, and costs a copy if it is unexpected. So the limit grows with the round trip.
const (
	minEager = 64 << 10
	maxEager = 256 << 10
)

func (ep *Endpoint) newLane(c *carrier) *lane {
	a := c.attributes
	inFlight := int(a.Latency.Seconds() * a.Bandwidth)
	l := &lane{
		endpoint: ep, carrier: c, batches: a.Batches,
		maxCopy: min(a.MaxCopy, minEager), maxEager: min(max(minEager, 16*inFlight), maxEager),
	}
	ep.lanes[c.index] = l
	ep.worker.watchLanes()
	return l
}

func (l *lane) listOf(out *outbound) *list[outbound] {
	if out.stage == transferring {
		return &l.bulk
	}
	return &l.queue
}

func (l *lane) enqueue(out *outbound) {
	out.lane, l.clear = l, false
	l.listOf(out).push(&out.queued)
	l.push()
}

func (l *lane) remove(out *outbound) {
	l.listOf(out).remove(&out.queued)
	out.lane = nil
	if l.current == out {
		l.current = nil
	}
}

func (l *lane) next() *outbound {
	switch {
	case l.current != nil:
		return l.current
	case !l.queue.empty():
		return l.queue.first()
	default:
		return l.bulk.first()
	}
}

// push sends what is queued, as far as the transport takes it. It reports whether anything moved.
func (l *lane) push() (moved bool) {
	if !l.ready || l.pushing {
		return false
	}
	l.pushing = true
	if ep := l.endpoint; ep.peer.Worker == ep.worker.id {
		ep.worker.rouse()
	}
	var err error
	for out := l.next(); out != nil && err == nil; out = l.next() {
		sent := out.sent
		err = out.transmit(l)
		moved = moved || err == nil || out.sent != sent
	}
	l.pushing, l.clear = false, err == nil
	if err == nil {
		l.flush()
	} else {
		l.stall(err)
	}
	return moved
}

// write sends a message, or more of one.
func (l *lane) write(out *outbound, id uct.MessageID, h uct.Header, payload []byte) error {
	if len(payload) <= l.maxCopy {
		return l.link.Send(id, h, payload)
	}
	sent, err := l.link.Stream(id, h, payload, out.sent)
	out.sent, l.current = 0, nil
	if err != nil && sent > 0 {
		out.sent, l.current = sent, out
	}
	return err
}

func (l *lane) flushBatch() {
	if l.batches {
		l.flush()
	}
}

func (l *lane) flush() {
	if err := l.link.Flush(); err != nil {
		l.stall(err)
	}
}

func (l *lane) stall(err error) {
	if err == uct.ErrBusy {
		l.addToBacklog()
		return
	}
	l.ready, l.clear = false, false
	l.endpoint.worker.addChore(func() { l.abort(err) })
}

func (l *lane) addToBacklog() {
	w := l.endpoint.worker
	if !l.backlogged {
		l.backlogged = true
		w.backlog = append(w.backlog, l)
	}
	w.rouse()
}

// holdBack flushes the first Isend after a wait, and reports that it held back a later one.
func (l *lane) holdBack() bool {
	if turn := l.endpoint.worker.driver.turns + 1; l.burst != turn {
		l.burst = turn
		l.flush()
		return false
	}
	l.addToBacklog()
	l.endpoint.worker.hurryBackground()
	return true
}

// pushBacklog returns how many lanes moved.
func (w *Worker) pushBacklog() (moved int) {
	waiting := len(w.backlog)
	for i := range waiting {
		l := w.backlog[i]
		l.backlogged = false
		if l.push() {
			moved++
		}
		if !l.backlogged {
			l.endpoint.advanceClose()
		}
	}
	w.backlog = w.backlog[:copy(w.backlog, w.backlog[waiting:])]
	return moved
}

// Connected implements [uct.Receiver].
func (l *lane) Connected() {
	l.connected = true
	l.deadline.stop()
	l.checkReady()
	l.endpoint.alert()
}

func (l *lane) checkReady() {
	if l.connected && l.failure == nil && (l.wireUp == nil || l.wireUp.state == wired) {
		l.ready = true
		l.push()
		l.endpoint.advanceClose()
		l.endpoint.alert()
	}
}

// Failed implements [uct.Receiver].
func (l *lane) Failed(err error) {
	l.link = nil
	l.abort(err)
}

// abort gives a lane up. If it never connected another takes its place, and otherwise the endpoint is broken.
func (l *lane) abort(cause error) {
	if l.failure != nil {
		return
	}
	l.close(cause)
	ep := l.endpoint
	reset := fmt.Errorf("%w (%w)", ErrReset, l.carrier.named(cause))
	switch {
	case ep.saidGoodbye && ep.heardGoodbye && (l.connected || l != ep.routes[matchedRole].lane):
		ep.advanceClose()
	case ep.saidGoodbye && l.connected && slices.ContainsFunc(ep.lanes, (*lane).isUp):
		// The peer may have closed gracefully, with its goodbye still on another lane.
		ep.grace.start(ep.worker, ep.worker.config.ConnectTimeout, func() { ep.end(reset) })
	case l.connected:
		ep.suspect(reset)
	default:
		if l.wireUp != nil {
			l.advanceWireUp(wireUpMessage{step: giveUp})
		}
		if ep.isSupervised() {
			ep.noteDialFailure(l)
		}
		ep.reroute(l)
	}
}

func (l *lane) close(cause error) {
	l.failure, l.ready, l.clear = cause, false, false
	l.deadline.stop()
	if l.link != nil {
		l.link.Close()
		l.link = nil
	}
}
