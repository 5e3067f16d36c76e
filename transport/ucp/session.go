package ucp

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A session is a connection made through a listener, from its request to its end.
// It carries out its handshake's actions. The worker's lock guards it.
type session struct {
	wireup.Handshake
	worker *Worker
	// endpoint is nil at a server until its user accepts.
	endpoint *engine.Endpoint
	manager  uct.Manager
	// connection stays open while the endpoint does: its end is news of a peer whose lanes would not tell.
	connection    uct.Connection
	local, remote netip.AddrPort
	timer         progress.Timer

	dial    *dial        // at a client
	request *ConnRequest // at a server
}

// lingerAfterLoss is how long lanes may take to bring a peer's last words, or its end, after the manager has.
const lingerAfterLoss = time.Second

func (w *Worker) newSession() *session {
	s := &session{worker: w}
	w.sessions[s] = struct{}{}
	return s
}

// attach gives the session its endpoint, and reports false if the peer has one already.
func (s *session) attach(peer uct.Peer) bool {
	if s.endpoint = s.worker.inner.NewSessionLocked(peer); s.endpoint != nil {
		endpointOf(s.endpoint).session = s
	}
	return s.endpoint != nil
}

// observer returns what takes the events of the connection that *mine will name.
func (s *session) observer(mine *uct.Connection) uct.Observer {
	w := s.worker
	w.running.Add(1)
	return func(e uct.Event) {
		if e.Kind == uct.Ended {
			defer w.running.Done()
		}
		w.driver.Lock()
		defer w.driver.Unlock()
		if s.connection == *mine && s.Phase != wireup.Finished {
			s.onEvent(e)
			w.driver.WakeBackground()
		}
	}
}

func (s *session) onEvent(e uct.Event) {
	switch {
	case e.Kind == uct.Resolved:
		s.local = s.connection.LocalAddr()
		s.step(wireup.RouteFound, nil)
	case e.Kind == uct.Accepted:
		s.onAccepted(e.Data)
	case e.Kind == uct.Established: // the hello says more
	case errors.Is(e.Err, ErrRejected):
		s.onRejected(e.Data)
	default:
		s.step(wireup.ManagerFailed, e.Err)
	}
}

func (s *session) startTimer(awaited string) {
	limit := s.worker.inner.Config().ConnectTimeout
	s.timer.Stop()
	s.timer.Start(s.worker.driver, limit, func() { s.step(wireup.TimeRanOut, fmt.Errorf("%w: no %s in %v", ErrTimedOut, awaited, limit)) })
}

// step gives the handshake an event, and carries out its actions. A manager's step
// fails only on a connection that has ended, which an event will report.
func (s *session) step(event wireup.Event, cause error) {
	actions := s.Advance(event)
	if actions.Request {
		s.startTimer("answer from the server")
		_ = s.dial.connection.Request(s.connectRequest())
	}
	if actions.Accept {
		s.startTimer("hello from the client")
		_ = s.request.connection.Accept(s.request.answer.Encode())
	}
	if actions.Reject {
		s.request.sendRefusal(event)
	}
	if actions.Notify {
		s.startTimer("hello from the server")
		_ = s.dial.connection.Notify()
	}
	if actions.Greet {
		s.greet()
	}
	if actions.Release {
		s.timer.Stop()
		s.endpoint.LanesLocked().ReleaseMessages()
		s.endpoint.WakeLocked()
	}
	if actions.Linger {
		s.linger(cause)
	}
	if actions.Disconnect && s.connection != nil {
		s.connection.Disconnect()
	}
	switch {
	case actions.Retry:
		s.tryNext(cause)
	case actions.Fail:
		s.fail(cause)
	}
}

// greet says hello. A client's lane does so as it opens. A server answers on that
// lane, and so needs no way of its own to reach the client.
func (s *session) greet() {
	if l := s.endpoint.LanesLocked().For(wireup.Auxiliary); s.Serves {
		l.SayHello()
	}
}

func (s *session) linger(cause error) {
	patience := lingerAfterLoss
	if said, _ := s.endpoint.GoodbyesLocked(); said { // then the peer may have closed gracefully, with much still on its way
		patience = s.worker.inner.Config().ConnectTimeout
	}
	s.timer.Start(s.worker.driver, patience, func() { s.step(wireup.TimeRanOut, cause) })
}

func (s *session) fail(cause error) {
	if s.endpoint != nil {
		s.endpoint.EndLocked(cause)
		return
	}
	s.request.drop(cause)
	s.forget()
}

func (s *session) forget() {
	s.timer.Stop()
	delete(s.worker.sessions, s)
}

func (s *session) onEnd() {
	s.step(wireup.EndpointEnded, nil)
	s.forget()
	if s.dial != nil {
		s.dial.stopLookup()
	}
}

func netAddr(a netip.AddrPort) net.Addr { return net.TCPAddrFromAddrPort(a) }
