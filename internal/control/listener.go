package control

import (
	"errors"
	"net"
	"slices"
	"sync"
	"syscall"
)

// maxStrangers bounds the connections that have yet to prove the key. They have
// no deadline, since one may be a rank that a debugger holds.
const maxStrangers = 1024

// A Listener accepts the streams of one host's ranks. Only this host can reach
// it, and it leaves no file.
type Listener struct {
	socket net.Listener
	key    []byte

	mu        sync.Mutex
	strangers []net.Conn // oldest first; guarded by mu
}

// Listen opens a listener at a fresh address.
func Listen(key []byte) (*Listener, error) {
	socket, err := listenLocally()
	if err != nil {
		return nil, err
	}
	return &Listener{socket: socket, key: key}, nil
}

// Address is what a rank passes to [Dial].
func (l *Listener) Address() string { return l.socket.Addr().String() }

// Close makes Serve return. Streams that it has handed over stay open.
func (l *Listener) Close() { _ = l.socket.Close() }

// Serve calls handle, on a goroutine of its own, for each caller that proves
// the key. It returns nil after Close.
func (l *Listener) Serve(handle func(rank int, conn *Conn)) error {
	defer func() {
		for l.evict(0) {
		}
	}()
	for {
		socket, err := l.socket.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return nil
		case errors.Is(err, syscall.EMFILE) && l.evict(0):
			continue
		case err != nil:
			return err
		}
		l.evict(maxStrangers - 1)
		l.mu.Lock()
		l.strangers = append(l.strangers, socket)
		l.mu.Unlock()
		go l.admit(socket, handle)
	}
}

// evict hangs up on the oldest stranger if there are more than keep, so that
// idle connections cannot lock the ranks out.
func (l *Listener) evict(keep int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.strangers) <= keep {
		return false
	}
	_ = l.strangers[0].Close()
	l.strangers = l.strangers[1:]
	return true
}

// forget reports whether socket was still a stranger, rather than evicted.
func (l *Listener) forget(socket net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.Index(l.strangers, socket)
	if i >= 0 {
		l.strangers = slices.Delete(l.strangers, i, i+1)
	}
	return i >= 0
}

func (l *Listener) admit(socket net.Conn, handle func(rank int, conn *Conn)) {
	theirs, err := readHello(socket, l.key, fromRank)
	if l.forget(socket) && err == nil {
		mine := hello{version: version, rank: theirs.rank, nonce: theirs.nonce}
		if _, err := socket.Write(mine.encode(l.key, fromAgent)); err == nil && theirs.version == version {
			handle(int(theirs.rank), NewConn(socket))
			return
		}
	}
	_ = socket.Close()
}
