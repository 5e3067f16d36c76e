package ucp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/internal/list"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A Listener takes the requests of workers that [Worker.Dial] it. Only those that
// have its worker's [Config.Key] are shown to its user. It is safe for concurrent use.
type Listener struct {
	worker  *Worker
	address netip.AddrPort
	ports   []uct.Listener // one for each manager that serves the address
	close   func() error

	// The worker's lock guards these.
	closed  bool
	queue   list.List[ConnRequest]
	queued  int
	waiters progress.WaitList
}

const (
	// maxBacklog is how many requests may wait for Next. More are rejected.
	maxBacklog = 4096
	// silenceTimeout is how long a client may take to make its request.
	silenceTimeout = 10 * time.Second
)

// Listen takes requests at address, which is "host:port". An empty host means all of
// this host's addresses, or loopback under [Config.LoopbackOnly]. Port 0 picks a free one.
func (w *Worker) Listen(address string) (*Listener, error) {
	l := &Listener{worker: w}
	l.close = sync.OnceValue(l.shut)
	if err := l.open(address); err != nil {
		return nil, errors.Join(fmt.Errorf("ucp: listen on %s: %w", address, err), l.Close())
	}
	return l, nil
}

func (w *Worker) listenAddress(address string) (netip.AddrPort, error) {
	host, port, err := splitAddress(address)
	switch {
	case err != nil:
		return netip.AddrPort{}, err
	case host == "" && w.inner.Config().LoopbackOnly:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port), nil
	case host == "":
		return netip.AddrPortFrom(netip.Addr{}, port), nil
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return netip.AddrPort{}, err
	}
	ip := resolved.AddrPort().Addr().Unmap()
	if w.inner.Config().LoopbackOnly && !ip.IsLoopback() {
		return netip.AddrPort{}, errors.New("the worker keeps to loopback; unset Config.LoopbackOnly")
	}
	return netip.AddrPortFrom(ip, port), nil
}

func (l *Listener) open(address string) error {
	w := l.worker
	where, err := w.listenAddress(address)
	if err != nil {
		return err
	}
	// The last manager is the one that works everywhere, so it picks the port for the others.
	for _, manager := range slices.Backward(w.managers) {
		port, err := manager.Listen(where, uct.ListenConfig{
			Timeout:   min(silenceTimeout, w.inner.Config().ConnectTimeout),
			OnRequest: func(in uct.Incoming) uct.Observer { return l.onRequest(manager, in) },
			OnTrouble: func(err error) {
				w.inner.Config().Logger.Warn("a listener takes no requests", "manager", manager.Name(), "reason", err)
			},
		})
		if errors.Is(err, uct.ErrNoDevice) {
			continue
		}
		if err != nil {
			return fmt.Errorf("%s: %w", manager.Name(), err)
		}
		if l.ports = append(l.ports, port); len(l.ports) == 1 {
			l.address, where = port.Addr(), netip.AddrPortFrom(where.Addr(), port.Addr().Port())
		}
	}
	w.driver.Lock()
	defer w.driver.Unlock()
	switch {
	case len(l.ports) == 0:
		return uct.ErrNoDevice
	case w.driver.Closed():
		return fmt.Errorf("the worker is %w", ErrClosed)
	}
	w.listeners[l] = struct{}{}
	return nil
}

// Addr returns where the listener is, with the port that it was given.
func (l *Listener) Addr() netip.AddrPort { return l.address }

func (l *Listener) onRequest(manager uct.Manager, in uct.Incoming) uct.Observer {
	w := l.worker
	w.driver.Lock()
	defer w.driver.Unlock()
	if w.driver.Closed() {
		in.Disconnect()
		return func(uct.Event) {}
	}
	s := w.newSession()
	s.Handshake = wireup.Handshake{Phase: wireup.Deciding, Serves: true}
	s.manager, s.connection, s.local, s.remote = manager, in, in.LocalAddr(), in.RemoteAddr()
	r := &ConnRequest{session: s, listener: l, connection: in}
	s.request, r.queued.Owner = r, r
	observer := s.observer(&s.connection)
	switch r.answer = r.check(); {
	case r.answer.Result != wire.Accepted:
		w.inner.Config().Logger.Debug("turned a client away", "client", s.remote, "reason", string(r.answer.Body))
		s.step(wireup.UserRejected, ErrClosed)
	case l.closed:
		r.refuse(errListenerClosed.Error())
	case l.queued == maxBacklog:
		r.refuse(fmt.Sprintf("%d requests wait at the listener already", maxBacklog))
	default:
		s.startTimer("decision by the server")
		l.queue.Push(&r.queued)
		l.queued++
		w.driver.Wake(&l.waiters)
	}
	return observer
}

var errListenerClosed = fmt.Errorf("the listener is %w", ErrClosed)

// Next waits for a request, which the caller must accept or reject.
func (l *Listener) Next(ctx context.Context) (*ConnRequest, error) {
	w := l.worker
	w.driver.Lock()
	defer w.driver.Unlock()
	for l.queue.Empty() {
		if l.closed {
			return nil, fmt.Errorf("ucp: %w", errListenerClosed)
		}
		if err := w.driver.ParkUnlocking(ctx, &l.waiters, progress.Wait{}); err != nil {
			return nil, err
		}
	}
	r := l.queue.First()
	r.dequeue()
	return r, nil
}

// Accept accepts the next request whose client is still there.
func (l *Listener) Accept(ctx context.Context) (*Endpoint, error) {
	for {
		r, err := l.Next(ctx)
		if err != nil {
			return nil, err
		}
		if ep, err := r.Accept(); err == nil {
			return ep, nil
		}
	}
}

// Close frees the port, and rejects the requests that Next has not returned. Endpoints live on.
func (l *Listener) Close() error { return l.close() }

func (l *Listener) shut() error {
	w := l.worker
	w.driver.Lock()
	l.closed = true
	for !l.queue.Empty() {
		l.queue.First().refuse(errListenerClosed.Error())
	}
	w.driver.Wake(&l.waiters)
	w.driver.Unlock()

	var errs []error
	for _, port := range l.ports {
		errs = append(errs, port.Close())
	}
	w.driver.Lock()
	defer w.driver.Unlock()
	delete(w.listeners, l)
	return errors.Join(errs...)
}
