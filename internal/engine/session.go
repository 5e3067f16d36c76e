package engine

import (
	"slices"

	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/match"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// This file is what package ucp builds its listeners and streams on.

// An Extension is what a layer above keeps for one endpoint. It is called with the lock held.
type Extension interface {
	// OnHello hears that the peer has sent its address on this lane.
	OnHello(*lane.Lane)
	// OnStream takes the packets of the byte stream. An error ends the endpoint.
	OnStream(wire.Packet) error
	// Explain may add to the cause for which the endpoint is about to end.
	Explain(cause error) error
	OnEnd()
}

// Extension returns what [Config.Extend] made.
func (ep *Endpoint) Extension() Extension { return ep.extension }

// A session marks an endpoint that came from a dial or a listener.
type session struct {
	// source is what the peer's messages carry here.
	source int32
	// released says that the user has closed the endpoint, and will receive no more from it.
	released bool
}

// Peers that connect by address agree on their sources. Clients of a listener cannot,
// and must not pass for each other, so the receiver gives each a source of its own.
type sourceSet struct {
	endpoints map[int32]*Endpoint
	last      int32
}

// firstAssignedSource leaves the lower half of the sources for senders to choose from.
const firstAssignedSource = 1 << 30

func (s *sourceSet) assign(ep *Endpoint) int32 {
	if s.endpoints == nil {
		s.endpoints = map[int32]*Endpoint{}
	}
	for {
		s.last = (s.last+1)&(firstAssignedSource-1) | firstAssignedSource
		if s.endpoints[s.last] == nil {
			s.endpoints[s.last] = ep
			return s.last
		}
	}
}

// NewSessionLocked returns an endpoint whose messages are held until its lanes release them.
// A dial passes no peer, and calls [Endpoint.BindLocked] later. For a peer that has an endpoint already it returns nil.
func (w *Worker) NewSessionLocked(peer uct.Peer) *Endpoint {
	dials := peer.Worker == 0
	if !dials && w.endpoints[peer] != nil {
		return nil
	}
	ep := newEndpoint(w, peer)
	if !dials {
		w.endpoints[peer] = ep
	}
	ep.session = &session{source: w.sources.assign(ep)}
	ep.lanes.HoldMessages()
	return ep
}

// BindLocked gives a dial its peer, and as much of that peer's address as the connection manager could carry.
func (ep *Endpoint) BindLocked(link uint64, remote wire.Address) {
	ep.lanes.Peer, ep.lanes.Remote = uct.Peer{Worker: remote.Worker, Link: link}, remote.Encode()
	ep.worker.endpoints[ep.lanes.Peer] = ep
}

// Source is what every message from a session's endpoint carries. For any other it is [AnySource].
func (ep *Endpoint) Source() int32 {
	if ep.session == nil {
		return AnySource
	}
	return ep.session.source
}

// Sender returns the endpoint that has this [Endpoint.Source], or nil if it has ended.
func (w *Worker) Sender(source int32) *Endpoint {
	w.driver.Lock()
	defer w.driver.Unlock()
	return w.sources.endpoints[source]
}

// PostStreamLocked sends a packet of the byte stream, whose payload stays the caller's.
func (ep *Endpoint) PostStreamLocked(p wire.Packet) {
	ep.unflushed = ep.unflushed || len(p.Payload) > 0
	ep.lanes.PostCopy(p)
}

// A stampingReceiver puts its endpoint's source on what arrives. Other receivers pay nothing for that.
type stampingReceiver struct{ *receiver }

func (r stampingReceiver) Deliver(id uct.MessageID, h uct.Header, payload []byte) {
	r.receiver.Deliver(id, r.stamp(id, h), payload)
}

func (r stampingReceiver) Announce(id uct.MessageID, h uct.Header, size int) {
	r.receiver.Announce(id, r.stamp(id, h), size)
}

func (r stampingReceiver) stamp(id uct.MessageID, h uct.Header) uct.Header {
	m := wire.DecodeMessage(h)
	if hasEnvelope := wire.Kind(id) <= wire.ReadyToSendID || id == wire.ReadyWithPayloadID; hasEnvelope && m.Context != MemoryContext {
		m.Key = match.KeyOf(r.endpoint.session.source, m.Key.Tag())
	}
	return m.Encode()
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
		waiting := slices.Collect(ch.unexpected.All)
		for _, q := range ch.active.queues {
			if q.handler == nil {
				waiting = q.waiting.AppendTo(waiting)
			}
		}
		for _, m := range waiting {
			if m.endpoint == ep {
				m.discard()
			}
		}
	}
}
