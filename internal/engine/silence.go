package engine

import (
	"fmt"
	"math"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A worker looks at its lanes ten times in a PeerTimeout, and at least once a second. It
// counts these ticks and not the time, so one that was stopped itself blames nobody.

const (
	defaultPeerTimeout = 20 * time.Second
	noPeerTimeout      = time.Duration(math.MaxInt64)
)

func (c *Config) tick() time.Duration {
	return min(max(c.PeerTimeout/10, time.Millisecond), time.Second)
}

func (c *Config) ticksPerTimeout() int64 { return int64(c.PeerTimeout / c.tick()) }

// watchLanes must follow all that a tick should look at.
func (w *Worker) watchLanes() {
	if w.config.PeerTimeout > 0 {
		w.ticker.start(w, w.config.tick(), w.onTick)
	}
}

func (w *Worker) onTick() {
	for _, ep := range w.endpoints {
		if w.config.supervisor != nil {
			ep.reviewOutage()
		} else {
			ep.giveUpSilentLanes()
		}
		if ep.needsWatching() {
			w.watchLanes()
		}
	}
}

func (ep *Endpoint) needsWatching() bool {
	for _, l := range ep.lanes {
		if l.monitor() != nil {
			return true
		}
	}
	return ep.outage.isSuspected()
}

func (ep *Endpoint) giveUpSilentLanes() {
	for _, l := range ep.lanes {
		if l.monitor() == nil {
			continue
		}
		if l.observe(true); l.watch.expired {
			l.abort(fmt.Errorf("%w: for %v, %w", ErrTimedOut, ep.worker.config.PeerTimeout, l.watch.last.Cause))
			ep.worker.rouse()
		}
	}
}

// monitor returns nil unless the lane is live, and on a network.
func (l *lane) monitor() uct.Monitor {
	if !l.isLive() {
		return nil
	}
	m, _ := l.link.(uct.Monitor)
	return m
}

func (l *lane) observe(counts bool) {
	l.watch.tick(l.monitor().Silence(), counts, l.endpoint.worker.config.ticksPerTimeout())
}

// A silenceWatch follows one lane from tick to tick. A transport may try ever more rarely, and
// the link be back meanwhile. So a silence expires only once a try past the limit has failed too.
type silenceWatch struct {
	last  uct.Silence
	ticks int64
	// triedLate says that there was such a try, whose answer may be on its way.
	triedLate, expired bool
}

// tick takes what the lane says now, and whether the time since the last tick counts against the peer.
func (s *silenceWatch) tick(now uct.Silence, counts bool, limit int64) {
	if now.Cause == nil || s.last.Cause == nil || now.Heard != s.last.Heard {
		*s = silenceWatch{last: now}
		return
	}
	if counts {
		s.ticks++
	}
	s.expired = s.triedLate
	s.triedLate = s.triedLate || s.ticks >= limit && now.Tries != s.last.Tries
	s.last = now
}
