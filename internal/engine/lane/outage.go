package lane

import (
	"errors"
	"time"

	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A supervised worker gives no peer up. If a lane breaks, goes silent or cannot connect, the
// operations on it stay pending, and the worker tells its supervisor of the outage at every
// tick. The supervisor finds out by other means whether the peer's process runs, and if so
// vouches for it. Only the ticks in which it did count, so a peer that is stopped or dead is
// never blamed on its link. The supervisor ends an outage that is final by Abort.

// An Outage is what a supervised worker knows of a peer that it waits for in vain. The
// worker asks, by each one, to be told whether that peer's process is running.
type Outage struct {
	// Peer is the id of the other worker.
	Peer uct.WorkerID
	// Cause is nil while nothing says that the link is at fault.
	Cause error
	// Final says that the link is broken, or has failed for the whole timeout, although the peer runs.
	Final bool
}

// An outage is a set's part in that.
type outage struct {
	// broken is why a lane that had connected is no more. Nothing mends that.
	broken error
	// dialFailure is why the last lane did not connect, until all have.
	dialFailure error
	// peerTrouble is what the peer says keeps it from taking connections.
	peerTrouble error

	// waiting says that the last tick found the set connecting or closing.
	waiting bool
	vouched bool
	ticks   int64
	// exhausted says that every transport has failed once more since the timeout.
	exhausted bool

	timer progress.Timer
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

func (o *outage) isSuspected() bool { return o.broken != nil || o.dialFailure != nil || o.waiting }

func (s *Set) isConnecting() bool {
	for r := range wireup.Roles {
		if l := s.routes[r].lane; l != nil && !l.connected {
			return true
		}
	}
	return false
}

// reviewOutage is a supervised set's tick.
func (s *Set) reviewOutage() {
	o := &s.outage
	if o.broken != nil {
		s.reportOutage()
		return
	}
	vouched, waited := o.vouched, o.waiting
	o.vouched, o.waiting = false, s.isConnecting() || s.closing
	if !s.isConnecting() {
		o.dialFailure, o.peerTrouble, o.exhausted, o.pause = nil, nil, false, 0
	}
	for _, l := range s.lanes {
		if l.monitor() != nil {
			l.observe(vouched)
			l.yieldIfUnanswered()
		}
	}
	cause := s.describeOutage().Cause
	if cause == nil {
		o.ticks = 0
	} else if vouched {
		o.ticks++
	}
	if cause != nil || waited && o.waiting {
		s.reportOutage()
	}
}

// yieldIfUnanswered ends a dial that a firewall may be dropping.
func (l *Lane) yieldIfUnanswered() {
	local, w := l.set.local, &l.watch
	if !l.connected && w.last.Heard == 0 && w.ticks >= min(local.config.ticksPerTimeout()/2, mostDialTicks) {
		l.abort(w.last.Cause)
		local.driver.WakeBackground()
	}
}

func (s *Set) describeOutage() Outage {
	o := &s.outage
	described := Outage{Peer: s.Peer.Worker}
	switch {
	case o.broken != nil:
		described.Cause, described.Final = o.broken, o.ticks >= vouchesForBreak
	case o.dialFailure != nil && (o.exhausted || o.peerTrouble == nil):
		described.Cause, described.Final = o.dialFailure, o.exhausted
	case o.peerTrouble != nil:
		described.Cause, described.Final = o.peerTrouble, o.ticks > s.local.config.ticksPerTimeout()
	}
	for _, l := range s.lanes {
		if l.IsLive() && l.watch.last.Cause != nil && (described.Cause == nil || l.watch.expired && !described.Final) {
			described.Cause, described.Final = l.named(l.watch.last.Cause), l.watch.expired
		}
	}
	return described
}

func (s *Set) reportOutage() {
	if !s.closed && s != s.local.self {
		s.owner.OnOutage(s.describeOutage())
		s.local.watch()
	}
}

// Outages lists those that have a cause. It asks the lanes, which may know of one that no tick has seen.
func (f *Interfaces) Outages() (found []Outage) {
	for s := range f.sets.All {
		described := s.describeOutage()
		if s.outage.broken == nil && !s.isConnecting() {
			described.Cause = nil // it may have passed
		}
		for _, l := range s.lanes {
			if m := l.monitor(); m != nil && described.Cause == nil {
				if cause := m.Silence().Cause; cause != nil {
					described.Cause = l.named(cause)
				}
			}
		}
		if described.Cause != nil {
			found = append(found, described)
		}
	}
	return found
}

// Vouch says that the peer has polled its transports since it was asked.
// Trouble, unless nil, keeps it from taking connections.
func (s *Set) Vouch(trouble error) {
	o := &s.outage
	if o.vouched = true; s.isConnecting() {
		o.peerTrouble = trouble
	}
	if o.broken != nil && o.ticks < vouchesForBreak {
		o.ticks++
		o.timer.Start(s.local.driver, vouchPause, s.reportOutage)
	}
}

// onBroken tells the owner, or under supervision keeps the set for the supervisor to end.
func (s *Set) onBroken(cause error) {
	if o := &s.outage; !s.local.config.Supervised {
		s.owner.OnBroken(cause)
	} else if o.broken == nil {
		o.timer.Stop()
		o.broken, o.ticks = cause, 0
		s.reportOutage()
	}
}

func (s *Set) noteDialFailure(l *Lane) {
	if o := &s.outage; s.local.config.Supervised && o.dialFailure == nil {
		o.dialFailure = l.named(l.failure)
	}
	s.local.watch()
}

// redials says whether a role that has run out of transports tries them again.
func (s *Set) redials(r wireup.Role) bool {
	return s.local.config.Supervised && len(s.routes[r].excluded) > s.routes[r].ruledOut
}

// redialSoon follows the failure of the last transport that could have a route's role.
func (s *Set) redialSoon(tried wireup.Exclusions) {
	local, o := s.local, &s.outage
	if s.closed || o.broken != nil {
		return
	}
	o.dialFailure, o.exhausted = errors.New(tried.String()), o.ticks >= local.config.ticksPerTimeout()
	if o.pause == 0 || o.exhausted {
		s.reportOutage()
	}
	o.pause = min(max(2*o.pause, firstRedial), local.config.tick()/2)
	o.timer.Start(local.driver, o.pause, s.redial)
}

// redial starts again from the best transport, for each role that has none.
func (s *Set) redial() {
	for i, l := range s.lanes {
		// The peer remembers a wire-up that failed, and would ignore another.
		if l != nil && l.failure != nil && !l.connected && l.pairing == nil {
			s.lanes[i] = nil
		}
	}
	for r := range wireup.Roles {
		if stub := s.routes[r].lane; stub != nil && stub.isStub() {
			s.routes[r] = route{}
			s.For(r)
			s.replay(stub)
		}
	}
	s.local.driver.WakeBackground()
}
