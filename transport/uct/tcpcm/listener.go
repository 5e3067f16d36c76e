package tcpcm

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/fdlimit"
)

const (
	defaultTimeout = 10 * time.Second
	// maxStrangers bounds the descriptors that silent clients hold. The oldest makes way.
	maxStrangers = 1024
	acceptPause  = 10 * time.Millisecond // after Accept fails
	// fairChance is how long a stranger is kept although descriptors have run out.
	fairChance = time.Second
)

type listener struct {
	socket *net.TCPListener
	config uct.ListenConfig
	// accepting counts the accepting goroutine, and greeting those that may yet call OnRequest.
	accepting, greeting sync.WaitGroup

	mu        sync.Mutex // guards strangers
	strangers []stranger // oldest first
}

// A stranger is a client that has not made its request yet.
type stranger struct {
	socket *net.TCPConn
	since  time.Time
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
			l.admit(socket)
			l.greeting.Add(1)
			go l.serve(socket)
		case errors.Is(err, net.ErrClosed):
			return
		case !fdlimit.Reached(err) || !l.evict(fairChance):
			time.Sleep(acceptPause)
		}
	}
}

func (l *listener) serve(socket *net.TCPConn) {
	_ = socket.SetReadDeadline(time.Now().Add(cmp.Or(l.config.Timeout, defaultTimeout)))
	f, err := readFrame(socket)
	if !l.forget(socket) || err != nil || f.kind != request {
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

func (l *listener) admit(socket *net.TCPConn) {
	l.mu.Lock()
	l.strangers = append(l.strangers, stranger{socket, time.Now()})
	crowded := len(l.strangers) > maxStrangers
	l.mu.Unlock()
	if crowded {
		l.evict(0)
	}
}

// evict drops the oldest stranger if it has that age, and reports whether it did.
func (l *listener) evict(age time.Duration) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.strangers) == 0 || time.Since(l.strangers[0].since) < age {
		return false
	}
	_ = l.strangers[0].socket.Close()
	l.strangers = slices.Delete(l.strangers, 0, 1)
	return true
}

// forget reports whether the stranger had not been evicted.
func (l *listener) forget(socket *net.TCPConn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := len(l.strangers)
	l.strangers = slices.DeleteFunc(l.strangers, func(s stranger) bool { return s.socket == socket })
	return len(l.strangers) < before
}

func (l *listener) Close() error {
	err := l.socket.Close()
	l.accepting.Wait()
	for l.evict(0) {
		continue
	}
	l.greeting.Wait()
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}
