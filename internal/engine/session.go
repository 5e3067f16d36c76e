package engine

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A session is a connection made through a listener, from its request to its end.
// It carries out its handshake's actions. The worker's lock guards it.
type session struct {
	handshake
	worker *Worker
	// endpoint is nil at a server until its user accepts.
	endpoint *Endpoint
	manager  uct.Manager
	// connection stays open while the endpoint does: its end is news of a peer whose lanes would not tell.
	connection    uct.Connection
	local, remote netip.AddrPort
	timer         lockedTimer
	// source is what the peer's messages carry here.
	source int32
	// released says that the user has closed the endpoint, and will receive no more from it.
	released bool

	dial    *dial        // at a client
	request *ConnRequest // at a server
}

// sessionSet is a worker's part in connections through listeners.
type sessionSet struct {
	all        map[*session]struct{}
	bySource   map[int32]*Endpoint
	lastSource int32
	listeners  map[*Listener]struct{}
	// running counts the managers' connections that have not ended, and name lookups.
	running sync.WaitGroup
}

// lingerAfterLoss is how long lanes may take to bring a peer's last words, or its end, after the manager has.
const lingerAfterLoss = time.Second

func (w *Worker) newSession() *session {
	if w.sessions.all == nil {
		w.sessions.all, w.sessions.bySource = map[*session]struct{}{}, map[int32]*Endpoint{}
	}
	s := &session{worker: w}
	w.sessions.all[s] = struct{}{}
	return s
}

// attach gives the session its endpoint, whose messages wait on a stub lane.
func (s *session) attach(ep *Endpoint) {
	s.endpoint, ep.session = ep, s
	s.source = s.worker.sessions.assignSource(ep)
	ep.routes[matchedRole].lane = &lane{endpoint: ep}
}

// observer returns what takes the events of the connection that *mine will name.
func (s *session) observer(mine *uct.Connection) uct.Observer {
	w := s.worker
	w.sessions.running.Add(1)
	return func(e uct.Event) {
		if e.Kind == uct.Ended {
			defer w.sessions.running.Done()
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		if s.connection == *mine && s.phase != finished {
			s.onEvent(e)
			w.rouse()
		}
	}
}

func (s *session) onEvent(e uct.Event) {
	switch {
	case e.Kind == uct.Resolved:
		s.local = s.connection.LocalAddr()
		s.step(routeFound, nil)
	case e.Kind == uct.Accepted:
		s.onAccepted(e.Data)
	case e.Kind == uct.Established: // the hello says more
	case errors.Is(e.Err, ErrRejected):
		s.onRejected(e.Data)
	default:
		s.step(managerFailed, e.Err)
	}
}

func (s *session) startTimer(awaited string) {
	limit := s.worker.config.ConnectTimeout
	s.timer.stop()
	s.timer.start(s.worker, limit, func() { s.step(timeRanOut, fmt.Errorf("%w: no %s in %v", ErrTimedOut, awaited, limit)) })
}

// step gives the handshake an event, and carries out its actions. A manager's step
// fails only on a connection that has ended, which an event will report.
func (s *session) step(event handshakeEvent, cause error) {
	actions := s.advance(event)
	if actions.request {
		s.startTimer("answer from the server")
		_ = s.dial.connection.Request(s.petition())
	}
	if actions.accept {
		s.startTimer("hello from the client")
		_ = s.request.connection.Accept(s.request.answer.encode())
	}
	if actions.reject {
		s.request.sendRefusal(event)
	}
	if actions.notify {
		s.startTimer("hello from the server")
		_ = s.dial.connection.Notify()
	}
	if actions.greet {
		s.greet()
	}
	if actions.release {
		s.timer.stop()
		s.endpoint.leaveStub()
	}
	if actions.linger {
		s.linger(cause)
	}
	if actions.disconnect && s.connection != nil {
		s.connection.Disconnect()
	}
	switch {
	case actions.retry:
		s.tryNext(cause)
	case actions.fail:
		s.fail(cause)
	}
}

// greet says hello. A client's lane does so as it opens. A server answers on that
// lane, and so needs no way of its own to reach the client.
func (s *session) greet() {
	ep := s.endpoint
	if l := ep.laneFor(auxiliaryRole); s.serves {
		l.enqueue(ep.newOutbound(msgHello, uct.Header{}, s.worker.address))
	}
}

func (s *session) onHello(l *lane) {
	if route := &s.endpoint.routes[auxiliaryRole]; route.lane == nil {
		route.lane, route.listed = l, true
	}
	s.step(peerGreeted, nil)
}

// leaveStub replays, in order, what waited for the peer's address.
func (ep *Endpoint) leaveStub() {
	stub := ep.routes[matchedRole].lane
	ep.routes[matchedRole].lane = nil
	ep.laneFor(matchedRole)
	ep.replay(stub)
	ep.alert()
}

func (s *session) linger(cause error) {
	patience := lingerAfterLoss
	if s.endpoint.saidGoodbye { // then the peer may have closed gracefully, with much still on its way
		patience = s.worker.config.ConnectTimeout
	}
	s.timer.start(s.worker, patience, func() { s.step(timeRanOut, cause) })
}

func (s *session) fail(cause error) {
	if s.endpoint != nil {
		s.endpoint.end(cause)
		return
	}
	s.request.drop(cause)
	s.forget()
}

func (s *session) forget() {
	s.timer.stop()
	delete(s.worker.sessions.all, s)
}

// onEnd leaves nothing of the endpoint in the worker, but for what its user may still ask for.
func (s *session) onEnd() {
	w, ep := s.worker, s.endpoint
	s.step(endpointEnded, nil)
	s.forget()
	if s.dial != nil {
		s.dial.stopLookup()
	}
	delete(w.sessions.bySource, s.source)
	if s.released {
		ep.dropRemains()
	}
}

// release follows the user's Close or Abort.
func (ep *Endpoint) release() {
	if s := ep.session; s != nil && !s.released {
		if s.released = true; ep.state == ended {
			ep.dropRemains()
		}
	}
}

// dropRemains frees what a peer that has gone left behind, but for messages that a handler is there to take.
func (ep *Endpoint) dropRemains() {
	for _, ch := range ep.worker.channels.list() {
		delete(ch.active.unhandled, ep) // until now it made FlushActive fail
		waiting := ch.unexpected.inOrder.snapshot(nil)
		for _, q := range ch.active.queues {
			if q.handler == nil {
				waiting = q.waiting.snapshot(waiting)
			}
		}
		for _, m := range waiting {
			if m.endpoint == ep {
				m.discard()
			}
		}
	}
}

// LocalAddr returns this side's address in a connection made through a listener, once there is one.
func (ep *Endpoint) LocalAddr() netip.AddrPort {
	local, _ := ep.addresses()
	return local
}

// RemoteAddr returns the peer's address in a connection made through a listener, once there is one.
func (ep *Endpoint) RemoteAddr() netip.AddrPort {
	_, remote := ep.addresses()
	return remote
}

func (ep *Endpoint) addresses() (local, remote netip.AddrPort) {
	ep.worker.mu.Lock()
	defer ep.worker.mu.Unlock()
	if s := ep.session; s != nil {
		return s.local, s.remote
	}
	return local, remote
}

func netAddr(a netip.AddrPort) net.Addr { return net.TCPAddrFromAddrPort(a) }
