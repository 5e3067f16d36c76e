package tcp

import "github.com/gorun-mpi/gorun/transport/uct"

// Endpoints that can resume also send each other control frames, between messages. Such a frame has
// a marker of its own and no payload, and its id says what it is. It is part of the stream like any other.
const (
	controlMarker = 0xA8

	controlAcknowledgement uct.MessageID = 1 // header.A is how much of the stream has come
	controlEnd             uct.MessageID = 2 // the sender has closed, so there is nothing to resume
)

func encodeControl(b *[frameSize]byte, id uct.MessageID, value uint64) {
	encodeFrame(b, id, uct.Header{A: value}, 0)
	b[0] = controlMarker
}

// sayEnd spares the peer a dial, if the frame can leave at once.
func (e *endpoint) sayEnd() {
	if w := &e.out; e.ledger != nil && e.state == open && !w.isPending() && !w.midMessage {
		encodeControl(&w.frame, controlEnd, 0)
		_, _ = e.stream.write(w.frame[:], nil, nil)
	}
}

// onControl acts on a frame that is not a message's, and says whether it makes sense.
func (e *endpoint) onControl(marker byte, f *frame) bool {
	switch {
	case e.ledger == nil || marker != controlMarker:
		return false
	case f.id == controlAcknowledgement:
		return e.ledger.onAcknowledgement(f.header.A)
	case f.id == controlEnd:
		e.state = broken // so that it is not answered
		e.Fail(e.link.Wrap(uct.ErrClosed))
		return true
	}
	return false
}
