package ucp

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
)

// A Stream is an endpoint's byte stream, which runs beside its messages. It is a
// [net.Conn]. It has a window of its own, so a slow reader holds up only its writer.
type Stream struct {
	endpoint *Endpoint
	// writing keeps the bytes of one Write together.
	writing sync.Mutex

	// The worker's lock guards the rest.

	// unread is what has arrived, from offset on.
	// Of the window, the peer has spent received, and consumed of that has been read.
	unread                     [][]byte
	offset, received, consumed int
	// unacknowledged is what this side has spent of the peer's window.
	unacknowledged              int
	closed, sentEnd, heardEnd   bool
	readDeadline, writeDeadline deadline
	closeTimer                  progress.Timer
}

const (
	streamWindow = 1 << 20
	minChunk     = 4 << 10
)

var _ net.Conn = (*Stream)(nil)

// Stream returns the endpoint's byte stream. Closing that closes the endpoint.
func (ep *Endpoint) Stream() *Stream {
	ep.worker.driver.Lock()
	defer ep.worker.driver.Unlock()
	return ep.streamLocked()
}

func (ep *Endpoint) streamLocked() *Stream {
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
	ep, w := s.endpoint.inner, s.endpoint.worker
	w.driver.Lock()
	defer w.driver.Unlock()
	_ = ep.WatchUnlocking(context.Background(), func() bool {
		return len(s.unread) > 0 || len(p) == 0 || s.closed || s.readDeadline.passed || s.atEnd() || ep.Ended()
	})
	switch {
	case s.closed:
		return 0, s.failure("read", net.ErrClosed)
	case s.readDeadline.passed:
		return 0, s.failure("read", os.ErrDeadlineExceeded)
	case len(s.unread) > 0 || len(p) == 0:
		return s.take(p), nil
	case s.atEnd():
		return 0, io.EOF
	default:
		return 0, s.failure("read", ep.ErrLocked())
	}
}

func (s *Stream) atEnd() bool {
	_, heardGoodbye := s.endpoint.inner.GoodbyesLocked()
	return s.heardEnd || heardGoodbye
}

func (s *Stream) take(p []byte) (n int) {
	ep, w := s.endpoint.inner, s.endpoint.worker
	for n < len(p) && len(s.unread) > 0 {
		copied := copy(p[n:], s.unread[0][s.offset:])
		if n, s.offset = n+copied, s.offset+copied; s.offset == len(s.unread[0]) {
			w.inner.RecycleLocked(s.unread[0])
			s.unread, s.offset = slices.Delete(s.unread, 0, 1), 0
		}
	}
	s.consumed += n
	if said, _ := ep.GoodbyesLocked(); s.consumed >= streamWindow/4 && !said && !ep.Ended() {
		ep.PostStreamLocked(wire.Credit{Bytes: s.consumed}.Encode(wire.StreamReadID))
		s.received, s.consumed = s.received-s.consumed, 0
	}
	return n
}

// Write returns once p may be reused. It waits while the peer has 1 MiB unread.
func (s *Stream) Write(p []byte) (n int, err error) {
	ep, w := s.endpoint.inner, s.endpoint.worker
	s.writing.Lock()
	defer s.writing.Unlock()
	w.driver.Lock()
	defer w.driver.Unlock()
	for {
		_ = ep.WatchUnlocking(context.Background(), func() bool { return s.unacknowledged < streamWindow || s.whyUnwritable() != nil })
		if err := s.whyUnwritable(); err != nil {
			return n, s.failure("write", err)
		}
		if size := min(len(p)-n, streamWindow-s.unacknowledged, wire.MaxControl); size > 0 {
			s.unacknowledged += size
			ep.PostStreamLocked(wire.Packet{ID: wire.StreamDataID, Payload: p[n : n+size]})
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
		return s.endpoint.inner.ErrLocked()
	}
}

// CloseWrite ends this side's bytes: the peer reads [io.EOF] after the last.
func (s *Stream) CloseWrite() error {
	ep, w := s.endpoint.inner, s.endpoint.worker
	w.driver.Lock()
	defer w.driver.Unlock()
	if s.closed {
		return s.failure("close", net.ErrClosed)
	}
	if !s.sentEnd && ep.ErrLocked() == nil {
		ep.PostStreamLocked(wire.Packet{ID: wire.StreamEndID})
	}
	s.sentEnd = true
	ep.WakeLocked()
	return nil
}

// Close starts a graceful close of the endpoint, which is forced after
// [Config.ConnectTimeout], and does not wait for it. [Worker.Shutdown] does.
func (s *Stream) Close() error {
	ep, w := s.endpoint.inner, s.endpoint.worker
	w.driver.Lock()
	defer w.driver.Unlock()
	if s.closed {
		return s.failure("close", net.ErrClosed)
	}
	s.closed, s.unread = true, nil
	s.stopTimers()
	if ep.CloseLocked(); !ep.Ended() {
		s.closeTimer.Start(w.driver, w.inner.Config().ConnectTimeout, func() { ep.EndLocked(ErrClosed) })
	}
	ep.WakeLocked()
	return nil
}

func (s *Stream) stopTimers() {
	s.readDeadline.timer.Stop()
	s.writeDeadline.timer.Stop()
	s.closeTimer.Stop()
}

func (s *Stream) onPacket(p wire.Packet) error {
	switch read := wire.DecodeCredit(p.Header).Bytes; {
	case p.ID == wire.StreamEndID:
		s.heardEnd = true
	case p.ID == wire.StreamReadID && read <= s.unacknowledged:
		s.unacknowledged -= read
	case p.ID == wire.StreamDataID && s.received+len(p.Payload) <= streamWindow && !s.heardEnd:
		s.received += len(p.Payload)
		s.keep(p.Payload)
	default:
		return wire.Violation("stream message %d with %d bytes and the header %x", p.ID, len(p.Payload), p.Header)
	}
	s.endpoint.inner.WakeLocked()
	return nil
}

func (s *Stream) keep(payload []byte) {
	last := len(s.unread) - 1
	switch {
	case s.closed || len(payload) == 0:
	case last >= 0 && len(payload) <= cap(s.unread[last])-len(s.unread[last]):
		s.unread[last] = append(s.unread[last], payload...)
	default:
		chunk := s.endpoint.worker.inner.BufferLocked(max(len(payload), minChunk))
		s.unread = append(s.unread, append(chunk[:0], payload...))
	}
}

// A deadline is a moment after which reads, or writes, fail.
type deadline struct {
	passed bool
	timer  progress.Timer
}

// SetDeadline implements [net.Conn].
func (s *Stream) SetDeadline(t time.Time) error { return s.set(t, &s.readDeadline, &s.writeDeadline) }

// SetReadDeadline implements [net.Conn].
func (s *Stream) SetReadDeadline(t time.Time) error { return s.set(t, &s.readDeadline) }

// SetWriteDeadline implements [net.Conn].
func (s *Stream) SetWriteDeadline(t time.Time) error { return s.set(t, &s.writeDeadline) }

func (s *Stream) set(t time.Time, deadlines ...*deadline) error {
	ep, w := s.endpoint.inner, s.endpoint.worker
	w.driver.Lock()
	defer w.driver.Unlock()
	if s.closed {
		return s.failure("set", net.ErrClosed)
	}
	for _, d := range deadlines {
		pass := func() {
			d.passed = true
			ep.WakeLocked()
		}
		d.passed = false
		d.timer.Stop()
		switch left := time.Until(t); {
		case t.IsZero():
		case left <= 0:
			pass()
		case !ep.Ended(): // otherwise nothing blocks
			d.timer.Start(w.driver, left, pass)
		}
	}
	return nil
}
