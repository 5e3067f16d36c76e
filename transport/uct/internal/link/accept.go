package link

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/keyproof"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/fdlimit"
	"github.com/gorun-mpi/gorun/transport/uct/internal/sock"
)

// greet begins the handshake on a new connection. The greeting goes out before
// the connection can be evicted, since only a dialer that was greeted dials
// again. It fits any socket's buffer, so greet does not block.
func (h *Hub[T]) greet(conn Conn) {
	greeting := frame{step: stepGreeting, from: h.config.Worker, nonce: keyproof.NewNonce()}
	if writeFrame(conn, greeting) != nil {
		_ = conn.Close()
		return
	}
	h.pending.Add(conn, maxPending)
	h.goroutines.Go(func() {
		defer closeWith(h.ctx, conn)()
		_ = conn.SetReadDeadline(time.Now().Add(pendingTimeout))
		request, err := readFrame(conn)
		h.pending.Remove(conn)
		if err == nil && conn.SetReadDeadline(time.Time{}) == nil {
			h.answer(conn, greeting, request)
		}
	})
}

func (h *Hub[T]) answer(conn Conn, greeting, request frame) {
	switch {
	case !request.proves(h.config.Key, greeting):
		_ = writeFrame(conn, frame{step: stepVerdict, status: statusWrongKey})
	case request.to != h.config.Worker:
		h.refuse(conn, request, statusRefused)
	case request.step == stepRequestService && h.config.Serve != nil:
		if writeFrame(conn, request.answer(h.config.Key, stepVerdict, statusOK)) == nil {
			h.config.Serve(conn, request.token)
		}
	case request.step != h.linkStep() && (request.step == stepRequestLink || request.step == stepRequestSecureLink):
		h.refuse(conn, request, statusEncryptionDiffers)
	case request.step == h.linkStep() && request.from != request.to:
		h.offer(conn, request)
	default:
		h.refuse(conn, request, statusRefused)
	}
}

func (h *Hub[T]) refuse(conn Conn, request frame, why status) {
	_ = writeFrame(conn, request.answer(h.config.Key, stepVerdict, why))
}

// offer puts the peer's dial to the claim, and posts the connection if it is chosen.
func (h *Hub[T]) offer(conn Conn, request frame) {
	s := h.hold(uct.Peer{Worker: request.from, Link: request.link})
	defer h.drop(s)
	h.update(s, s.beginOffer)
	defer h.update(s, s.endOffer)

	var granted bool
	decided := func() bool {
		if request.token != 0 && request.token != s.token {
			return true
		}
		// Close ends this side's dials, which must not let the peer's through.
		granted = h.ctx.Err() == nil && !s.unready && s.grant()
		return granted
	}
	if !h.withhold(conn, s, decided) {
		return
	}
	if !granted {
		h.refuse(conn, request, statusRefused)
		return
	}
	fd, extra, err := h.admit(conn, request)
	h.update(s, func() { s.endGrant(err == nil) })
	if err == nil {
		_ = conn.Close() // out of the netpoller before the driver sees it
		h.post(letter[T]{slot: s, token: request.token, fd: fd, extra: extra})
	}
}

// withhold waits until decided succeeds. It gives up if the dialer hangs up, as
// the loser of crossed dials does.
func (h *Hub[T]) withhold(conn Conn, s *slot, decided func() bool) bool {
	h.mu.Lock()
	done := decided()
	h.mu.Unlock()
	if done {
		return true
	}
	ctx, cancel := context.WithCancel(h.ctx)
	go func() {
		defer cancel()
		// A dialer says nothing before its verdict.
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			_ = conn.Close()
		}
	}()
	err := h.await(ctx, s, decided)
	_ = conn.SetReadDeadline(time.Unix(1, 0))
	<-ctx.Done()
	_ = conn.SetReadDeadline(time.Time{})
	return err == nil
}

// admit sends the verdict, and returns the connection once the dialer has confirmed it.
func (h *Hub[T]) admit(conn Conn, request frame) (fd int, extra T, err error) {
	if fd, err = sock.Dup(conn); err != nil {
		if fdlimit.Reached(err) {
			h.refuse(conn, request, statusNoDescriptors)
		}
		return -1, extra, err
	}
	verdict := request.answer(h.config.Key, stepVerdict, statusOK)
	if err = writeFrame(conn, verdict); err == nil {
		extra, err = h.upgrade(conn, false, verdict)
	}
	if err != nil {
		_ = unix.Close(fd)
		return -1, extra, err
	}
	if _, err = readAnswer(conn, h.config.Key, verdict, stepConfirmation); err != nil {
		h.free(fd, extra)
	}
	return fd, extra, err
}
