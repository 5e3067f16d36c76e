package core

import (
	"errors"
	"slices"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// Only the job declares a death, though the news may come sooner by way of another rank.
// A death is handled in two steps. It is recorded at once, under any lock, so that no
// call fails for a rank that is not on record. Then handleFailures fails all that waits for
// the rank. Whoever needs that done calls it too, rather than count on another.

// onPeerEnd hears from the worker that nothing more will come from a peer.
func (rt *Runtime) onPeerEnd(ep *engine.Endpoint, cause error) {
	<-rt.joined
	switch p := rt.peerOf(uint64(ep.Peer())); {
	case p == nil || p == rt.self:
	case errors.Is(cause, engine.ErrPeerClosed):
		// A rank closes its endpoints only after the last vote of Finalize.
		p.endpoint.CompareAndSwap(nil, ep)
		rt.closing.onDeparture(p)
		fallthrough
	case errors.Is(cause, engine.ErrDrained):
		rt.processes.record(p, finalized)
		rt.mu.Lock()
		defer rt.mu.Unlock()
		for c := range rt.comms {
			c.reviewWildcards()
		}
	case !errors.Is(cause, coll.ErrDied): // it broke the protocol, or had not said who it is when this rank left
		// A later call must find this endpoint's error, and not connect anew.
		p.endpoint.CompareAndSwap(nil, ep)
		rt.giveUpLink(p, ep, cause)
	}
}

// onDeath hears from the job that a process has died, or that this one is held to be dead.
func (rt *Runtime) onDeath(id int) {
	if id == rt.self.ID {
		rt.close()
		return
	}
	rt.processes.with(id, func(p *process) {
		rt.processes.record(p, dead)
		rt.handleFailures()
	})
}

// handleFailures acts on the deaths that are on record.
func (rt *Runtime) handleFailures() {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	for len(rt.handled) < len(rt.processes.dead()) {
		p := rt.processes.dead()[len(rt.handled)]
		// This also takes in the rank's last messages, which can still be received. It can send no more, even if its host comes back.
		if ep, err := rt.connect(p); err == nil {
			ep.FenceOff(p.died())
		}
		rt.handled = append(rt.handled, p)
		for c := range rt.comms {
			c.noteDeath(p)
			c.reviewWildcards()
		}
		rt.agreements.onDeath(p)
	}
}

// Failed returns the ranks of c that this rank knows to be dead, in order.
func (c *Comm) Failed() []int {
	failed := c.deadRanks()
	// So every call that starts from now on knows of them too.
	c.rt.handleFailures()
	return failed
}

func (c *Comm) deadRanks() (ranks []int) {
	for _, p := range c.rt.processes.dead() {
		if rank := c.rankOf(p); rank != Undefined {
			ranks = append(ranks, rank)
		}
	}
	slices.Sort(ranks)
	return ranks
}

// recordDeath takes a rank of c, and ignores any other value.
func (c *Comm) recordDeath(rank int) {
	if c.Has(rank) && rank != c.rank {
		c.rt.processes.record(c.process(rank), dead)
	}
}

// Ended returns the error, for [Comm.Explain], of waiting for a rank that has died or finalized. For any other it returns nil.
func (c *Comm) Ended(rank int) error {
	// Only a rank that is connected to another hears of its Finalize.
	_, _ = c.Endpoint(rank)
	switch p := c.process(rank); c.rt.processes.stateOf(p) {
	case dead:
		return p.died()
	case finalized:
		return engine.ErrDrained
	default:
		return nil
	}
}
