package tcp

import (
	"fmt"
	"sync"

	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/transport/uct"
)

var outPool = sync.Pool{New: func() any { return new([outSize]byte) }}

// A writer is the sending half of an endpoint.
type writer struct {
	buffer      *[outSize]byte // from outPool, while bytes are held
	start, end  int            // of the held bytes
	full        bool           // the last write left something over
	watching    bool           // the socket set reports room
	unconfirmed bool           // the kernel may hold bytes that the peer has not acknowledged
	behind      bool           // the peer lacks bytes that an earlier connection took
	gated       bool           // the next message must pass the gate; see acknowledge.go
	midMessage  bool           // Stream has begun one and not finished it
	failure     error          // why the endpoint is broken
	frame       [frameSize]byte
}

func (w *writer) held() []byte {
	if w.buffer == nil {
		return nil
	}
	return w.buffer[w.start:w.end]
}

// isPending says that bytes wait for the socket.
func (w *writer) isPending() bool { return w.buffer != nil || w.behind }

func (w *writer) release() {
	if w.buffer != nil {
		outPool.Put(w.buffer)
	}
	w.buffer, w.start, w.end = nil, 0, 0
}

// hold returns room for n more bytes, which the caller knows to fit.
func (e *endpoint) hold(n int) []byte {
	w := &e.out
	if w.buffer == nil {
		w.buffer = outPool.Get().(*[outSize]byte)
		e.deferWork()
	}
	w.end += n
	return w.buffer[w.end-n : w.end]
}

func (e *endpoint) Send(id uct.MessageID, header uct.Header, payload []byte) error {
	if e.state != open {
		return e.refusal()
	}
	if len(payload) > maxCopy {
		return fmt.Errorf("tcp: Send takes at most %d bytes, not %d; use Stream", maxCopy, len(payload))
	}
	size := frameSize + len(payload)
	if e.out.gated && !e.passGate() || e.out.end+size > outSize && e.Flush() != nil {
		return uct.ErrBusy
	}
	race.Sending()
	room := e.hold(size)
	encodeFrame((*[frameSize]byte)(room), id, header, len(payload))
	copy(room[frameSize:], payload)
	return nil
}

// StreamFrom implements [uct.Packer]. It takes all or nothing.
func (e *endpoint) StreamFrom(id uct.MessageID, header uct.Header, source uct.Cursor, size, _ int) (int, error) {
	if e.state != open {
		return 0, e.refusal()
	}
	if size > maxPack {
		return 0, fmt.Errorf("tcp: StreamFrom takes at most %d bytes, not %d; use Stream", maxPack, size)
	}
	if e.out.gated && !e.passGate() || e.out.end+frameSize+size > outSize && e.Flush() != nil {
		return 0, uct.ErrBusy
	}
	race.Sending()
	room := e.hold(frameSize + size)
	encodeFrame((*[frameSize]byte)(room), id, header, size)
	source.Pack(room[frameSize:])
	return size, nil
}

func (e *endpoint) Stream(id uct.MessageID, header uct.Header, payload []byte, sent int) (int, error) {
	if e.state != open {
		return sent, e.refusal()
	}
	if len(payload) == 0 {
		return 0, e.Send(id, header, nil)
	}
	race.Sending()
	var frame []byte
	l, written := e.ledger, sent
	if sent == 0 {
		if e.out.gated && !e.passGate() {
			return 0, uct.ErrBusy
		}
		encodeFrame(&e.out.frame, id, header, len(payload))
		if frame = e.out.frame[:]; l != nil {
			l.payloadAt, l.polls = l.kept.end+uint64(len(e.out.held())+frameSize), 0
		}
	} else if l != nil {
		written = e.taken() + l.unkept()
	}
	rest := payload[written:]
	n := e.write(frame, rest[:min(len(rest), maxTransfer)])
	if n > len(frame) {
		written += n - len(frame)
	} else if n > 0 {
		// The message has begun, which only a total above 0 can tell the caller.
		copy(e.hold(len(frame)-n), frame[n:])
		written = copy(e.hold(1), payload)
	}
	if sent = written; written > 0 && l != nil {
		sent = e.keepPayload(payload)
	}
	if written < len(payload) {
		e.stall()
	}
	if e.out.midMessage = 0 < sent && sent < len(payload); sent < len(payload) {
		return sent, uct.ErrBusy
	}
	e.scheduleAcknowledgement()
	return sent, nil
}

func (e *endpoint) Flush() error {
	if e.out.isPending() {
		e.write(nil, nil)
	}
	switch {
	case e.state != open && e.state != connecting:
		return e.refusal()
	case e.out.isPending():
		return uct.ErrBusy
	}
	return nil
}

// write sends the held bytes, a frame and a payload in one call. It returns how
// much of the last two went.
func (e *endpoint) write(frame, payload []byte) int {
	w := &e.out
	held := w.held()
	w.unconfirmed = true
	if e.state != open || w.behind && !e.catchUp() {
		return 0
	}
	n, err := 0, error(nil)
	if len(held)+len(payload) > 0 {
		n, err = e.stream.write(held, frame, payload)
	}
	if e.ledger != nil {
		e.noteWritten(n, held, frame)
	}
	if err != nil {
		e.breakOff(err)
	}
	if n < len(held) {
		w.start += n
		e.stall()
		return 0
	}
	w.full = false
	w.release()
	return n - len(held)
}

// stall notes that the endpoint waits for room in the socket.
func (e *endpoint) stall() {
	e.out.full = e.state == open
	e.deferWork()
}
