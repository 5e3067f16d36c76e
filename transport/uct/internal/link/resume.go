package link

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// dialRestart is how long a redial waits for any host to answer before it starts
// afresh. The kernel asks ever more rarely, and would miss a link that has come back.
const dialRestart = 2 * time.Second

var errNoAnswer = errors.New("its host does not answer")

// Resumable says whether both sides have agreed to replace the attached connection if it breaks.
func (l *Link[T]) Resumable() bool { return l.session != nil }

// PeerAddress is the peer's [Config.Address], if it has ever dialed this session.
func (l *Link[T]) PeerAddress() []byte { return l.address }

// Dialed says whether this side dialed the attached connection.
func (l *Link[T]) Dialed() bool { return l.dialed }

// Resumed says whether the attached connection replaces another. An acceptor may never have had that one.
func (l *Link[T]) Resumed() bool { return l.resumed }

// Direct says whether both sides have set [Config.Drains], and the attached connection runs from kernel to kernel.
func (l *Link[T]) Direct() bool { return l.direct }

// Suspend gives up the connection of a resumable link, whose socket the endpoint closes afterwards. The
// endpoint then gets Attach or Fail once more. After the pause the link dials the addresses, if there are any.
func (l *Link[T]) Suspend(addresses []string, pause time.Duration) {
	c, resumed := l.connector, l.session
	l.attached = false
	request := frame{step: stepRequestResume, to: l.Peer.Worker, link: l.Peer.Link}
	c.update(l.state, func() {
		resumed.release()
		request.token = resumed.ticket.token()
	})
	if len(addresses) > 0 {
		l.startDialing(func(ctx context.Context) { c.redial(ctx, l, resumed, addresses, request, pause) })
	}
}

// RedialFailure is why the latest dial of a suspended link failed, or nil.
func (l *Link[T]) RedialFailure() error {
	if failure := l.search.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// redial is like dial, but goes on until the peer is known to be gone.
func (c *Connector[T]) redial(ctx context.Context, l *Link[T], resumed *session, addresses []string, request frame, pause time.Duration) {
	for ; sleep(ctx, pause); pause = NextPause(pause) {
		r := result[T]{state: l.state, dialer: l, session: resumed, resumed: true, replaces: true}
		r.err = c.redialOnce(ctx, l, addresses, request, &r)
		if r.err == nil {
			c.post(r)
			return
		}
		if c.isGone(r.err) && c.await(ctx, l.state, resumed.mayFail) == nil {
			if !errors.Is(r.err, uct.ErrClosed) {
				r.err = fmt.Errorf("%w: %w", uct.ErrClosed, r.err)
			}
			c.post(r)
			return
		}
		if failure := r.err; ctx.Err() == nil {
			l.search.failure.Store(&failure)
		}
	}
}

// redialOnce enters the tie-break only once the peer has greeted, so a dial that a firewall drops holds up no other.
func (c *Connector[T]) redialOnce(ctx context.Context, l *Link[T], addresses []string, request frame, r *result[T]) error {
	finding, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(dialRestart, func() {
		if l.Unanswered() {
			cancel()
		}
	}).Stop()
	found := c.find(finding, &l.search, addresses, request.to)
	if found.err != nil {
		if finding.Err() != nil {
			return errNoAnswer
		}
		return found.err
	}
	if err := c.await(ctx, r.state, r.session.beginDial); err != nil {
		_ = found.conn.Close()
		return err
	}
	defer c.update(r.state, r.session.endDial)
	reply, err := c.ask(ctx, found, request)
	if err != nil {
		return err
	}
	return c.confirm(ctx, found.conn, reply, r, func() error { return c.await(ctx, r.state, r.session.confirm) })
}

// NextPause is the pause before a dial that follows one in vain.
func NextPause(last time.Duration) time.Duration { return min(max(2*last, firstRedial), lastRedial) }

// isGone says whether a dial's failure proves that the peer has closed or died. Between hosts
// a refused connection does not: a firewall may refuse for a while, or in one direction.
func (c *Connector[T]) isGone(err error) bool {
	return errors.Is(err, errRefused) || c.config.LoopbackOnly && (errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, errOtherWorker))
}

// arbitrateResume is like arbitrate, for a dial that names a session.
func (c *Connector[T]) arbitrateResume(conn Conn, request frame) {
	s := c.hold(request.peer())
	defer c.drop(s)
	named := ticketOf(request.token)
	var resumed *session
	c.update(s, func() {
		if resumed = s.sessionNamed(named); resumed != nil {
			resumed.beginIncoming()
			s.beginIncoming()
		}
	})
	if resumed == nil {
		c.refuse(conn, request, statusRefused)
		return
	}
	defer c.update(s, func() {
		resumed.endIncoming()
		s.endIncoming()
	})

	var granted *tieBreak
	decided := func() bool {
		switch {
		case s.sessionNamed(named) != resumed || c.ctx.Err() != nil:
			return true
		case resumed.begun:
			if resumed.interrupt(named); resumed.grant() {
				granted = &resumed.tieBreak
			}
		case s.free(): // this side's own dial cannot win, since the peer is linked
			s.granted, granted = true, &s.tieBreak
		}
		return granted != nil
	}
	if !c.withhold(conn, s, decided) {
		return
	}
	if granted == nil {
		c.refuse(conn, request, statusRefused)
		return
	}
	c.admit(conn, request, granted, result[T]{state: s, session: resumed, token: resumed.token, resumed: true, replaces: granted != &s.tieBreak})
}
