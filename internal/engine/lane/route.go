package lane

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A route is a set's choice of lane for one role. It is made on first use,
// and moves on to the next candidate only while its lane has carried nothing.
type route struct {
	lane *Lane
	// The best transport nearly always connects, so the listing is nil until it has not.
	*listing
}

// A listing is the transports that a route has yet to try, and why it has no others.
type listing struct {
	candidates []wireup.Candidate
	excluded   wireup.Exclusions
	ruledOut   int // how many of excluded were never candidates
}

// For returns the lane for a role, and starts connecting it if need be. If no
// transport is left it returns a stub, which holds messages until the set is broken or dials again.
func (s *Set) For(r wireup.Role) *Lane {
	route := &s.routes[r]
	if route.lane != nil {
		return route.lane
	}
	if route.listing == nil {
		if best, found := s.local.Best(s.remote(), r); found && s.Choose(r, best) {
			return route.lane
		}
		route.listing = new(listing)
		route.candidates, route.excluded = s.local.Select(s.remote(), r)
		route.ruledOut = len(route.excluded)
	}
	for len(route.candidates) > 0 {
		c := route.candidates[0]
		route.candidates = route.candidates[1:]
		if s.Choose(r, c) {
			return route.lane
		}
		route.excluded = append(route.excluded, s.lanes[c.Index].exclusion())
	}
	route.lane = &Lane{set: s}
	switch {
	case s.redials(r):
		tried := route.excluded[route.ruledOut:]
		s.local.driver.Defer(func() { s.redialSoon(tried) })
	case r != wireup.Auxiliary || !s.Known: // a dial's hello has no other way
		s.local.driver.Defer(func() { s.onBroken(route.excluded.Unreachable()) })
	}
	return route.lane
}

// Choose gives a role that has no lane to a candidate, and reports false if that has failed.
func (s *Set) Choose(r wireup.Role, c wireup.Candidate) bool {
	l := s.lanes[c.Index]
	if l == nil {
		l = s.openLane(c)
	}
	if l.failure != nil {
		return false
	}
	s.routes[r].lane = l
	if s.local.config.Logger.Enabled(context.Background(), slog.LevelDebug) {
		s.logChoice(r, c)
	}
	return true
}

func (s *Set) logChoice(r wireup.Role, c wireup.Candidate) {
	others := s.routes[r].listing
	if others == nil {
		fit, excluded := s.local.Select(s.remote(), r)
		others = &listing{candidates: slices.DeleteFunc(fit, func(other wireup.Candidate) bool { return other.Index == c.Index }), excluded: excluded}
	}
	attributes := []slog.Attr{
		slog.Uint64("worker", uint64(s.Peer.Worker)),
		slog.String("role", r.String()),
		slog.String("transport", c.Local.Transport),
		slog.Float64("estimate_us", c.Seconds(r)*1e6),
	}
	for _, slower := range others.candidates {
		attributes = append(attributes, slog.Float64("slower."+slower.Local.Transport, slower.Seconds(r)*1e6))
	}
	for _, e := range others.excluded {
		attributes = append(attributes, slog.String("ruled_out."+e.Transport, e.Reason.Error()))
	}
	s.local.config.Logger.LogAttrs(context.Background(), slog.LevelDebug, "chose a lane", attributes...)
}

// openLane starts connecting. A lane that cannot even start comes back with its failure set.
func (s *Set) openLane(c wireup.Candidate) *Lane {
	if !c.BothCan(wire.ConnectsToInterface) {
		l := s.newPairedLane(c.Index)
		l.advancePairing(wire.Pairing{Step: wireup.Begin})
		return l
	}
	l := s.newLane(c.Index)
	if l.Link, l.failure = s.local.open[c.Index].Connect(s.Peer, c.Remote.Address, s.owner.Receiver(l)); l.failure == nil {
		l.SayHello()
		if opener, ok := l.Link.(uct.Opener); ok && opener.OpenNow() {
			l.Connected()
		}
	}
	return l
}

// SayHello tells a peer that has not connected to this worker who it is.
func (l *Lane) SayHello() {
	l.post(wireup.Messages, wire.Packet{ID: wire.HelloID, Payload: l.set.local.Packed})
}

func (l *Lane) exclusion() wireup.Exclusion {
	return wireup.Exclusion{Transport: l.Transport, Reason: l.failure}
}

// fallbackTimeout is how long a lane may take to connect in the place of one that failed.
const fallbackTimeout = 10 * time.Second

// limitWait keeps a transport that cannot tell a stopped peer from a firewall from
// waiting for ever, once another has shown that something is wrong. A monitor can tell, and is watched instead.
func (l *Lane) limitWait() {
	local := l.set.local
	if l.isStub() || l.connected || local.config.Supervised {
		return
	}
	if l.isFallback = true; l.monitor() == nil || local.config.PeerTimeout == 0 {
		limit := min(fallbackTimeout, local.config.ConnectTimeout)
		l.deadline.Start(local.driver, limit, func() { l.abort(fmt.Errorf("no answer in %v", limit)) })
	}
}

// reroute replaces a lane that never connected.
func (s *Set) reroute(failed *Lane) {
	wasAuxiliary := s.routes[wireup.Auxiliary].lane == failed
	var vacated []wireup.Role
	for r := range wireup.Roles {
		if route := &s.routes[r]; route.lane == failed {
			route.lane = nil
			if route.listing != nil { // or else For will find that it has failed
				route.excluded = append(route.excluded, failed.exclusion())
			}
			vacated = append(vacated, r)
		}
	}
	// A role is taken up again even if nothing is queued, since a receive may be watching this peer.
	for _, r := range vacated {
		s.For(r).limitWait()
	}
	s.replay(failed)
	if wasAuxiliary {
		s.checkAuxiliary()
	}
}

// replay moves what is queued on a lane that has sent nothing to the lanes that now have its roles.
func (s *Set) replay(from *Lane) {
	for _, it := range from.bulk.AppendTo(from.queue.AppendTo(nil)) {
		if it.packet.ID == wire.HelloID {
			from.recycle(it)
		} else {
			it.Dequeue()
			s.Enqueue(it.role, it)
		}
	}
}

// HoldMessages queues them on a stub, while the peer's address is not known.
func (s *Set) HoldMessages() { s.routes[wireup.Messages].lane = &Lane{set: s} }

// ReleaseMessages replays them, in order, on the best lane.
func (s *Set) ReleaseMessages() {
	stub := s.Current(wireup.Messages)
	s.routes[wireup.Messages].lane = nil
	s.For(wireup.Messages)
	s.replay(stub)
}

// UseForWireUp gives a lane that the peer has made the auxiliary role, unless another has it.
func (s *Set) UseForWireUp(l *Lane) {
	if route := &s.routes[wireup.Auxiliary]; route.lane == nil {
		route.lane, route.listing = l, new(listing)
	}
}
