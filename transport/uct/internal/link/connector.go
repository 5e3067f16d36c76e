package link

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/keyproof"
	"github.com/gorun-mpi/gorun/internal/pending"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/fdlimit"
	"github.com/gorun-mpi/gorun/transport/uct/internal/sock"
)

// A Conn is a TCP or Unix connection.
type Conn interface {
	net.Conn
	syscall.Conn
}

// A Listener is a TCP or Unix listener.
type Listener interface {
	net.Listener
	syscall.Conn
}

// Config is what a connector needs from its transport. T is whatever the transport
// adds to a connection, such as shared memory.
type Config[T any] struct {
	uct.Config
	Name      string // of the transport, for errors
	Listeners []Listener
	Dial      func(ctx context.Context, address string) (net.Conn, error)
	// NewEndpoint makes the endpoint for a connection that the peer began, and
	// passes it to Config.Accept. It runs in Progress.
	NewEndpoint func(link *Link[T])

	// Resumes offers each peer a session, in which a connection that breaks can be replaced. See [Link.Suspend].
	Resumes bool
	// Address is what such a peer is told, to dial this side in turn.
	Address func() []byte
	// Drains says that an endpoint will read all that its kernel has acknowledged, even after a reset.
	Drains bool

	// The rest are optional, and run on any goroutine.

	// Upgrade runs on both ends of a connection once the key is proved.
	Upgrade func(conn Conn, dialed bool) (T, error)
	// Secure takes Upgrade's place, and makes this a connector that connects only to others
	// that encrypt. The secret comes from the key, and belongs to this connection alone.
	Secure func(conn Conn, dialed bool, secret [keyproof.Size]byte) (T, error)
	// Discard frees what Upgrade made, if no endpoint gets it.
	Discard func(T)
	// Probe says whether the host at an address lives. While it does, a dial that times out is made again.
	Probe func(ctx context.Context, address string) bool
	// OnResult follows whatever makes [Connector.HasResults] true.
	OnResult func()
	// Serve answers a peer's Call.
	Serve func(conn Conn, argument uint64)
}

// A Connector holds one interface's links. Only Call is safe for concurrent use; the
// other methods, and those of its links, belong to the driver.
type Connector[T any] struct {
	hasResults atomic.Bool

	config     Config[T]
	ctx        context.Context // ends at Close
	cancel     context.CancelFunc
	goroutines sync.WaitGroup
	pending    pending.Handshakes // connections that have not proved the key

	mu      sync.Mutex // guards peers, what is in them, and results
	peers   map[uct.Peer]*peerState
	results []result[T]

	// The driver owns these.
	links     map[uct.Peer]*Link[T]
	lastToken uint64
}

// A result is a chosen connection, or the failure of a dial.
type result[T any] struct {
	state  *peerState // held for the result
	dialer *Link[T]   // nil if the peer dialed
	token  uint64     // the PairedEndpoint that the peer asked for
	fd     int
	extra  T
	err    error

	session         *session
	address         []byte // of a peer that dialed
	resumed, direct bool
	replaces        bool // it is for the link that has the session, and for no new one
}

// Check says what a transport over sockets misses in config.
func Check(config uct.Config) error {
	if config.Worker == 0 || config.Bell == nil {
		return errors.New("the Config needs a Worker and a Bell")
	}
	return nil
}

// Start begins accepting connections. The connector owns the listeners, even if it fails.
func Start[T any](config Config[T]) (*Connector[T], error) {
	c := &Connector[T]{config: config, peers: map[uct.Peer]*peerState{}, links: map[uct.Peer]*Link[T]{}}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	for _, listener := range config.Listeners {
		spare, err := sock.Dup(listener)
		if err != nil {
			c.Close()
			return nil, err
		}
		c.goroutines.Go(func() { c.listen(&acceptor{listener, spare}) })
	}
	return c, nil
}

// HasResults says whether Progress has something to do. It costs one load.
func (c *Connector[T]) HasResults() bool { return c.hasResults.Load() }

func (c *Connector[T]) post(l result[T]) {
	c.mu.Lock()
	l.state.users++
	c.results = append(c.results, l)
	c.hasResults.Store(true)
	c.mu.Unlock()
	if c.config.OnResult != nil {
		c.config.OnResult()
	}
	c.config.Bell.Ring()
}

func (c *Connector[T]) takeResults() []result[T] {
	c.mu.Lock()
	defer c.mu.Unlock()
	results := c.results
	c.results = nil
	c.hasResults.Store(false)
	return results
}

// Progress hands new connections and failures to their endpoints, and counts them.
func (c *Connector[T]) Progress() int {
	results := c.takeResults()
	for _, result := range results {
		switch l := c.linkFor(result); {
		case l == nil || l.closed || l.attached: // only a failure can come after a connection
			c.discard(result)
		case result.err != nil && !result.replaces && l.session != nil: // of a first dial, which the peer's has overtaken
		case result.err != nil:
			l.Endpoint.Fail(l.Wrap(fdlimit.Explain(result.err)))
		default:
			l.attach(result)
		}
		c.drop(result.state)
	}
	return len(results)
}

// linkFor finds or makes the link that a result is for. It is nil if that link is gone.
func (c *Connector[T]) linkFor(result result[T]) *Link[T] {
	if result.dialer != nil {
		return result.dialer
	}
	l := c.links[result.state.peer]
	if result.replaces && (l == nil || l.session != result.session) {
		return nil
	}
	if result.token != 0 && (l == nil || l.token != result.token) {
		return nil
	}
	if l == nil && c.config.Accept != nil {
		l = c.newLink(result.state.peer)
		c.config.NewEndpoint(l)
	}
	return l
}

func (c *Connector[T]) discard(r result[T]) {
	if r.err == nil {
		c.update(r.state, r.giveUp)
		c.free(r.fd, r.extra)
	}
}

// choose records a connection, which has this ticket if it is in a session.
func (r result[T]) choose(t ticket) {
	if !r.replaces {
		r.state.session, r.state.offered = r.session, nil
	}
	if r.session != nil {
		r.session.choose(t, r.fd)
	}
}

// giveUp takes back the choice of a connection that no endpoint has had.
func (r result[T]) giveUp() {
	if r.replaces {
		r.session.release()
	} else {
		r.state.unlink()
	}
}

func (c *Connector[T]) free(fd int, extra T) {
	_ = unix.Close(fd)
	if c.config.Discard != nil {
		c.config.Discard(extra)
	}
}

// NewLink makes the link for peer. The caller sets its Endpoint.
func (c *Connector[T]) NewLink(peer uct.Peer) (*Link[T], error) {
	switch {
	case c.ctx.Err() != nil:
		return nil, fmt.Errorf("%s: %w", c.config.Name, net.ErrClosed)
	case peer.Worker == c.config.Worker:
		return nil, fmt.Errorf("%s: %w", c.config.Name, ErrOwnWorker)
	case c.links[peer] != nil:
		return nil, c.links[peer].Wrap(fmt.Errorf("link %d already has an endpoint", peer.Link))
	}
	return c.newLink(peer), nil
}

// ErrOwnWorker is why a transport over sockets does not reach the worker that opened it.
var ErrOwnWorker = errors.New("the peer is this worker itself")

func (c *Connector[T]) newLink(peer uct.Peer) *Link[T] {
	l := &Link[T]{Peer: peer, connector: c, state: c.hold(peer), stopDialing: func() {}}
	c.links[peer] = l
	return l
}

// Close closes every endpoint, and waits for the goroutines to end.
func (c *Connector[T]) Close() {
	c.cancel()
	for _, listener := range c.config.Listeners {
		_ = listener.Close()
	}
	for _, l := range c.links {
		l.Endpoint.Close()
	}
	c.goroutines.Wait()
	for _, result := range c.takeResults() {
		c.discard(result)
		c.drop(result.state)
	}
}
