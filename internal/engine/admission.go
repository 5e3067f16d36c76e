package engine

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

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
	queued  node[ConnRequest]
	answer  verdict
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
	w.mu.Lock()
	defer w.mu.Unlock()
	if s.phase == deciding && w.endpoints[r.peer] != nil {
		s.step(managerFailed, violation("its request repeats another's"))
	}
	if s.phase != deciding {
		return nil, fmt.Errorf("ucp: accept %s: %w", s.remote, r.failure)
	}
	r.failure = errAnswered
	s.attach(w.endpointFor(r.peer))
	s.step(userAccepted, nil)
	return s.endpoint, nil
}

// Reject fails the client with [ErrRejected] and the reason, cut to what the
// connection manager carries. It does nothing to a request that has been answered.
func (r *ConnRequest) Reject(reason string) {
	w := r.session.worker
	w.mu.Lock()
	defer w.mu.Unlock()
	r.refuse(reason)
}

func (r *ConnRequest) refuse(reason string) {
	r.answer = verdict{ruledRejected, []byte(reason)}
	r.session.step(userRejected, errAnswered)
}

func (r *ConnRequest) sendRefusal(event handshakeEvent) {
	v := r.answer
	if event == timeRanOut {
		v = verdict{ruledTimedOut, []byte("the server made no decision")}
	}
	if room := r.session.manager.Limits().Reject - verdictSize; len(v.body) > room {
		v.body = []byte(strings.ToValidUTF8(string(v.body[:room]), ""))
	}
	if r.connection.Reject(v.encode()) != nil {
		r.connection.Disconnect()
	}
}

// screen returns the answer for the client if the user accepts it, or else why the user need not be asked.
func (r *ConnRequest) screen() verdict {
	w, manager := r.session.worker, r.session.manager
	p, err := decodePetition(r.connection.Data())
	switch r.peer = p.peer; {
	case err != nil:
		return verdict{ruledRejected, []byte(err.Error())}
	case !p.proves(w.config.Key):
		return verdict{ruledRejected, []byte("the two sides have different keys")}
	case p.peer.Worker == w.id:
		return verdict{ruledRejected, []byte("a worker cannot dial itself; use a second one")}
	}
	if len(p.address) > 0 {
		remote, err := unpackAddress(p.address)
		if err != nil {
			return verdict{ruledRejected, []byte(err.Error())}
		}
		if candidates, excluded := w.shortlist(remote, matchedRole); len(candidates) == 0 {
			return verdict{ruledUnreachable, []byte("as the server sees it, " + listReasons(excluded))}
		}
	}
	address := w.describe().within(manager.Limits().Accept - verdictSize)
	if address == nil {
		return verdict{ruledUnreachable, []byte("the server's address does not fit")}
	}
	return verdict{ruledAccepted, address}
}

func (r *ConnRequest) dequeue() {
	if l := r.listener; r.queued.listed() {
		l.queue.remove(&r.queued)
		l.queued--
	}
}

func (r *ConnRequest) drop(cause error) {
	r.failure = cause
	r.dequeue()
}
