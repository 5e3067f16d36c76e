package ucp

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// An Endpoint is a worker's connection to one peer. Its lanes connect on first use.
type Endpoint struct {
	worker *Worker
	inner  *engine.Endpoint
	// session is set if the endpoint came from a dial or a listener.
	session *session
	stream  *Stream
}

// endpointOf and unwrap keep nil as it is.
func endpointOf(ep *engine.Endpoint) *Endpoint {
	if ep == nil {
		return nil
	}
	return ep.Extension().(extension).Endpoint
}

func (ep *Endpoint) unwrap() *engine.Endpoint {
	if ep == nil {
		return nil
	}
	return ep.inner
}

// Peer returns the id of the worker at the other end. After a dial it is 0 until the server has accepted.
func (ep *Endpoint) Peer() uct.WorkerID { return ep.inner.Peer() }

// Source is what every message from this endpoint carries, whatever its sender wrote,
// if the endpoint came from [Worker.Dial] or a [Listener]. It is 2^30 or more, and no
// other open endpoint of the worker has it. For any other endpoint it is [AnySource].
func (ep *Endpoint) Source() int32 { return ep.inner.Source() }

// Transport names the transport that carries the endpoint's messages, or is being
// connected to do so. It is empty if there is none.
func (ep *Endpoint) Transport() string { return ep.inner.Transport() }

// Ready waits until the endpoint is connected, and returns why if it never will be.
// Nobody needs to call it before sending. If ctx ends first, connecting goes on.
func (ep *Endpoint) Ready(ctx context.Context) error { return ep.inner.Ready(ctx) }

// Flush returns once all that was sent on the endpoint before it has reached the
// peer's worker. That includes long messages, which wait for their receives.
func (ep *Endpoint) Flush(ctx context.Context) error { return ep.inner.Flush(ctx) }

// Close delivers all that was sent, both ways, and then ends the endpoint. A message
// that waits for a receive which is not posted is refused. If ctx ends first, the close is forced.
//
// An endpoint from a dial or a listener must be closed or aborted even if its peer
// ended it. That drops its messages that were not received and have no handler.
func (ep *Endpoint) Close(ctx context.Context) error { return ep.inner.Close(ctx) }

// Abort ends the endpoint by force, once it has taken in what has arrived already.
// Pending and later operations fail with cause, or [ErrClosed] if it is nil, and
// the peer sees a reset.
func (ep *Endpoint) Abort(cause error) { ep.inner.Abort(cause) }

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
	ep.worker.driver.Lock()
	defer ep.worker.driver.Unlock()
	if s := ep.session; s != nil {
		return s.local, s.remote
	}
	return local, remote
}

// An extension is an endpoint as the engine sees it.
type extension struct{ *Endpoint }

func (e extension) OnHello(l *lane.Lane) {
	if e.session != nil {
		e.inner.LanesLocked().UseForWireUp(l)
		e.session.step(wireup.PeerGreeted, nil)
	}
}

func (e extension) OnStream(p wire.Packet) error { return e.streamLocked().onPacket(p) }

// Explain says, of a dial that never came up, what it was and what it tried.
func (e extension) Explain(cause error) error {
	if s := e.session; s != nil && s.dial != nil && !e.inner.LanesLocked().Known && !errors.Is(cause, ErrClosed) {
		return fmt.Errorf("dial %s: %w%s", s.dial.address, cause, s.dial.failures)
	}
	return cause
}

func (e extension) OnEnd() {
	if e.session != nil {
		e.session.onEnd()
	}
	if e.stream != nil {
		e.stream.stopTimers()
	}
}
