package engine

import (
	"errors"
	"time"
)

// A supervised worker gives no peer up. If a lane breaks, goes silent or cannot connect, the
// operations on it stay pending, and the worker tells its supervisor of the outage at every
// tick. The supervisor finds out by other means whether the peer's process runs, and if so
// vouches for it. Only the ticks in which it did count, so a peer that is stopped or dead is
// never blamed on its link. The supervisor ends an outage that is final by Abort.

// An outage is an endpoint's part in that.
type outage struct {
	// broken is why a lane that had connected is no more. Nothing mends that.
	broken error
	// dialFailure is why the last lane did not connect, until all have.
	dialFailure error
	// peerTrouble is what the peer says keeps it from taking connections.
	peerTrouble error

	// waiting says that the last tick found the endpoint connecting or closing.
	waiting bool
	vouched bool
	ticks   int64
	// exhausted says that every transport has failed once more since the timeout.
	exhausted bool

	timer lockedTimer
	pause time.Duration // before the next redial
}

const (
	firstRedial = 10 * time.Millisecond
	// mostDialTicks is how long one transport may try in vain before the next has its turn.
	mostDialTicks = 5
	// A peer that has died may have been vouched for just before, but not twice. The
	// pause between the two also lets the supervisor hear of other lanes that broke.
	vouchesForBreak = 2
	vouchPause      = 100 * time.Millisecond
)

// Supervise makes a worker of this Config a supervised one. A timeout of 0 sets no limit.
// The supervisor is called like OnPeerEnd.
func (c *Config) Supervise(timeout time.Duration, supervisor func(*Endpoint, Outage)) {
	if c.Patient, c.PeerTimeout, c.supervisor = true, timeout, supervisor; timeout == 0 {
		c.PeerTimeout = noPeerTimeout
	}
}

func (ep *Endpoint) isSupervised() bool { return ep.worker.config.supervisor != nil }

func (o *outage) isSuspected() bool { return o.broken != nil || o.dialFailure != nil || o.waiting }

func (ep *Endpoint) isConnecting() bool {
	for r := range roles {
		if l := ep.routes[r].lane; l != nil && !l.connected {
			return true
		}
	}
	return false
}

// reviewOutage is a supervised endpoint's tick.
func (ep *Endpoint) reviewOutage() {
	o := &ep.outage
	if o.broken != nil {
		ep.reportOutage()
		return
	}
	vouched, waited := o.vouched, o.waiting
	o.vouched, o.waiting = false, ep.isConnecting() || ep.state == closing
	if !ep.isConnecting() {
		o.dialFailure, o.peerTrouble, o.exhausted, o.pause = nil, nil, false, 0
	}
	for _, l := range ep.lanes {
		if l.monitor() != nil {
			l.observe(vouched)
			l.yieldIfUnanswered()
		}
	}
	cause := ep.describeOutage().Cause
	if cause == nil {
		o.ticks = 0
	} else if vouched {
		o.ticks++
	}
	if cause != nil || waited && o.waiting {
		ep.reportOutage()
	}
}

// yieldIfUnanswered ends a dial that a firewall may be dropping.
func (l *lane) yieldIfUnanswered() {
	w, s := l.endpoint.worker, &l.watch
	if !l.connected && s.last.Heard == 0 && s.ticks >= min(w.config.ticksPerTimeout()/2, mostDialTicks) {
		l.abort(s.last.Cause)
		w.rouse()
	}
}

func (ep *Endpoint) describeOutage() Outage {
	o := &ep.outage
	described := Outage{Peer: uint64(ep.peer.Worker)}
	switch {
	case o.broken != nil:
		described.Cause, described.Final = o.broken, o.ticks >= vouchesForBreak
	case o.dialFailure != nil && (o.exhausted || o.peerTrouble == nil):
		described.Cause, described.Final = o.dialFailure, o.exhausted
	case o.peerTrouble != nil:
		described.Cause, described.Final = o.peerTrouble, o.ticks > ep.worker.config.ticksPerTimeout()
	}
	for _, l := range ep.lanes {
		if l.isLive() && l.watch.last.Cause != nil && (described.Cause == nil || l.watch.expired && !described.Final) {
			described.Cause, described.Final = l.carrier.named(l.watch.last.Cause), l.watch.expired
		}
	}
	return described
}

func (ep *Endpoint) reportOutage() {
	w, described := ep.worker, ep.describeOutage()
	if ep.state != ended && ep.peer.Worker != w.id {
		w.postNotice(func() { w.config.supervisor(ep, described) })
		w.watchLanes()
	}
}

// Outages lists those that have a cause. It asks the lanes, which may know of one that no tick has seen.
func (w *Worker) Outages() (found []Outage) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, ep := range w.endpoints {
		described := ep.describeOutage()
		if described.Cause != nil && ep.outage.broken == nil && !ep.isConnecting() {
			described.Cause = nil // it may have passed
		}
		for _, l := range ep.lanes {
			if m := l.monitor(); m != nil && described.Cause == nil {
				if cause := m.Silence().Cause; cause != nil {
					described.Cause = l.carrier.named(cause)
				}
			}
		}
		if described.Cause != nil {
			found = append(found, described)
		}
	}
	return found
}

// Vouch says that the peer has polled its transports since it was asked. Trouble, unless nil, keeps it from taking connections.
func (ep *Endpoint) Vouch(trouble error) {
	w, o := ep.worker, &ep.outage
	w.mu.Lock()
	defer w.mu.Unlock()
	if o.vouched = true; ep.isConnecting() {
		o.peerTrouble = trouble
	}
	if o.broken != nil && o.ticks < vouchesForBreak {
		o.ticks++
		o.timer.start(w, vouchPause, ep.reportOutage)
	}
}

// PollOnce is what a peer does before it is vouched for.
func (w *Worker) PollOnce() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed {
		w.rouse()
		w.progress()
	}
}

// holdBroken keeps an endpoint whose lane has broken for the supervisor to end.
func (ep *Endpoint) holdBroken(cause error) {
	if o := &ep.outage; o.broken == nil {
		o.timer.stop()
		o.broken, o.ticks = cause, 0
		ep.reportOutage()
	}
}

func (ep *Endpoint) noteDialFailure(l *lane) {
	if o := &ep.outage; o.dialFailure == nil {
		o.dialFailure = l.carrier.named(l.failure)
	}
	ep.worker.watchLanes()
}

// redials says whether a role that has run out of transports tries them again.
func (ep *Endpoint) redials(r role) bool {
	return ep.isSupervised() && len(ep.routes[r].excluded) > ep.routes[r].ruledOut
}

// redialSoon follows the failure of the last transport that could have a route's role.
func (ep *Endpoint) redialSoon(tried []exclusion) {
	w, o := ep.worker, &ep.outage
	if ep.state == ended || o.broken != nil {
		return
	}
	o.dialFailure, o.exhausted = errors.New(listReasons(tried)), o.ticks >= w.config.ticksPerTimeout()
	if o.pause == 0 || o.exhausted {
		ep.reportOutage()
	}
	o.pause = min(max(2*o.pause, firstRedial), w.config.tick()/2)
	o.timer.start(w, o.pause, ep.redial)
}

// redial starts again from the best transport, for each role that has none.
func (ep *Endpoint) redial() {
	for i, l := range ep.lanes {
		// The peer remembers a wire-up that failed, and would ignore another.
		if l != nil && l.failure != nil && !l.connected && l.wireUp == nil {
			ep.lanes[i] = nil
		}
	}
	for r := range roles {
		if stub := ep.routes[r].lane; stub != nil && stub.carrier == nil {
			ep.routes[r] = route{}
			ep.laneFor(r)
			ep.replay(stub)
		}
	}
	ep.worker.rouse()
}
