package engine

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A route is an endpoint's choice of lane for one role. It is made on first use,
// and moves on to the next candidate only while its lane has carried nothing.
type route struct {
	lane       *lane
	listed     bool
	candidates []candidate
	excluded   []exclusion
	ruledOut   int // how many of excluded were never candidates
}

// laneFor returns the lane for a role, and starts connecting it if need be. If no
// transport is left it returns a stub, which holds messages until the endpoint fails or dials again.
func (ep *Endpoint) laneFor(r role) *lane {
	route := &ep.routes[r]
	if route.lane != nil {
		return route.lane
	}
	if !route.listed {
		route.listed = true
		route.candidates, route.excluded = ep.worker.shortlist(ep.remote, r)
		route.ruledOut = len(route.excluded)
	}
	for len(route.candidates) > 0 {
		c := route.candidates[0]
		route.candidates = route.candidates[1:]
		l := ep.lanes[c.carrier.index]
		if l == nil {
			l = ep.openLane(c)
		}
		if l.failure == nil {
			route.lane = l
			ep.logChoice(r, c)
			return l
		}
		route.excluded = append(route.excluded, exclusion{c.carrier.name, l.failure})
	}
	route.lane = &lane{endpoint: ep}
	switch {
	case ep.redials(r):
		tried := route.excluded[route.ruledOut:]
		ep.worker.addChore(func() { ep.redialSoon(tried) })
	case r != auxiliaryRole || !ep.known: // a dial's hello has no other way
		ep.worker.addChore(func() { ep.suspect(unreachable(route.excluded)) })
	}
	return route.lane
}

func (ep *Endpoint) logChoice(r role, c candidate) {
	log, route := ep.worker.config.Logger, &ep.routes[r]
	if !log.Enabled(context.Background(), slog.LevelDebug) {
		return
	}
	attributes := []slog.Attr{
		slog.Uint64("worker", uint64(ep.peer.Worker)),
		slog.String("role", r.String()),
		slog.String("transport", c.carrier.name),
		slog.Float64("estimate_us", c.seconds(r)*1e6),
	}
	for _, slower := range route.candidates {
		attributes = append(attributes, slog.Float64("slower."+slower.carrier.name, slower.seconds(r)*1e6))
	}
	for _, e := range route.excluded {
		attributes = append(attributes, slog.String("ruled_out."+e.transport, e.reason.Error()))
	}
	log.LogAttrs(context.Background(), slog.LevelDebug, "chose a lane", attributes...)
}

// openLane starts connecting. A lane that cannot even start comes back with its failure set.
func (ep *Endpoint) openLane(c candidate) *lane {
	l := ep.newLane(c.carrier)
	if !c.bothCan(connectsToInterface) {
		l.wireUp = &wireUp{leads: ep.worker.id < ep.peer.Worker}
		l.advanceWireUp(wireUpMessage{step: begin})
		return l
	}
	if l.link, l.failure = c.carrier.Connect(ep.peer, c.remote.address, l.receiver()); l.failure == nil {
		// A peer that has not connected to us learns from this who we are.
		l.enqueue(ep.newOutbound(msgHello, uct.Header{}, ep.worker.address))
	}
	return l
}

func (ep *Endpoint) enqueue(out *outbound) { ep.laneFor(out.role()).enqueue(out) }

// fallbackTimeout is how long a lane may take to connect in the place of one that failed.
const fallbackTimeout = 10 * time.Second

// limitWait keeps a transport that cannot tell a stopped peer from a firewall from
// waiting for ever, once another has shown that something is wrong.
func (l *lane) limitWait() {
	if w := l.endpoint.worker; l.carrier != nil && !l.connected && !l.endpoint.isSupervised() {
		limit := min(fallbackTimeout, w.config.ConnectTimeout)
		l.deadline.start(w, limit, func() { l.abort(fmt.Errorf("no answer in %v", limit)) })
	}
}

// reroute replaces a lane that never connected.
func (ep *Endpoint) reroute(failed *lane) {
	wasAuxiliary := ep.routes[auxiliaryRole].lane == failed
	var vacated []role
	for r := range roles {
		if route := &ep.routes[r]; route.lane == failed {
			route.lane = nil
			route.excluded = append(route.excluded, exclusion{failed.carrier.name, failed.failure})
			vacated = append(vacated, r)
		}
	}
	// A role is taken up again even if nothing is queued, since a receive may be watching this peer.
	for _, r := range vacated {
		ep.laneFor(r).limitWait()
	}
	ep.replay(failed)
	if wasAuxiliary {
		ep.checkAuxiliary()
	}
}

// replay moves what is queued on a lane that has sent nothing to the lanes that now have its roles.
func (ep *Endpoint) replay(from *lane) {
	for _, out := range from.bulk.snapshot(from.queue.snapshot(nil)) {
		out.dequeue()
		if out.id == msgHello {
			out.end(nil)
		} else {
			ep.enqueue(out)
		}
	}
}
