package link

import (
	"context"
	"fmt"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// An Endpoint is the transport's side of a Link. It gets at most one of Attach
// and Fail, inside Connector.Progress, and one more after each [Link.Suspend].
type Endpoint[T any] interface {
	// Attach hands over a non-blocking socket, and what Upgrade made.
	Attach(fd int, extra T)
	// Fail reports that there will be no connection. It must close the link.
	Fail(err error)
	// Close must close the link, and only then its socket.
	Close()
}

// A Link is an endpoint's right to the one connection of its Peer.
type Link[T any] struct {
	Peer     uct.Peer
	Endpoint Endpoint[T]

	connector   *Connector[T]
	state       *peerState
	token       uint64
	stopDialing context.CancelFunc
	search      search
	session     *session
	address     []byte
	// These describe the latest connection.
	attached, dialed, resumed, direct bool
	closed                            bool
}

// Reserve makes this the link of a PairedEndpoint, which takes no connection
// before its own Dial. It returns the token for the peer's Dial.
func (l *Link[T]) Reserve() uint64 {
	l.connector.lastToken++
	l.token = l.connector.lastToken
	l.connector.update(l.state, func() { l.state.token, l.state.unready = l.token, true })
	return l.token
}

// Dial starts connecting to whichever of addresses leads to the peer. The token
// is from the peer's Reserve, or 0 to connect to its interface. Call it once.
func (l *Link[T]) Dial(addresses []string, token uint64) {
	c := l.connector
	c.update(l.state, func() { l.state.unready = false })
	l.startDialing(func(ctx context.Context) { c.dial(ctx, l, addresses, token) })
}

func (l *Link[T]) startDialing(dial func(context.Context)) {
	c := l.connector
	ctx, cancel := context.WithCancel(c.ctx)
	l.stopDialing = cancel
	s := c.hold(l.Peer)
	c.goroutines.Go(func() {
		defer c.drop(s)
		dial(ctx)
	})
}

func (l *Link[T]) attach(r result[T]) {
	if l.session = r.session; r.address != nil {
		l.address = r.address
	}
	l.attached, l.dialed, l.resumed, l.direct = true, r.dialer != nil, r.resumed, r.direct
	l.stopDialing()
	l.search.failure.Store(nil)
	l.Endpoint.Attach(r.fd, r.extra)
}

// Unanswered says whether a dial is under way that no host has answered yet.
func (l *Link[T]) Unanswered() bool { return l.search.running.Load() && l.search.answered.Load() == 0 }

// HostAnswers counts the answers to [Config.Probe] for this link's dial.
func (l *Link[T]) HostAnswers() uint64 { return l.search.hostAnswers.Load() }

// Close lets the Peer have a new connection. The endpoint closes its socket itself.
func (l *Link[T]) Close() {
	if l.closed {
		return
	}
	l.closed = true
	l.stopDialing()
	delete(l.connector.links, l.Peer)
	l.connector.update(l.state, func() {
		l.state.token, l.state.unready = 0, false
		if l.attached || l.session != nil {
			l.state.unlink()
		}
	})
	l.connector.drop(l.state)
}

// Wrap names the transport and the peer in err.
func (l *Link[T]) Wrap(err error) error {
	return fmt.Errorf("%s: worker %016x: %w", l.connector.config.Name, uint64(l.Peer.Worker), err)
}
