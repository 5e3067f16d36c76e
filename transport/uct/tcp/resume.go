package tcp

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"time"

	"github.com/gorun-mpi/gorun/internal/tcpwatch"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/link"
)

// An endpoint resumes its streams at the very byte, so its frames and its receiver know nothing of it.
//
//	open ──► broken ──► suspended ──► resuming ──► open
//	            ▲                         │
//	            └─────────────────────────┘
//
// It reads a broken socket to its end and closes it before the link takes another. On that one each side
// first says, in 8 little-endian bytes, how much it has received. The other sends again from there.

const (
	offsetSize = 8
	// steadyAfter is how long a connection that carries nothing must last, for the next to be dialed at once.
	steadyAfter = time.Second
	// triesBeforeLeaving retransmissions in a row take Linux at least 1.4 seconds.
	triesBeforeLeaving = 3
)

// A breakage is what an endpoint knows of its latest break.
type breakage struct {
	cause  error
	at     time.Time
	moved  uint64        // bytes that had crossed by then
	pause  time.Duration // before the dial
	heard  uint64        // as in a uct.Silence
	leftAt uint64        // 1 + the bytes that were safe when it last left a silent connection

	offset [offsetSize]byte // the peer's
	filled int              // of offset
}

// breakOff has the reader come to the end of the stream. The kernel acknowledges nothing more from then on.
func (e *endpoint) breakOff(cause error) {
	e.state, e.out.failure, e.out.full = broken, cause, false
	e.stream.abort()
}

// routes returns what to dial. Without any, the peer must do that.
func (e *endpoint) routes() []string {
	if e.targets == nil {
		e.targets, _, _ = e.iface.route(e.link.Peer.Worker, e.link.PeerAddress())
	}
	return e.targets
}

// leaveIfSilent breaks a connection that goes unanswered, if another address may work. It does so only once
// while nothing gets through, so that a path which carries handshakes and no data still counts as silent.
func (e *endpoint) leaveIfSilent(delivery tcpwatch.Delivery) {
	l, b := e.ledger, &e.ledger.breakage
	if !delivery.Pending && !e.out.isPending() && !e.out.midMessage {
		b.leftAt = 0 // all has got through, though it may be too little for the peer to acknowledge
	}
	if delivery.Pending && delivery.Tries >= triesBeforeLeaving && b.leftAt != 1+l.kept.start && len(e.routes()) > 1 {
		b.leftAt, b.moved, b.heard = 1+l.kept.start, l.moved(), delivery.Answers // the same silence goes on
		e.breakOff(errNoAcknowledgement)
	}
}

// suspend gives up a connection that was read to its end.
func (e *endpoint) suspend(cause error) {
	b, moved := &e.ledger.breakage, e.ledger.moved()
	if moved == b.moved && time.Since(b.at) < steadyAfter {
		b.pause = link.NextPause(b.pause)
	} else {
		b.pause = 0
	}
	if moved != b.moved {
		b.heard++
	}
	b.cause, b.at, b.moved, b.filled = cause, time.Now(), moved, 0
	e.link.Suspend(e.routes(), b.pause)
	e.detach()
	e.state, e.in.unread = suspended, false
	e.out.failure, e.out.full, e.out.watching, e.out.behind = nil, false, false, false
}

// beginResume tells the peer how much has come.
func (e *endpoint) beginResume() {
	if b := &e.ledger.breakage; b.cause == nil { // only the peer had the first connection
		b.cause = io.ErrUnexpectedEOF
	}
	e.state, e.ledger.acknowledged = resuming, e.ledger.received
	e.in.awaitsOffset = true
	if n, err := e.stream.write(binary.LittleEndian.AppendUint64(nil, e.ledger.received), nil, nil); err != nil {
		e.breakOff(err)
	} else if n < offsetSize {
		e.breakOff(io.ErrShortWrite)
	}
}

// readOffset takes in how much the peer has, and says whether the socket may have more.
func (e *endpoint) readOffset() (n int, more bool, err error) {
	b, l := &e.ledger.breakage, e.ledger
	n, err = e.stream.read(b.offset[b.filled:], nil)
	if b.filled += n; b.filled < offsetSize {
		return n, false, err
	}
	offset := binary.LittleEndian.Uint64(b.offset[:])
	if offset < l.kept.start || offset > max(l.kept.end, l.written) {
		e.Fail(e.link.Wrap(fmt.Errorf("%w: cannot resume after %w: the peer has %d bytes, though %d were acknowledged and %d sent",
			uct.ErrClosed, b.cause, offset, l.kept.start, max(l.kept.end, l.written))))
		return n, false, nil
	}
	l.kept.trim(offset)
	l.written, l.unasked = offset, 0
	e.in.awaitsOffset, e.out.behind = false, offset < l.kept.end
	if !e.out.behind && !e.out.midMessage {
		b.heard++ // the peer has all, so the next break begins another silence
	}
	if e.state == resuming {
		e.state = open
	}
	e.out.gated = true
	e.deferWork()
	return n, true, nil
}

// catchUp writes again what the peer lacks, and says whether it all went.
func (e *endpoint) catchUp() bool {
	l := e.ledger
	for piece := range l.kept.from(l.written) {
		n, err := e.stream.write(piece, nil, nil)
		if l.written += uint64(n); err != nil {
			e.breakOff(err)
			return false
		}
		if n < len(piece) {
			e.stall()
			return false
		}
	}
	e.out.behind = false
	return true
}

// breakSilence is the Silence of an endpoint that waits for its next connection.
func (e *endpoint) breakSilence() uct.Silence {
	b := &e.ledger.breakage
	why := cmp.Or(e.out.failure, b.cause)
	cause := fmt.Errorf("the connection broke (%w), and no other has taken its place", why)
	if failure := e.link.RedialFailure(); failure != nil {
		cause = fmt.Errorf("the connection broke (%w), and cannot be made again: %w", why, failure)
	}
	// One side or the other is trying all the time.
	return uct.Silence{Cause: cause, Heard: 1 + b.heard, Tries: uint64(time.Since(e.made))}
}
