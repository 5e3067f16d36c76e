package link

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/keyproof"
	"github.com/gorun-mpi/gorun/transport/uct/internal/fdlimit"
	"github.com/gorun-mpi/gorun/transport/uct/internal/sock"
)

// greet begins the handshake on a new connection. The greeting goes out before
// the connection can be evicted, since only a dialer that was greeted dials
// again. It fits any socket's buffer, so greet does not block.
func (c *Connector[T]) greet(conn Conn) {
	greeting := frame{step: stepGreeting, from: c.config.Worker, nonce: keyproof.NewNonce()}
	if writeFrame(conn, greeting) != nil {
		_ = conn.Close()
		return
	}
	c.pending.Add(conn, maxPending)
	c.goroutines.Go(func() {
		defer closeWith(c.ctx, conn)()
		_ = conn.SetReadDeadline(time.Now().Add(pendingTimeout))
		request, err := readFrame(conn)
		c.pending.Remove(conn)
		if err == nil && conn.SetReadDeadline(time.Time{}) == nil {
			c.answer(conn, greeting, request)
		}
	})
}

func (c *Connector[T]) answer(conn Conn, greeting, request frame) {
	switch {
	case !request.proves(c.config.Key, greeting):
		_ = writeFrame(conn, frame{step: stepReply, status: statusWrongKey})
	case request.to != c.config.Worker:
		c.refuse(conn, request, statusRefused)
	case request.step == stepRequestService && c.config.Serve != nil:
		if writeFrame(conn, request.answer(c.config.Key, stepReply, statusOK)) == nil {
			c.config.Serve(conn, request.token)
		}
	case request.step == stepRequestResume:
		c.arbitrateResume(conn, request)
	case request.step != c.linkStep() && (request.step == stepRequestLink || request.step == stepRequestSecureLink):
		c.refuse(conn, request, statusEncryptionDiffers)
	case request.step == c.linkStep() && request.from != request.to:
		c.arbitrate(conn, request)
	default:
		c.refuse(conn, request, statusRefused)
	}
}

func (c *Connector[T]) refuse(conn Conn, request frame, why status) {
	_ = writeFrame(conn, request.answer(c.config.Key, stepReply, why))
}

// arbitrate puts the peer's dial to the tie-break, and posts the connection if it is chosen.
func (c *Connector[T]) arbitrate(conn Conn, request frame) {
	s := c.hold(request.peer())
	defer c.drop(s)
	c.update(s, s.beginIncoming)
	defer c.update(s, s.endIncoming)

	var granted bool
	decided := func() bool {
		if request.token != 0 && request.token != s.token {
			return true
		}
		// Close ends this side's dials, which must not let the peer's through.
		granted = c.ctx.Err() == nil && !s.unready && s.grant()
		return granted
	}
	if !c.withhold(conn, s, decided) {
		return
	}
	if !granted {
		c.refuse(conn, request, statusRefused)
		return
	}
	r := result[T]{state: s, token: request.token}
	if c.config.Resumes {
		r.session = s.newSession(newTicket(request), request.token)
		c.update(s, func() { s.offered, s.offers = append(s.offered, r.session), s.offers+1 })
	}
	c.admit(conn, request, &s.tieBreak, r)
}

// withhold waits until decided succeeds. It gives up if the dialer hangs up, as
// the loser of crossed dials does.
func (c *Connector[T]) withhold(conn Conn, s *peerState, decided func() bool) bool {
	c.mu.Lock()
	done := decided()
	c.mu.Unlock()
	if done {
		return true
	}
	ctx, cancel := context.WithCancel(c.ctx)
	go func() {
		defer cancel()
		// A dialer says nothing before its reply.
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			_ = conn.Close()
		}
	}()
	err := c.await(ctx, s, decided)
	_ = conn.SetReadDeadline(time.Unix(1, 0))
	<-ctx.Done()
	_ = conn.SetReadDeadline(time.Time{})
	return err == nil
}

// admit posts a connection that has a grant, once the dialer has confirmed it.
func (c *Connector[T]) admit(conn Conn, request frame, granted *tieBreak, r result[T]) {
	err := c.reply(conn, request, &r)
	c.update(r.state, func() {
		if granted.endGrant(err == nil); err == nil {
			r.choose(newTicket(request))
		}
	})
	if err == nil {
		_ = conn.Close() // out of the netpoller before the driver sees it
		c.post(r)
	}
}

// reply runs the rest of the handshake, and completes the result.
func (c *Connector[T]) reply(conn Conn, request frame, r *result[T]) (err error) {
	if r.fd, err = sock.Dup(conn); err != nil {
		if fdlimit.Reached(err) {
			c.refuse(conn, request, statusNoDescriptors)
		}
		return err
	}
	reply := request.answer(c.config.Key, stepReply, statusOK)
	if r.session != nil {
		reply = request.answerInSession(c.config.Key, stepReply, newTicket(request), c.path(conn, false))
	}
	if err = writeFrame(conn, reply); err == nil {
		r.extra, err = c.upgrade(conn, false, reply)
	}
	if err != nil {
		_ = unix.Close(r.fd)
		return err
	}
	confirmation, err := readAnswer(conn, c.config.Key, reply, stepConfirmation)
	if err == nil && r.session != nil && confirmation.token != 0 {
		r.direct = isDirect(reply, confirmation)
		r.address, err = readAddress(conn, c.config.Key, confirmation)
	} else if !r.resumed {
		r.session = nil
	}
	if err != nil {
		c.free(r.fd, r.extra)
	}
	return err
}
