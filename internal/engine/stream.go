package engine

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A Stream is an endpoint's byte stream, which runs beside its messages. It is a
// [net.Conn]. It has a window of its own, so a slow reader holds up only its writer.
type Stream struct {
	endpoint *Endpoint
	// writing keeps the bytes of one Write together.
	writing sync.Mutex

	// The worker's lock guards the rest.

	// unread is what has arrived, from offset on. Of the window, the peer has spent received, and consumed of that has been read.
	unread                     [][]byte
	offset, received, consumed int
	// unacknowledged is what this side has spent of the peer's window.
	unacknowledged              int
	closed, sentEnd, heardEnd   bool
	readDeadline, writeDeadline deadline
	closeTimer                  lockedTimer
}

const (
	streamWindow = 1 << 20
	minChunk     = 4 << 10
)

var _ net.Conn = (*Stream)(nil)

// Stream returns the endpoint's byte stream. Closing that closes the endpoint.
func (ep *Endpoint) Stream() *Stream {
	ep.worker.mu.Lock()
	defer ep.worker.mu.Unlock()
	return ep.byteStream()
}

func (ep *Endpoint) byteStream() *Stream {
	if ep.stream == nil {
		ep.stream = &Stream{endpoint: ep}
	}
	return ep.stream
}

// Endpoint returns the endpoint that carries the stream.
func (s *Stream) Endpoint() *Endpoint { return s.endpoint }

// LocalAddr is [Endpoint.LocalAddr].
func (s *Stream) LocalAddr() net.Addr { return netAddr(s.endpoint.LocalAddr()) }

// RemoteAddr is [Endpoint.RemoteAddr].
func (s *Stream) RemoteAddr() net.Addr { return netAddr(s.endpoint.RemoteAddr()) }

func (s *Stream) failure(op string, cause error) error {
	e := &net.OpError{Op: op, Net: "ucp", Err: cause}
	if session := s.endpoint.session; session != nil && session.local.IsValid() {
		e.Source, e.Addr = netAddr(session.local), netAddr(session.remote)
	}
	return e
}

// Read gives [io.EOF] after the last byte of a peer that closed gracefully.
func (s *Stream) Read(p []byte) (int, error) {
	ep, w := s.endpoint, s.endpoint.worker
	w.mu.Lock()
	defer w.mu.Unlock()
	_ = ep.watch(context.Background(), func() bool {
		return len(s.unread) > 0 || len(p) == 0 || s.closed || s.readDeadline.passed || s.heardEnd || ep.heardGoodbye || ep.state == ended
	})
	switch {
	case s.closed:
		return 0, s.failure("read", net.ErrClosed)
	case s.readDeadline.passed:
		return 0, s.failure("read", os.ErrDeadlineExceeded)
	case len(s.unread) > 0 || len(p) == 0:
		return s.take(p), nil
	case s.heardEnd || ep.heardGoodbye:
		return 0, io.EOF
	default:
		return 0, s.failure("read", ep.err)
	}
}

func (s *Stream) take(p []byte) (n int) {
	ep, w := s.endpoint, s.endpoint.worker
	for n < len(p) && len(s.unread) > 0 {
		copied := copy(p[n:], s.unread[0][s.offset:])
		if n, s.offset = n+copied, s.offset+copied; s.offset == len(s.unread[0]) {
			w.pools.putBuffer(s.unread[0], w.room.held)
			s.unread, s.offset = slices.Delete(s.unread, 0, 1), 0
		}
	}
	if s.consumed += n; s.consumed >= streamWindow/4 && !ep.saidGoodbye {
		ep.post(msgBytesRead, uct.Header{A: uint64(s.consumed)}, nil)
		s.received, s.consumed = s.received-s.consumed, 0
	}
	return n
}

// Write returns once p may be reused. It waits while the peer has 1 MiB unread.
func (s *Stream) Write(p []byte) (n int, err error) {
	ep, w := s.endpoint, s.endpoint.worker
	s.writing.Lock()
	defer s.writing.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	for {
		_ = ep.watch(context.Background(), func() bool { return s.unacknowledged < streamWindow || s.whyUnwritable() != nil })
		if err := s.whyUnwritable(); err != nil {
			return n, s.failure("write", err)
		}
		if size := min(len(p)-n, streamWindow-s.unacknowledged, maxControl); size > 0 {
			s.put(p[n : n+size])
			n += size
		}
		if n == len(p) {
			return n, nil
		}
	}
}

var errWriteClosed = errors.New("the stream is closed for writing")

func (s *Stream) whyUnwritable() error {
	switch {
	case s.closed:
		return net.ErrClosed
	case s.writeDeadline.passed:
		return os.ErrDeadlineExceeded
	case s.sentEnd:
		return errWriteClosed
	default:
		return s.endpoint.err
	}
}

func (s *Stream) put(chunk []byte) {
	ep := s.endpoint
	s.unacknowledged += len(chunk)
	ep.unflushed = true
	out := ep.newOutbound(msgBytes, uct.Header{}, chunk)
	if ep.enqueue(out); out.id == msgBytes { // it has not left, and been recycled
		out.payload = slices.Clone(chunk)
	}
}

// CloseWrite ends this side's bytes: the peer reads [io.EOF] after the last.
func (s *Stream) CloseWrite() error {
	ep := s.endpoint
	ep.worker.mu.Lock()
	defer ep.worker.mu.Unlock()
	if s.closed {
		return s.failure("close", net.ErrClosed)
	}
	if !s.sentEnd && ep.err == nil {
		ep.post(msgBytesEnd, uct.Header{}, nil)
	}
	s.sentEnd = true
	ep.alert()
	return nil
}

// Close starts a graceful close of the endpoint, which is forced after
// [Config.ConnectTimeout], and does not wait for it. [Worker.Shutdown] does.
func (s *Stream) Close() error {
	ep, w := s.endpoint, s.endpoint.worker
	w.mu.Lock()
	defer w.mu.Unlock()
	if s.closed {
		return s.failure("close", net.ErrClosed)
	}
	s.closed, s.unread = true, nil
	s.stopTimers()
	ep.release()
	if ep.beginClose(ErrClosed); ep.state != ended {
		s.closeTimer.start(w, w.config.ConnectTimeout, func() { ep.end(ErrClosed) })
	}
	ep.alert()
	return nil
}

func (s *Stream) stopTimers() {
	s.readDeadline.timer.stop()
	s.writeDeadline.timer.stop()
	s.closeTimer.stop()
}

func (s *Stream) onMessage(id uct.MessageID, h uct.Header, payload []byte) error {
	switch {
	case id == msgBytesEnd:
		s.heardEnd = true
	case id == msgBytesRead && h.A <= uint64(s.unacknowledged):
		s.unacknowledged -= int(h.A)
	case id == msgBytes && s.received+len(payload) <= streamWindow && !s.heardEnd:
		s.received += len(payload)
		s.keep(payload)
	default:
		return violation("stream message %d with %d bytes and the header %x", id, len(payload), h)
	}
	s.endpoint.alert()
	return nil
}

func (s *Stream) keep(payload []byte) {
	last := len(s.unread) - 1
	switch {
	case s.closed || len(payload) == 0:
	case last >= 0 && len(payload) <= cap(s.unread[last])-len(s.unread[last]):
		s.unread[last] = append(s.unread[last], payload...)
	default:
		chunk := s.endpoint.worker.pools.buffer(max(len(payload), minChunk))
		s.unread = append(s.unread, append(chunk[:0], payload...))
	}
}

// A deadline is a moment after which reads, or writes, fail.
type deadline struct {
	passed bool
	timer  lockedTimer
}

// SetDeadline implements [net.Conn].
func (s *Stream) SetDeadline(t time.Time) error { return s.set(t, &s.readDeadline, &s.writeDeadline) }

// SetReadDeadline implements [net.Conn].
func (s *Stream) SetReadDeadline(t time.Time) error { return s.set(t, &s.readDeadline) }

// SetWriteDeadline implements [net.Conn].
func (s *Stream) SetWriteDeadline(t time.Time) error { return s.set(t, &s.writeDeadline) }

func (s *Stream) set(t time.Time, deadlines ...*deadline) error {
	ep, w := s.endpoint, s.endpoint.worker
	w.mu.Lock()
	defer w.mu.Unlock()
	if s.closed {
		return s.failure("set", net.ErrClosed)
	}
	for _, d := range deadlines {
		pass := func() {
			d.passed = true
			ep.alert()
		}
		d.passed = false
		d.timer.stop()
		switch left := time.Until(t); {
		case t.IsZero():
		case left <= 0:
			pass()
		case ep.state != ended: // otherwise nothing blocks
			d.timer.start(w, left, pass)
		}
	}
	return nil
}
