package core

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// wildcardState fails a receive from AnySource for each death, and all of them once no rank is left to send.
// The runtime's lock guards all but checked.
type wildcardState struct {
	// checked is 1 more than the count of deaths when none was last due to fail a receive. It is 0 before the first receive.
	checked atomic.Uint32
	used    bool
	// watched is the lowest other rank that may still send. This rank stays connected to it, to hear of its end.
	watched int
	deaths  int
	timer   *time.Timer
}

// wildcardGrace is how long a receive from AnySource may still wait for this rank's own send, once the others have finalized.
const wildcardGrace = time.Second

var (
	errOthersDied      = errors.New("every other rank has died")
	errOthersFinalized = errors.New("every other living rank has entered Finalize")
)

// noDeathIsDue reports that a receive from AnySource need not call dueDeath first.
func (c *Comm) noDeathIsDue() bool {
	return c.wildcards.checked.Load() == c.rt.processes.deathCount.Load()+1
}

// IsReadyWildcard reports that source is AnySource, and that a binding's fast path may give it to the channel. c may be nil.
func (c *Comm) IsReadyWildcard(source int) bool {
	return source == AnySource && c != nil && c.rt != nil && c.noDeathIsDue()
}

// dueDeath takes a death that has not failed a receive yet, or returns no error.
func (c *Comm) dueDeath() (engine.Status, error) {
	rt, w := c.rt, &c.wildcards
	deaths := rt.processes.deathCount.Load()
	rt.handleFailures()
	rt.mu.Lock()
	defer rt.mu.Unlock()
	w.used = true
	c.reviewWildcards()
	if w.deaths > 0 {
		// The channel would keep the news for a receive that finds no message, which a busy rank never makes.
		const noTag = -2
		if status, _, err := c.channel.Iprobe(nil, engine.Envelope{Source: AnySource, Tag: noTag}); errors.Is(err, coll.ErrDied) {
			return engine.Status{Source: status.Source}, err
		}
	}
	w.checked.Store(deaths + 1)
	return engine.Status{}, nil
}

// Acknowledge returns the ranks that are known to be dead, which then fail no receive from AnySource.
func (c *Comm) Acknowledge() []int {
	failed := c.Failed()
	for range failed {
		_, _ = c.dueDeath()
	}
	return failed
}

// noteDeath is called once for each dead process.
func (c *Comm) noteDeath(failed *process) {
	if rank := c.rankOf(failed); rank != Undefined {
		c.wildcards.deaths++
		c.channel.InterruptWildcard(int32(rank), failed.died())
	}
}

func (c *Comm) reviewWildcards() {
	rt, w := c.rt, &c.wildcards
	if !w.used || c.Size() == 1 || rt.closed.Load() || c.freed.Load() {
		return
	}
	for ; w.watched < c.Size(); w.watched++ {
		if peer := c.process(w.watched); peer != rt.self && rt.processes.stateOf(peer) == alive {
			_, _ = rt.connect(peer)
			return
		}
	}
	if w.deaths == c.Size()-1 {
		c.channel.FailWildcards(int32((c.rank+1)%c.Size()), errOthersDied, true)
	} else if w.timer == nil && !rt.config.Lenient { // MPI lets a thread send at any time, and a request wait to be cancelled
		w.timer = time.AfterFunc(wildcardGrace, c.expireWildcards)
	}
}

func (c *Comm) expireWildcards() {
	rt := c.rt
	rt.mu.Lock()
	defer rt.mu.Unlock()
	// A rank that sends to itself may do so again.
	if c.wildcards.timer != nil && rt.self.endpoint.Load() == nil {
		c.channel.FailWildcards(AnySource, errOthersFinalized, false)
		c.wildcards.timer.Reset(wildcardGrace)
	}
}

func (w *wildcardState) stop() {
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
}
