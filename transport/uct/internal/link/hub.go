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

// Config is what a hub needs from its transport. T is whatever the transport
// adds to a connection, such as shared memory.
type Config[T any] struct {
	uct.Config
	Name      string // of the transport, for errors
	Listeners []Listener
	Dial      func(ctx context.Context, address string) (net.Conn, error)
	// NewEndpoint makes the endpoint for a connection that the peer began, and
	// passes it to Config.Accept. It runs in Progress.
	NewEndpoint func(link *Link[T])

	// The rest are optional, and run on any goroutine.

	// Upgrade runs on both ends of a connection once the key is proved.
	Upgrade func(conn Conn, dialed bool) (T, error)
	// Secure takes Upgrade's place, and makes this a hub that connects only to others
	// that encrypt. The secret comes from the key, and belongs to this connection alone.
	Secure func(conn Conn, dialed bool, secret [keyproof.Size]byte) (T, error)
	// Discard frees what Upgrade made, if no endpoint gets it.
	Discard func(T)
	// Serve answers a peer's Call.
	Serve func(conn Conn, argument uint64)
}

// A Hub holds one interface's links. Only Call is safe for concurrent use; the
// other methods, and those of its links, belong to the driver.
type Hub[T any] struct {
	hasMail atomic.Bool

	config     Config[T]
	ctx        context.Context // ends at Close
	cancel     context.CancelFunc
	goroutines sync.WaitGroup
	pending    pending.Handshakes // connections that have not proved the key

	mu      sync.Mutex // guards slots, what is in them, and mailbox
	slots   map[uct.Peer]*slot
	mailbox []letter[T]

	// The driver owns these.
	links     map[uct.Peer]*Link[T]
	lastToken uint64
}

// A letter is a chosen connection, or the failure of a dial.
type letter[T any] struct {
	slot   *slot    // held for the letter
	dialer *Link[T] // nil if the peer dialed
	token  uint64   // the PairedEndpoint that the peer asked for
	fd     int
	extra  T
	err    error
}

// Check says what a transport over sockets misses in config.
func Check(config uct.Config) error {
	if config.Worker == 0 || config.Bell == nil {
		return errors.New("the Config needs a Worker and a Bell")
	}
	return nil
}

// Start begins accepting connections. The hub owns the listeners, even if it fails.
func Start[T any](config Config[T]) (*Hub[T], error) {
	h := &Hub[T]{config: config, slots: map[uct.Peer]*slot{}, links: map[uct.Peer]*Link[T]{}}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	for _, listener := range config.Listeners {
		spare, err := sock.Dup(listener)
		if err != nil {
			h.Close()
			return nil, err
		}
		h.goroutines.Go(func() { h.listen(&door{listener, spare}) })
	}
	return h, nil
}

// HasMail says whether Progress has something to do. It costs one load.
func (h *Hub[T]) HasMail() bool { return h.hasMail.Load() }

func (h *Hub[T]) post(l letter[T]) {
	h.mu.Lock()
	l.slot.users++
	h.mailbox = append(h.mailbox, l)
	h.hasMail.Store(true)
	h.mu.Unlock()
	h.config.Bell.Ring()
}

func (h *Hub[T]) takeMail() []letter[T] {
	h.mu.Lock()
	defer h.mu.Unlock()
	mail := h.mailbox
	h.mailbox = nil
	h.hasMail.Store(false)
	return mail
}

// Progress hands new connections and failures to their endpoints, and counts them.
func (h *Hub[T]) Progress() int {
	mail := h.takeMail()
	for _, letter := range mail {
		switch l := h.addressee(letter); {
		case l == nil || l.closed || l.attached: // only a failure can come after a connection
			h.discard(letter)
		case letter.err != nil:
			l.Endpoint.Fail(l.Wrap(fdlimit.Explain(letter.err)))
		default:
			l.attached = true
			l.stopDialing()
			l.Endpoint.Attach(letter.fd, letter.extra)
		}
		h.drop(letter.slot)
	}
	return len(mail)
}

// addressee finds or makes the link that a letter is for. It is nil if that link is gone.
func (h *Hub[T]) addressee(letter letter[T]) *Link[T] {
	if letter.dialer != nil {
		return letter.dialer
	}
	l := h.links[letter.slot.peer]
	if letter.token != 0 && (l == nil || l.token != letter.token) {
		return nil
	}
	if l == nil && h.config.Accept != nil {
		l = h.newLink(letter.slot.peer)
		h.config.NewEndpoint(l)
	}
	return l
}

func (h *Hub[T]) discard(l letter[T]) {
	if l.err == nil {
		h.free(l.fd, l.extra)
		h.update(l.slot, l.slot.release)
	}
}

func (h *Hub[T]) free(fd int, extra T) {
	_ = unix.Close(fd)
	if h.config.Discard != nil {
		h.config.Discard(extra)
	}
}

// NewLink makes the link for peer. The caller sets its Endpoint.
func (h *Hub[T]) NewLink(peer uct.Peer) (*Link[T], error) {
	switch {
	case h.ctx.Err() != nil:
		return nil, fmt.Errorf("%s: %w", h.config.Name, net.ErrClosed)
	case peer.Worker == h.config.Worker:
		return nil, fmt.Errorf("%s: %w", h.config.Name, ErrOwnWorker)
	case h.links[peer] != nil:
		return nil, h.links[peer].Wrap(fmt.Errorf("link %d already has an endpoint", peer.Link))
	}
	return h.newLink(peer), nil
}

// ErrOwnWorker is why a transport over sockets does not reach the worker that opened it.
var ErrOwnWorker = errors.New("the peer is this worker itself")

func (h *Hub[T]) newLink(peer uct.Peer) *Link[T] {
	l := &Link[T]{Peer: peer, hub: h, slot: h.hold(peer), stopDialing: func() {}}
	h.links[peer] = l
	return l
}

// Close closes every endpoint, and waits for the goroutines to end.
func (h *Hub[T]) Close() {
	h.cancel()
	for _, listener := range h.config.Listeners {
		_ = listener.Close()
	}
	for _, l := range h.links {
		l.Endpoint.Close()
	}
	h.goroutines.Wait()
	for _, letter := range h.takeMail() {
		h.discard(letter)
		h.drop(letter.slot)
	}
}
