package tcp

import "github.com/gorun-mpi/gorun/transport/uct/internal/sock"

// An endpoint that can resume keeps a copy of what it has written until that is safe with the peer.
//
// On a direct connection a byte is safe once the peer's kernel has acknowledged it, because the peer reads
// a broken socket to its end. So a long payload is not copied as it is written. Stream reports only the
// part that is safe, and its caller holds the rest. What is still in flight at the end is copied. The socket's
// buffer bounds that.
//
// A proxy acknowledges what it may yet lose, and under TLS the kernel counts other bytes. Then only the
// peer's own acknowledgement will do, and no message begins while a whole window lacks one.
//
// Either way an acknowledgement rides on a message now and then, so short exchanges need no system call for it.
const (
	acknowledgeAbove = 4 << 10   // bytes that were read, which the next message acknowledges
	aloneAbove       = 256 << 10 // bytes that are acknowledged with no message to ride on, unless the connection is direct
	askKernelEvery   = 64 << 10  // bytes that were written and not acknowledged by the peer
	window           = 8 << 20

	// In an exchange each side writes before it reads, so little is acknowledged at first. A payload
	// with more than longTail in flight waits a few polls, and more while they bring bytes, before that is copied.
	longTail  = 64 << 10
	idlePolls = 4
	mostPolls = 16
)

// A ledger counts the bytes of an endpoint's two streams, over all of its connections.
type ledger struct {
	received, acknowledged uint64 // of the peer's stream
	kept                   backlog
	// written is how far the current connection has got in this side's stream. It is short of kept.end after a
	// resume, and past it while Stream's caller holds the bytes in between.
	written uint64
	unasked int // bytes since kept was last trimmed
	direct  bool

	// Of the message that Stream has begun:
	payloadAt uint64 // where in the stream
	polls     int    // that it has waited for
	polledAt  uint64 // what was received before the last

	breakage breakage
}

// moved rises whenever bytes are known to have crossed.
func (l *ledger) moved() uint64 { return l.received + l.kept.start }

func (l *ledger) owed() uint64 { return l.received - l.acknowledged }

func (l *ledger) isFull() bool { return !l.direct && l.kept.size() >= window }

// unkept is how many bytes were written and are neither safe nor copied.
func (l *ledger) unkept() int { return int(max(l.written, l.kept.end) - l.kept.end) }

// noteRead counts bytes that were read.
func (e *endpoint) noteRead(n int) {
	if l := e.ledger; l != nil {
		if l.received += uint64(n); l.owed() >= acknowledgeAbove {
			e.out.gated = true
			e.scheduleAcknowledgement()
		}
	}
}

// owesAcknowledgement says that one should leave now, by itself. None can in the middle of a message.
func (e *endpoint) owesAcknowledgement() bool {
	return e.out.gated && !e.ledger.direct && e.ledger.owed() >= aloneAbove && e.state == open && !e.out.midMessage
}

// scheduleAcknowledgement leaves it to the next Progress, so that a prompt answer can carry it.
func (e *endpoint) scheduleAcknowledgement() {
	if e.owesAcknowledgement() {
		e.deferWork()
	}
}

// passGate comes before a message while the writer is gated, and says whether the message may begin.
func (e *endpoint) passGate() bool {
	l := e.ledger
	if l.owed() >= acknowledgeAbove && e.out.end+frameSize <= outSize {
		encodeControl((*[frameSize]byte)(e.hold(frameSize)), controlAcknowledgement, l.received)
		l.acknowledged = l.received
	}
	e.out.gated = l.owed() >= acknowledgeAbove || l.isFull()
	return !l.isFull()
}

// onAcknowledgement says whether the peer could have got so far.
func (l *ledger) onAcknowledgement(offset uint64) bool {
	if offset > l.written {
		return false
	}
	l.kept.trim(offset)
	l.unasked = min(l.unasked, l.kept.size())
	return true
}

// noteWritten follows a write of n bytes, which began with held and frame.
func (e *endpoint) noteWritten(n int, held, frame []byte) {
	l, at := e.ledger, e.ledger.written
	l.written += uint64(n)
	if l.unasked += n; l.unasked >= askKernelEvery {
		e.askKernel()
	}
	e.keep(at, held)
	e.keep(at+uint64(len(held)), frame)
}

// keep copies what is written and not safe of data, which lies at this offset in the stream.
func (e *endpoint) keep(at uint64, data []byte) {
	l := e.ledger
	if end := min(l.written, at+uint64(len(data))); at <= l.kept.end && l.kept.end < end {
		l.kept.add(data[l.kept.end-at : end-at])
		e.out.gated = e.out.gated || l.isFull()
	}
}

// taken is how much of the payload that has begun its caller may forget.
func (e *endpoint) taken() int {
	return int(e.ledger.kept.end + uint64(len(e.out.held())) - e.ledger.payloadAt)
}

// keepPayload follows a write of a payload that has begun, and returns how much of it is taken.
func (e *endpoint) keepPayload(payload []byte) int {
	l := e.ledger
	if l.direct && (l.written < l.payloadAt+uint64(len(payload)) || e.awaitsPoll()) {
		payload = payload[:1] // only a total above 0 says that it has begun
	}
	e.keep(l.payloadAt, payload)
	return e.taken()
}

// awaitsPoll says whether a payload that is all written should wait for one more Progress.
func (e *endpoint) awaitsPoll() bool {
	l := e.ledger
	if l.polls > 0 {
		e.askKernel()
	}
	if l.unkept() <= longTail || l.polls == mostPolls || l.polls > idlePolls && l.polledAt == l.received {
		return false
	}
	l.polls++
	l.polledAt, e.iface.retries = l.received, true
	return true
}

// askKernel forgets what the peer's kernel has, if that makes it safe.
func (e *endpoint) askKernel() {
	l := e.ledger
	if l.unasked = 0; l.direct {
		l.kept.trim(l.written - min(l.written, uint64(sock.Unacknowledged(e.fd))))
	}
}
