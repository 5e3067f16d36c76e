package control

import (
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"syscall"

	"github.com/gorun-mpi/gorun/internal/keyproof"
	"github.com/gorun-mpi/gorun/internal/pending"
	"github.com/gorun-mpi/gorun/internal/tcpwatch"
)

// maxPending bounds the connections that have yet to prove the key. They have
// no deadline, since one may be a rank that a debugger holds.
const maxPending = 1024

// A Listener accepts the streams of one host's ranks. Unless it comes from [ListenTLS],
// only this host can reach it. It leaves no file.
type Listener struct {
	socket   net.Listener
	key      []byte
	encrypts bool
	memory   *os.File

	sawWrongKey atomic.Bool
	pending     pending.Handshakes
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
	defer l.pending.EvictAll()
	for {
		socket, err := l.socket.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return nil
		case errors.Is(err, syscall.EMFILE) && l.pending.Evict(0):
			continue
		case err != nil:
			return err
		}
		if l.encrypts {
			socket = tcpwatch.Limit(socket, silenceLimit)
		}
		l.pending.Add(socket, maxPending)
		go l.admit(socket, handle)
	}
}

// SawWrongKey reports whether a caller has failed to prove the key.
func (l *Listener) SawWrongKey() bool { return l.sawWrongKey.Load() }

func (l *Listener) admit(socket net.Conn, handle func(rank int, conn *Conn)) {
	rank, stream, err := l.answer(socket)
	if err != nil {
		l.pending.Remove(socket)
		_ = socket.Close()
		return
	}
	handle(rank, NewConn(stream))
}

func (l *Listener) answer(socket net.Conn) (rank int, stream io.ReadWriteCloser, err error) {
	theirs, err := readHello(socket, l.key, keyproof.ControlRank)
	if errors.Is(err, ErrWrongKey) && l.encrypts {
		// Over a network a hang-up may be a proxy's, so the caller needs to be told.
		l.sawWrongKey.Store(true)
		_, _ = socket.Write(make([]byte, helloSize))
	}
	if err != nil {
		return 0, nil, err
	}
	if !l.pending.Remove(socket) {
		return 0, nil, net.ErrClosed
	}
	mine := hello{version: version, rank: theirs.rank, nonce: theirs.nonce}
	if err := l.writeHello(socket, mine.encode(l.key, keyproof.ControlAgent)); err != nil {
		return 0, nil, err
	}
	if theirs.version != version {
		return 0, nil, ErrVersion
	}
	if stream = socket; l.encrypts {
		stream, err = startTLS(socket, false, l.key, theirs)
	}
	return int(theirs.rank), stream, err
}
