package core

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/core/polling"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/rma"
)

// A Comm is a communicator. It has no exported field, so that a binding can define its own type as this one.
type Comm struct {
	group
	rt             *Runtime
	context        contextID
	channel        *engine.Channel
	team           *coll.Team
	agreements     *series
	freed, revoked atomic.Bool
	// isWorld says that it came from Init, Repair or Grow, and so may be finalized.
	isWorld atomic.Bool
	// recovering says that this rank has called Revoke, Shrink or Repair, and so knows that its requests may have failed.
	recovering atomic.Bool
	wildcards  wildcardState
	dependents dependents

	// order makes one step of taking a number, for a context or an agreement, and taking a turn among the
	// collectives. Otherwise goroutines could pair them differently on each rank.
	order sync.Mutex
	// children counts the communicators made from this one, which gives each a context of its own. order guards it.
	children uint64
	// subsets counts the calls of Subset, by the hash of their list. The lock of the runtime's subsetService guards it.
	subsets map[uint64]uint64
}

// openComm makes a communicator that takes messages, before it is known who is in it.
func (rt *Runtime) openComm(context contextID) (c *Comm, err error) {
	c = &Comm{rt: rt, context: context}
	if c.channel, err = rt.worker.OpenChannel(uint64(context), engine.ChannelConfig{Explain: c.explainRequest, Lenient: rt.config.Lenient}); err != nil {
		return nil, err
	}
	c.team, err = rt.hub.Open(context.team(), coll.TeamConfig{
		OnRevoke: c.onRevoke, Dead: c.deadRanks, Explain: c.explainCollective, OnFailure: c.noteFailure, OnTraffic: c.noteTraffic,
	})
	if err != nil {
		c.channel.Close()
		return nil, err
	}
	c.agreements = rt.agreements.openSeries(context, c)
	return c, nil
}

func (c *Comm) join(g group) {
	c.group = g
	c.team.Join(g.members)
	rt := c.rt
	rt.mu.Lock()
	defer rt.mu.Unlock()
	rt.comms[c] = struct{}{}
	for _, p := range rt.handled {
		c.noteDeath(p)
	}
}

func (c *Comm) onRevoke() {
	c.revokeChannel()
	c.dependents.each(Dependent.Revoke)
}

// revokeChannel is also for a caller that may be ahead of another goroutine's onRevoke.
func (c *Comm) revokeChannel() {
	c.revoked.Store(true)
	c.channel.Revoke()
}

// Rank returns this rank's number.
func (c *Comm) Rank() int { return c.rank }

// Size returns how many ranks c has, or 0 if c is nil.
func (c *Comm) Size() int {
	if c == nil {
		return 0
	}
	return c.ids.Len()
}

// Has reports whether c has such a rank. c may be nil.
func (c *Comm) Has(rank int) bool { return uint(rank) < uint(c.Size()) }

// WorldRank returns the world's number for a rank of c, or Undefined if there is no such rank. ProcNull stays ProcNull.
func (c *Comm) WorldRank(rank int) int {
	switch {
	case c.Has(rank):
		return c.process(rank).Rank
	case rank == ProcNull:
		return ProcNull
	default:
		return Undefined
	}
}

// Endpoint returns the endpoint for a rank, which it makes on first use.
func (c *Comm) Endpoint(rank int) (*engine.Endpoint, error) { return c.rt.connect(c.process(rank)) }

// Connected is Endpoint for a rank that has been used before, and otherwise nil. It takes any c and any rank, and is inlined.
func (c *Comm) Connected(rank int) *engine.Endpoint {
	if c == nil || uint(rank) >= uint(c.ids.Len()) {
		return nil
	}
	return c.table[c.ids.At(rank)].endpoint.Load()
}

// Channel carries c's messages. While nothing is traced, a binding's fast path may call it with what Connected gives.
func (c *Comm) Channel() *engine.Channel { return c.channel }

// Team runs c's collectives. While nothing is traced, a binding's fast path may call it.
func (c *Comm) Team() *coll.Team { return c.team }

// Memory is the rank's service for remote memory.
func (c *Comm) Memory() *rma.Service { return c.rt.memory }

// Polling lists the rank's waits that its worker does not see.
func (c *Comm) Polling() *polling.Waits { return &c.rt.polling }

// Free gives c up on this rank alone.
func (c *Comm) Free() {
	c.freed.Store(true)
	c.channel.Close()
	c.team.Close()
	c.agreements.close()
	c.rt.mu.Lock()
	defer c.rt.mu.Unlock()
	delete(c.rt.comms, c)
	c.wildcards.stop()
}

// Revoke fails pending and later communication on c, on every rank.
func (c *Comm) Revoke() { c.RevokeBecause(fmt.Sprintf("rank %d called Revoke", c.rank)) }

// RevokeBecause is Revoke with the reason that the ranks' errors are to give.
func (c *Comm) RevokeBecause(reason string) {
	c.recovering.Store(true)
	c.team.Revoke(reason)
	c.revokeChannel()
}

// RevokeWith is for the Revoke of a [Dependent], whose communicator c is. Unless c was revoked first, it takes its parent's reason.
func (c *Comm) RevokeWith(parent *Comm) {
	if fault := parent.team.Fault(); fault != nil && fault.Revokes() {
		c.RevokeBecause(fault.Detail)
	}
}

// Revoked reports whether this rank knows c to be revoked.
func (c *Comm) Revoked() bool { return c.revoked.Load() }
