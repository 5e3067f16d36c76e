package engine

import (
	"time"

	"github.com/gorun-mpi/gorun/internal/arena"
	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/list"
)

const (
	// maxPiece makes the cost of a claim small, and keeps the place where the two sides meet from wandering.
	maxPiece = 128 << 10
	// pieceAlignment keeps the two sides out of each other's cache lines, and out of reach of each other's prefetches.
	pieceAlignment = 4 << 10
	// piecesPerTurn bounds how long a poll copies, and so holds the worker's lock.
	piecesPerTurn = 4
	// headStart is time enough for a sender that is polling to begin to write.
	headStart = 5 * time.Microsecond
)

// A transfer is one side's part in a direct rendezvous. See direct.go.
type transfer struct {
	queue  *transferQueue // never changes
	node   list.Node[transfer]
	listed *list.List[transfer] // while it has pieces to copy
	// One of these is its message.
	in  *inbound
	out *outbound
	// grant is of this side's buffer, and peer is the other's. Either may be none.
	grant arena.Grant
	peer  arena.View

	size, pieceSize, pieces int
	copied                  int // pieces, by this side
	fromEnd                 bool

	// offered is a sender's. It outlasts the grant, since a ready-to-send that has begun to leave must not change.
	offered arena.Location

	// These are a receiver's. If it is spoilt, segments will replace all that was copied.
	spoilt, abandoned bool
	cause             error
	readsFrom         time.Duration // or 0 for at once
}

// divide cuts the payload into pieces of about one size. Their number is even, so that each side can take half.
func (t *transfer) divide(size int) {
	pairs := min(divideUp(size, 2*maxPiece), arena.MaxPieces/2)
	t.size, t.pieceSize = size, divideUp(size, 2*pairs*pieceAlignment)*pieceAlignment
	t.pieces = divideUp(size, t.pieceSize)
}

func divideUp(a, b int) int { return (a + b - 1) / b }

// nextPiece returns the bounds of the piece that this side has just claimed.
func (t *transfer) nextPiece() (start, end int) {
	index := t.copied
	if t.copied++; t.fromEnd {
		index = t.pieces - t.copied
	}
	return index * t.pieceSize, min((index+1)*t.pieceSize, t.size)
}

// dequeue stops the copying, and reports whether it was under way.
func (t *transfer) dequeue() bool {
	if t.listed == nil {
		return false
	}
	t.listed.Remove(&t.node)
	t.listed = nil
	return true
}

// endTransfer ends the one that a message has, if any. The peer must not be writing, unless it is dead. It is inlined.
func endTransfer(of **transfer) {
	if *of != nil {
		(*of).end()
		*of = nil
	}
}

func (t *transfer) end() {
	t.dequeue()
	t.grant.Release()
	t.peer.Release()
	if t.out != nil {
		t.queue.sends--
	}
	*t = transfer{queue: t.queue, node: t.node}
	t.queue.spare.Put(t)
}

// A transferQueue is a worker's transfers that have pieces to copy. They are copied as the worker is polled.
type transferQueue struct {
	worker *Worker
	// Those that are owed come first. With the optional ones, this side only helps its peer.
	owed, optional list.List[transfer]
	sends          int // transfers that are a sender's, listed or not
	backlogged     bool
	spare          list.Stack[transfer]
	// read and written count bytes.
	read, written int
	// orphans are lost but for a piece that is being written. No packet can tell of its end, so a timer looks.
	orphans     []*inbound
	orphanTimer progress.Timer
}

func (q *transferQueue) addOrphan(m *inbound) {
	const pause = 5 * time.Millisecond
	q.orphans = append(q.orphans, m)
	q.orphanTimer.Start(&q.worker.driver, pause, q.reviewOrphans)
}

// reviewOrphans loses them anew, which keeps those that are still being written.
func (q *transferQueue) reviewOrphans() {
	orphans := q.orphans
	q.orphans = nil
	for _, m := range orphans {
		m.lose(m.direct.cause)
	}
}

func (q *transferQueue) get() *transfer {
	t := q.spare.Get()
	if t == nil {
		t = &transfer{queue: q}
		t.node.Owner = t
	}
	return t
}

func (ep *Endpoint) startCopying(t *transfer, optional bool) {
	q := t.queue
	// A side keeps to its end whichever way a message goes, so that each half stays in one core's cache.
	t.fromEnd = ep.worker.ID() > ep.lanes.Peer.Worker && (t.out != nil || !t.grant.Location.IsZero())
	if t.listed = &q.owed; optional {
		t.listed = &q.optional
	}
	t.listed.Push(&t.node)
	q.schedule()
}

func (q *transferQueue) next() *transfer {
	if !q.owed.Empty() {
		return q.owed.First()
	}
	return q.optional.First()
}

func (q *transferQueue) schedule() {
	if d := &q.worker.driver; !q.backlogged && q.next() != nil {
		q.backlogged = true
		d.AddBacklog(q)
		d.WakeBackground()
	}
}

// Retry implements [progress.Backlogged].
func (q *transferQueue) Retry() bool {
	t := q.next()
	switch {
	case t == nil:
	case t.out != nil:
		t.out.writePieces()
	case t.readsFrom == 0 || progress.Now() >= t.readsFrom:
		t.in.readPieces()
	}
	q.backlogged = false
	q.schedule()
	return t != nil
}
