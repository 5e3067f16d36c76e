package ucp

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/internal/list"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A ConnRequest is a client that waits at a [Listener]. If it is neither accepted
// nor rejected within [Config.ConnectTimeout], it times out.
type ConnRequest struct {
	session    *session
	listener   *Listener
	connection uct.Incoming
	peer       uct.Peer

	// The worker's lock guards these.
	queued  list.Node[ConnRequest]
	answer  wire.ConnectReply
	failure error
}

// RemoteAddr returns the client's address.
func (r *ConnRequest) RemoteAddr() netip.AddrPort { return r.session.remote }

// Peer returns the id of the client's worker.
func (r *ConnRequest) Peer() uct.WorkerID { return r.peer.Worker }

var errAnswered = errors.New("the request has been answered already")

// Accept returns the endpoint for the client, which the caller must close. It does
// not block: sends wait, in order, until the connection is up, or fail with it.
// It fails at once if the client is known to have gone.
func (r *ConnRequest) Accept() (*Endpoint, error) {
	s, w := r.session, r.session.worker
	w.driver.Lock()
	defer w.driver.Unlock()
	switch {
	case s.Phase != wireup.Deciding:
	case w.driver.Closed():
		s.step(wireup.ManagerFailed, ErrClosed)
	case !s.attach(r.peer):
		s.step(wireup.ManagerFailed, wire.Violation("its request repeats another's"))
	}
	if s.Phase != wireup.Deciding {
		return nil, fmt.Errorf("ucp: accept %s: %w", s.remote, r.failure)
	}
	r.failure = errAnswered
	s.step(wireup.UserAccepted, nil)
	return endpointOf(s.endpoint), nil
}

// Reject fails the client with [ErrRejected] and the reason, cut to what the
// connection manager carries. It does nothing to a request that has been answered.
func (r *ConnRequest) Reject(reason string) {
	w := r.session.worker
	w.driver.Lock()
	defer w.driver.Unlock()
	r.refuse(reason)
}

func (r *ConnRequest) refuse(reason string) {
	r.answer = wire.ConnectReply{Result: wire.Rejected, Body: []byte(reason)}
	r.session.step(wireup.UserRejected, errAnswered)
}

func (r *ConnRequest) sendRefusal(event wireup.Event) {
	v := r.answer
	if event == wireup.TimeRanOut {
		v = wire.ConnectReply{Result: wire.TimedOut, Body: []byte("the server made no decision")}
	}
	if most := r.session.manager.Limits().Reject - wire.ConnectReplySize; len(v.Body) > most {
		v.Body = []byte(strings.ToValidUTF8(string(v.Body[:most]), ""))
	}
	if r.connection.Reject(v.Encode()) != nil {
		r.connection.Disconnect()
	}
}

// check returns the answer for the client if the user accepts it, or else why the user need not be asked.
func (r *ConnRequest) check() wire.ConnectReply {
	w, manager := r.session.worker.inner, r.session.manager
	p, err := wire.DecodeConnectRequest(r.connection.Data(), w.Config().Key)
	switch r.peer = p.Peer; {
	case err != nil:
		return wire.ConnectReply{Result: wire.Rejected, Body: []byte(err.Error())}
	case p.Peer.Worker == w.ID():
		return wire.ConnectReply{Result: wire.Rejected, Body: []byte("a worker cannot dial itself; use a second one")}
	}
	if len(p.Address) > 0 {
		remote, err := wire.DecodeAddress(p.Address)
		if err != nil {
			return wire.ConnectReply{Result: wire.Rejected, Body: []byte(err.Error())}
		}
		if candidates, excluded := w.InterfacesLocked().Select(remote, wireup.Messages); len(candidates) == 0 {
			return wire.ConnectReply{Result: wire.Unreachable, Body: []byte("as the server sees it, " + excluded.String())}
		}
	}
	address := w.InterfacesLocked().Address.EncodeWithin(manager.Limits().Accept - wire.ConnectReplySize)
	if address == nil {
		return wire.ConnectReply{Result: wire.Unreachable, Body: []byte("the server's address does not fit")}
	}
	return wire.ConnectReply{Result: wire.Accepted, Body: address}
}

func (r *ConnRequest) dequeue() {
	if l := r.listener; r.queued.Listed() {
		l.queue.Remove(&r.queued)
		l.queued--
	}
}

func (r *ConnRequest) drop(cause error) {
	r.failure = cause
	r.dequeue()
}
