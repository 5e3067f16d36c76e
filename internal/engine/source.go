package engine

import "github.com/gorun-mpi/gorun/transport/uct"

// Peers that connect by address agree on their sources. Clients of a listener cannot,
// and must not pass for each other, so the receiver gives each a source of its own.

// firstAssignedSource leaves the lower half of the sources for senders to choose from.
const firstAssignedSource = 1 << 30

func (set *sessionSet) assignSource(ep *Endpoint) int32 {
	for {
		set.lastSource = (set.lastSource+1)&(firstAssignedSource-1) | firstAssignedSource
		if set.bySource[set.lastSource] == nil {
			set.bySource[set.lastSource] = ep
			return set.lastSource
		}
	}
}

// Source is what every message from this endpoint carries, whatever its sender wrote,
// if the endpoint came from [Worker.Dial] or a [Listener]. It is 2^30 or more, and no
// other open endpoint of the worker has it. For any other endpoint it is [AnySource].
func (ep *Endpoint) Source() int32 {
	if ep.session == nil {
		return AnySource
	}
	return ep.session.source
}

// Sender returns the endpoint that has this [Endpoint.Source], or nil if it has ended.
func (w *Worker) Sender(source int32) *Endpoint {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.sessions.bySource[source]
}

// A stampingLane puts its endpoint's source on what arrives. Other lanes pay nothing for that.
type stampingLane struct{ *lane }

func (l *lane) receiver() uct.Receiver {
	if l.endpoint.session != nil {
		return stampingLane{l}
	}
	return l
}

func (l stampingLane) Deliver(id uct.MessageID, h uct.Header, payload []byte) {
	l.lane.Deliver(id, l.stamp(id, h), payload)
}

func (l stampingLane) Announce(id uct.MessageID, h uct.Header, size int) {
	l.lane.Announce(id, l.stamp(id, h), size)
}

func (l stampingLane) stamp(id uct.MessageID, h uct.Header) uct.Header {
	if id&^unmetered <= msgOffer && h.A != memoryContext {
		h.B = uint64(keyOf(l.endpoint.session.source, key(h.B).tag()))
	}
	return h
}
