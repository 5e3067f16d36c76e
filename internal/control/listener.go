package control

import (
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
)

// maxStrangers bounds the connections that have yet to prove the key. They have
// no deadline, since one may be a rank that a debugger holds.
const maxStrangers = 1024

// A Listener accepts the streams of one host's ranks. Unless it is sealed, only
// this host can reach it. It leaves no file.
type Listener struct {
	socket net.Listener
	key    []byte
	sealed bool

	sawWrongKey atomic.Bool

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

// SawWrongKey reports whether a caller has failed to prove the key.
func (l *Listener) SawWrongKey() bool { return l.sawWrongKey.Load() }

func (l *Listener) admit(socket net.Conn, handle func(rank int, conn *Conn)) {
	rank, stream, err := l.answer(socket)
	if err != nil {
		l.forget(socket)
		_ = socket.Close()
		return
	}
	handle(rank, NewConn(stream))
}

func (l *Listener) answer(socket net.Conn) (rank int, stream io.ReadWriteCloser, err error) {
	theirs, err := readHello(socket, l.key, fromRank)
	if errors.Is(err, ErrWrongKey) && l.sealed {
		// Over a network a hang-up may be a proxy's, so the caller needs to be told.
		l.sawWrongKey.Store(true)
		_, _ = socket.Write(make([]byte, helloSize))
	}
	if err != nil {
		return 0, nil, err
	}
	if !l.forget(socket) {
		return 0, nil, net.ErrClosed
	}
	mine := hello{version: version, rank: theirs.rank, nonce: theirs.nonce}
	if _, err := socket.Write(mine.encode(l.key, fromAgent)); err != nil {
		return 0, nil, err
	}
	if theirs.version != version {
		return 0, nil, ErrVersion
	}
	if stream = socket; l.sealed {
		stream, err = seal(socket, l.key, fromAgent, fromRank)
	}
	return int(theirs.rank), stream, err
}
