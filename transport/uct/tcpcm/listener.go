package tcpcm

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/gorun-mpi/gorun/internal/pending"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/fdlimit"
)

const (
	defaultTimeout = 10 * time.Second
	maxPending     = 1024
	acceptPause    = 10 * time.Millisecond // after Accept fails
)

type listener struct {
	socket *net.TCPListener
	config uct.ListenConfig
	// accepting counts the accepting goroutine, and greeting those that may yet call OnRequest.
	accepting, greeting sync.WaitGroup
	pending             pending.Handshakes // clients that have not made their requests
}

func startListener(socket *net.TCPListener, config uct.ListenConfig) *listener {
	l := &listener{socket: socket, config: config}
	l.accepting.Go(l.accept)
	return l
}

func (l *listener) Addr() netip.AddrPort { return addrPort(l.socket.Addr()) }

func (l *listener) accept() {
	for {
		socket, err := l.socket.AcceptTCP()
		switch {
		case err == nil:
			l.pending.Add(socket, maxPending)
			l.greeting.Add(1)
			go l.serve(socket)
		case errors.Is(err, net.ErrClosed):
			return
		case !fdlimit.Reached(err) || !l.pending.Evict(pending.Grace):
			time.Sleep(acceptPause)
		}
	}
}

func (l *listener) serve(socket *net.TCPConn) {
	_ = socket.SetReadDeadline(time.Now().Add(cmp.Or(l.config.Timeout, defaultTimeout)))
	f, err := readFrame(socket)
	if !l.pending.Remove(socket) || err != nil || f.kind != request {
		_ = socket.Close()
		l.greeting.Done()
		return
	}
	_ = socket.SetReadDeadline(time.Time{})
	c := &connection{remote: addrPort(socket.RemoteAddr()), data: f.data, phase: mayReply}
	c.attach(socket)
	observer := l.config.OnRequest(c)
	l.greeting.Done()
	c.follow(observer, mayReply)
}

func (l *listener) Close() error {
	err := l.socket.Close()
	l.accepting.Wait()
	l.pending.EvictAll()
	l.greeting.Wait()
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}
