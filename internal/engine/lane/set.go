package lane

import (
	"slices"

	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/internal/list"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A Set is the lanes to one peer.
type Set struct {
	routes [wireup.Roles]route

	// Peer and Remote come before the first lane. Remote is a packed address that
	// has been checked, and Known says that it is the peer's whole one.
	Peer   uct.Peer
	Remote []byte
	Known  bool

	local           *Interfaces
	node            list.Node[Set]
	owner           Owner
	lanes           []*Lane // by interface
	closing, closed bool
	outage          outage

	// These spare the first message two allocations, each of which would touch new pages.
	firstLane Lane
	laneRoom  [UsualInterfaces]*Lane
}

// UsualInterfaces is how many the default build opens.
const UsualInterfaces = 4

// An Owner is the endpoint that a set serves.
type Owner interface {
	// Receiver returns what takes a new lane's events. It leaves Connected and Failed to the lane.
	Receiver(*Lane) uct.Receiver
	// OnConnected hears that a lane has connected, or become ready.
	OnConnected()
	// OnSent hears that a lane may have nothing left to push.
	OnSent()
	// ExpectsLoss reports whether the end of a lane is part of a close, and so needs no more.
	ExpectsLoss(l *Lane, cause error) bool
	// OnBroken hears that the peer is out of reach for good. Under supervision OnOutage does instead, again and again.
	OnBroken(cause error)
	OnOutage(Outage)
}

// Init comes first. The peer's worker is 0 if it is not yet known.
func (s *Set) Init(local *Interfaces, owner Owner, peer uct.Peer) {
	s.local, s.owner, s.Peer = local, owner, peer
	s.lanes = slices.Grow(s.laneRoom[:0], len(local.open))[:len(local.open)]
	s.node.Owner = s
	local.sets.Push(&s.node)
	if peer == (uct.Peer{Worker: local.config.Worker}) {
		local.self = s
	}
}

// remote is as valid as a result of [Interfaces.Decode]. It has no entries while there is no Remote.
func (s *Set) remote() wire.Address {
	a, _ := s.local.Decode(s.Remote)
	return a
}

func (s *Set) accept(index int, link uct.Endpoint) uct.Receiver {
	if old := s.lanes[index]; old.HasConnected() || old.IsLive() {
		return nil
	}
	l := s.newLane(index)
	l.Link = link
	return s.owner.Receiver(l)
}

// IdleFor returns the lane for messages, and whether it would take one of this size at once. It is inlined.
func (s *Set) IdleFor(size int) (*Lane, bool) {
	l := s.routes[wireup.Messages].lane
	return l, l != nil && l.idle && size <= l.MaxCopy
}

// Current returns the lane that has a role, or nil if none has been chosen.
func (s *Set) Current(r wireup.Role) *Lane { return s.routes[r].lane }

// Enqueue puts a user's message in line for a role.
func (s *Set) Enqueue(r wireup.Role, it *Item) {
	it.role = r
	s.For(r).enqueue(it)
}

// Post sends a control packet, and takes its payload over. A set that is closed drops it.
func (s *Set) Post(r wireup.Role, p wire.Packet) {
	if !s.closed {
		s.For(r).post(r, p)
	}
}

// PostCopy is Post on the lane for messages, with a payload that stays the caller's.
func (s *Set) PostCopy(p wire.Packet) {
	if it := s.For(wireup.Messages).post(wireup.Messages, p); it.lane != nil {
		it.packet.Payload = slices.Clone(it.packet.Payload)
	}
}

// Retract drops a control packet with no payload, if it has not left.
func (s *Set) Retract(r wireup.Role, p wire.Packet) {
	if l := s.Current(r); l != nil {
		if it := l.queue.FindLast(func(it *Item) bool { return it.packet.ID == p.ID && it.packet.Header == p.Header }); it != nil {
			l.recycle(it)
		}
	}
}

// Any reports whether a lane passes the test, which must take nil too.
func (s *Set) Any(test func(*Lane) bool) bool { return slices.ContainsFunc(s.lanes, test) }

// HasBulkLane reports whether payloads have taken a lane of their own.
func (s *Set) HasBulkLane() bool {
	bulk := s.Current(wireup.Bulk)
	return bulk != nil && bulk != s.Current(wireup.Messages)
}

// SharesMemory reports whether the peer is within reach of a transport that can map its memory.
func (s *Set) SharesMemory() bool {
	fit, _ := s.local.Select(s.remote(), wireup.Messages)
	return slices.ContainsFunc(fit, func(c wireup.Candidate) bool {
		_, shares := s.local.open[c.Index].(uct.Sharer)
		return shares
	})
}

// PartlyWritten adds up what the transports have taken of the packets that they are in the middle of.
func (s *Set) PartlyWritten() (bytes int) {
	for _, l := range s.lanes {
		if l != nil && l.current != nil {
			bytes += l.current.sent
		}
	}
	return bytes
}

// BeginClose says that the owner now waits for the peer's goodbye.
func (s *Set) BeginClose() {
	s.closing = true
	s.local.watch()
}

// Close ends every lane. The owner dequeues its own items.
func (s *Set) Close(cause error) {
	s.closed = true
	s.outage.timer.Stop()
	if s.node.Listed() {
		s.local.sets.Remove(&s.node)
	}
	for _, l := range s.lanes {
		if l != nil {
			l.close(cause)
		}
	}
}
