package link

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/keyproof"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/sock"
)

const (
	// One address has a head start before the next is tried too. It halves each
	// time, so that a dozen dead ones cost little more than the first.
	firstHeadStart = 40 * time.Millisecond
	lastHeadStart  = 2 * time.Millisecond

	firstRedial = time.Millisecond
	lastRedial  = 250 * time.Millisecond
)

// A search is how far a dial is in finding the peer. Its goroutines write it, and the driver reads it.
type search struct {
	running atomic.Bool
	// answered counts the connections that a host has taken, and that may be the peer's.
	answered atomic.Int32
	// hostAnswers counts the answers to Config.Probe.
	hostAnswers atomic.Uint64
	// failure is that of the latest redial.
	failure atomic.Pointer[error]
}

// dial posts a connection or a failure for l, unless ctx ends first: that is
// when l closes, or gets the peer's connection.
func (c *Connector[T]) dial(ctx context.Context, l *Link[T], addresses []string, token uint64) {
	s := l.state
	if c.await(ctx, s, s.beginDial) != nil {
		return
	}
	r := result[T]{state: s, dialer: l, err: errOvertaken}
	for errors.Is(r.err, errOvertaken) {
		var offers int
		c.update(s, func() { offers = s.offers })
		conn, reply, err := c.request(ctx, &l.search, addresses, frame{step: c.linkStep(), to: s.peer.Worker, link: s.peer.Link, token: token})
		if r.err = err; err == nil {
			r.err = c.confirm(ctx, conn, reply, &r, func() error { return c.chooseFirst(ctx, s, offers) })
		}
	}
	c.update(s, s.endDial)
	if r.err == nil || c.await(ctx, s, s.mayFail) == nil {
		c.post(r)
	}
}

var errOvertaken = errors.New("the peer may have chosen another connection")

// chooseFirst chooses a first dial, unless this side has offered a session since that began. The peer may have taken
// that one, and its confirmation been lost. Each side would then resume a session that the other does not have.
func (c *Connector[T]) chooseFirst(ctx context.Context, s *peerState, offersBefore int) error {
	overtaken := false
	err := c.await(ctx, s, func() bool {
		overtaken = s.free() && s.offers != offersBefore
		return overtaken || s.confirm()
	})
	if overtaken {
		return errOvertaken
	}
	return err
}

// confirm takes a dial from its reply to the chosen connection, and completes the result. It closes conn.
func (c *Connector[T]) confirm(ctx context.Context, conn Conn, reply frame, r *result[T], choose func() error) (err error) {
	s := r.state
	defer closeWith(ctx, conn)()
	if err := choose(); err != nil {
		return err
	}
	if r.fd, err = sock.Dup(conn); err != nil {
		c.update(s, r.giveUp)
		return err
	}
	if r.extra, err = c.upgrade(conn, true, reply); err != nil {
		c.update(s, r.giveUp)
		_ = unix.Close(r.fd)
		return err
	}
	last := reply.answer(c.config.Key, stepConfirmation, statusOK).encode()
	if c.config.Resumes && reply.token != 0 {
		t := ticketOf(reply.token)
		confirmation := reply.answerInSession(c.config.Key, stepConfirmation, t, c.path(conn, true))
		last = appendAddress(confirmation.encode(), c.config.Key, confirmation, c.config.Address())
		if r.direct = isDirect(reply, confirmation); r.session == nil {
			r.session = s.newSession(t, 0)
		}
	}
	// The peer may ask to resume as soon as it has the confirmation.
	c.update(s, func() { r.choose(ticketOf(reply.token)) })
	if _, err = conn.Write(last); err != nil {
		c.discard(*r)
	}
	return err
}

func (c *Connector[T]) linkStep() step {
	if c.config.Secure != nil {
		return stepRequestSecureLink
	}
	return stepRequestLink
}

func (c *Connector[T]) upgrade(conn Conn, dialed bool, reply frame) (extra T, err error) {
	switch {
	case c.config.Secure != nil:
		return c.config.Secure(conn, dialed, reply.secret(c.config.Key))
	case c.config.Upgrade != nil:
		return c.config.Upgrade(conn, dialed)
	}
	return extra, nil
}

// Call runs use on a connection to the worker's Config.Serve, once both sides
// have proved the key. It is safe for concurrent use.
func (c *Connector[T]) Call(ctx context.Context, worker uct.WorkerID, address string, argument uint64, use func(Conn) error) error {
	conn, _, err := c.request(ctx, new(search), []string{address}, frame{step: stepRequestService, to: worker, token: argument})
	if err == nil {
		defer closeWith(ctx, conn)()
		err = use(conn)
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// request returns a connection on which the peer has granted the request. If
// the peer greets and then hangs up, it may have evicted this handshake,
// so request dials again. That fails if the peer is gone.
func (c *Connector[T]) request(ctx context.Context, s *search, addresses []string, request frame) (Conn, frame, error) {
	for pause := firstRedial; ; pause = NextPause(pause) {
		found := c.find(ctx, s, addresses, request.to)
		if found.err != nil {
			return nil, frame{}, found.err
		}
		reply, err := c.ask(ctx, found, request)
		if err == nil {
			return found.conn, reply, nil
		}
		if !errors.As(err, new(brokenError)) || !sleep(ctx, pause) {
			return nil, frame{}, err
		}
	}
}

// ask makes a request of a peer that has greeted, and closes the connection unless that is granted.
func (c *Connector[T]) ask(ctx context.Context, found attempt, request frame) (reply frame, err error) {
	defer context.AfterFunc(ctx, func() { _ = found.conn.Close() })()
	request.from, request.nonce = c.config.Worker, keyproof.NewNonce()
	request = request.signed(c.config.Key, found.greeting)
	if err = writeFrame(found.conn, request); err == nil {
		reply, err = readAnswer(found.conn, c.config.Key, request, stepReply)
	}
	if err != nil {
		_ = found.conn.Close()
	}
	return reply, err
}

// An attempt is the outcome of dialing one address.
type attempt struct {
	conn     Conn
	greeting frame
	err      error
}

// find returns the first connection on which worker greets, or an error that
// lists what each address gave.
func (c *Connector[T]) find(ctx context.Context, s *search, addresses []string, worker uct.WorkerID) attempt {
	s.answered.Store(0)
	s.running.Store(true)
	defer s.running.Store(false)
	if len(addresses) == 1 {
		return c.try(ctx, s, addresses[0], worker)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	attempts := make(chan attempt)
	var found attempt
	var failures error
	headStart := firstHeadStart
	for running := 0; running > 0 || len(addresses) > 0; {
		var nextDial <-chan time.Time
		if len(addresses) > 0 {
			go func(address string) { attempts <- c.try(ctx, s, address, worker) }(addresses[0])
			addresses, nextDial = addresses[1:], time.After(headStart)
			headStart = max(headStart/2, lastHeadStart)
			running++
		}
		select {
		case <-nextDial:
		case a := <-attempts:
			running--
			switch {
			case a.err != nil && failures == nil:
				failures = a.err
			case a.err != nil:
				failures = fmt.Errorf("%w; %w", failures, a.err)
			case found.conn == nil:
				found, addresses = a, nil
				cancel()
			default:
				_ = a.conn.Close()
			}
		}
	}
	if found.conn == nil {
		found.err = failures
	}
	return found
}

// try dials once more if the host drops the connection before any greeting. TCP
// does that, after a minute or so, to one that found the backlog full at its last step.
func (c *Connector[T]) try(ctx context.Context, s *search, address string, worker uct.WorkerID) attempt {
	a := c.tryOnce(ctx, s, address, worker)
	if c.config.Probe != nil && errors.Is(a.err, syscall.ECONNRESET) {
		return c.tryOnce(ctx, s, address, worker)
	}
	return a
}

func (c *Connector[T]) tryOnce(ctx context.Context, s *search, address string, worker uct.WorkerID) attempt {
	dialed, err := c.reach(ctx, s, address)
	if err != nil {
		return attempt{err: err}
	}
	conn := dialed.(Conn)
	s.answered.Add(1)
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	greeting, err := readFrame(conn)
	switch {
	case err != nil:
	case greeting.step != stepGreeting:
		err = errJunk
	case greeting.from != worker:
		err = fmt.Errorf("%w %016x instead", errOtherWorker, uint64(greeting.from))
	default:
		err = greeting.status.err()
	}
	if err != nil {
		_ = conn.Close()
		s.answered.Add(-1)
		return attempt{err: fmt.Errorf("%s: %w", address, err)}
	}
	return attempt{conn: conn, greeting: greeting}
}

// closeWith closes conn when ctx ends, or when the result is called.
func closeWith(ctx context.Context, conn Conn) func() {
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	return func() {
		stop()
		_ = conn.Close()
	}
}

// sleep says whether the pause ran out before ctx did.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
