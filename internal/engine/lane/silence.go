package lane

import (
	"fmt"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A worker looks at its lanes ten times in a PeerTimeout, and at least once a second. It
// counts these ticks and not the time, so one that was stopped itself blames nobody.

func (c *Config) tick() time.Duration {
	return min(max(c.PeerTimeout/10, time.Millisecond), time.Second)
}

func (c *Config) ticksPerTimeout() int64 { return int64(c.PeerTimeout / c.tick()) }

// watch must follow all that a tick should look at.
func (f *Interfaces) watch() {
	if f.config.PeerTimeout > 0 {
		f.ticker.Start(f.driver, f.config.tick(), f.onTick)
	}
}

func (f *Interfaces) onTick() {
	for _, s := range f.sets.AppendTo(nil) {
		if s.closed {
			continue
		}
		if f.config.Supervised {
			s.reviewOutage()
		} else {
			s.giveUpSilentLanes()
		}
		if s.outage.isSuspected() || s.Any(func(l *Lane) bool { return l.monitor() != nil }) {
			f.watch()
		}
	}
}

func (s *Set) giveUpSilentLanes() {
	for _, l := range s.lanes {
		if l.monitor() != nil {
			l.giveUpIfSilent()
		}
	}
}

// giveUpIfSilent keeps a peer whose host answers, since it may be stopped. A firewall looks the same
// unless the peer's beacon gets through, so it warns.
func (l *Lane) giveUpIfSilent() {
	local, warned := l.set.local, l.watch.expired
	l.observe(true)
	now := l.watch.last
	now.Heard += now.HostAnswers
	if l.connected || !l.isFallback { // or else the other protocol has just failed, perhaps as the peer is dead
		now.Heard += now.OtherAnswers
	}
	switch l.hostWatch.tick(now, true, local.config.ticksPerTimeout()); {
	case l.hostWatch.expired:
		l.abort(fmt.Errorf("%w: for %v, %w", uct.ErrTimedOut, local.config.PeerTimeout, now.Cause))
		local.driver.WakeBackground()
	case l.runsInSilence():
		l.abort(fmt.Errorf("%w: its process runs, so a firewall is in the way: for %v, %w", uct.ErrTimedOut, local.config.PeerTimeout, now.Cause))
		local.driver.WakeBackground()
	case l.watch.expired && !warned:
		local.config.HangLogger.Warn("still waiting for a peer whose host answers: it is stopped, or a firewall is in the way",
			"worker", uint64(l.set.Peer.Worker), "after", local.config.PeerTimeout, "reason", l.named(now.Cause))
	}
}

// monitor returns nil unless the lane is live, and on a network.
func (l *Lane) monitor() uct.Monitor {
	if !l.IsLive() {
		return nil
	}
	m, _ := l.Link.(uct.Monitor)
	return m
}

func (l *Lane) observe(counts bool) {
	l.watch.tick(l.monitor().Silence(), counts, l.set.local.config.ticksPerTimeout())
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
func (w *silenceWatch) tick(now uct.Silence, counts bool, limit int64) {
	if now.Cause == nil || w.last.Cause == nil || now.Heard != w.last.Heard {
		*w = silenceWatch{last: now}
		return
	}
	if counts {
		w.ticks++
	}
	w.expired = w.triedLate
	w.triedLate = w.triedLate || w.ticks >= limit && now.Tries != w.last.Tries
	w.last = now
}
