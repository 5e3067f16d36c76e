package mpi

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/engine"
)

const (
	// AnySource receives from any rank.
	AnySource = -1
	// AnyTag receives any tag.
	AnyTag = -1
	// ProcNull is a rank that is not there: sending to it and receiving from it succeed at once.
	ProcNull = -2
	// Undefined stands for no color, no index or no rank.
	Undefined = -3
)

// A Comm is a communicator: some ranks, numbered from 0, and a space in which their messages match.
type Comm struct {
	group
	process *process
	// context is that of the channel for point to point.
	context        uint64
	channel        *engine.Channel
	team           *coll.Team
	poll           *poll
	freed, revoked atomic.Bool
	// recovering says that this rank has called Revoke or Shrink, and so knows that its requests may have failed.
	recovering atomic.Bool
	wildcards  wildcardState
	windows    windowSet

	// order makes one step of taking a number, for a context or an agreement, and taking a turn among the
	// collectives. Otherwise goroutines could pair them differently on each rank. It is taken before any other lock.
	order sync.Mutex
	// children counts the communicators made from this one, which gives each a context of its own. order guards it.
	children uint64
}

// A group is who is in a communicator. It never changes.
type group struct {
	rank       int
	worldRanks []int
	members    *coll.Members
}

func (p *process) newGroup(worldRanks []int, rank int) group {
	hosts := make([]int, len(worldRanks))
	for r, worldRank := range worldRanks {
		hosts[r] = p.members[worldRank].Host
	}
	endpoint := func(r int) (*engine.Endpoint, error) { return p.endpoint(worldRanks[r]) }
	return group{rank: rank, worldRanks: worldRanks, members: coll.NewMembers(rank, hosts, endpoint)}
}

// openComm makes a communicator that takes messages, before it is known who is in it.
func (p *process) openComm(context uint64) (c *Comm, err error) {
	c = &Comm{process: p, context: context}
	if c.channel, err = p.worker.OpenChannel(context, engine.ChannelConfig{Explain: c.explainRequest}); err != nil {
		return nil, err
	}
	c.team, err = p.hub.Open(c.teamContext(), coll.TeamConfig{
		OnRevoke: c.onRevoke, Dead: c.deadRanks, Explain: c.explainCollective, OnFailure: c.noteFailure, OnTraffic: c.noteTraffic,
	})
	if err != nil {
		c.channel.Close()
		return nil, err
	}
	c.poll = p.election.openPoll(context, c)
	return c, nil
}

func (c *Comm) teamContext() uint64 { return c.context + 1 }

func (c *Comm) join(g group) {
	c.group = g
	c.team.Join(g.members)
	p := c.process
	p.mu.Lock()
	defer p.mu.Unlock()
	p.comms[c] = struct{}{}
	for _, worldRank := range p.buried {
		c.noteDeath(worldRank)
	}
}

func (c *Comm) onRevoke() {
	c.revokeChannel()
	c.windows.revoke()
}

// revokeChannel is also for a caller that may be ahead of another goroutine's onRevoke.
func (c *Comm) revokeChannel() {
	c.revoked.Store(true)
	c.channel.Revoke()
}

// Rank returns this rank's number in c, or [Undefined] if c is nil.
func (c *Comm) Rank() int {
	if c.Size() == 0 {
		return Undefined
	}
	return c.rank
}

// Size returns how many ranks c has, or 0 if c is nil.
func (c *Comm) Size() int {
	if c == nil {
		return 0
	}
	return len(c.worldRanks)
}

func (c *Comm) has(rank int) bool { return uint(rank) < uint(c.Size()) }

// WorldRank returns the world's number for a rank of c, or [Undefined] if there is no such rank. ProcNull stays ProcNull.
func (c *Comm) WorldRank(rank int) int {
	switch {
	case c.has(rank):
		return c.worldRanks[rank]
	case rank == ProcNull:
		return ProcNull
	default:
		return Undefined
	}
}

func (c *Comm) rankOfWorld(worldRank int) int {
	if rank := slices.Index(c.worldRanks, worldRank); rank >= 0 {
		return rank
	}
	return Undefined
}

func (c *Comm) rankOf(ep *engine.Endpoint) int {
	for rank, worldRank := range c.worldRanks {
		if ep != nil && c.process.endpoints[worldRank].Load() == ep {
			return rank
		}
	}
	return Undefined
}

// Free gives c up on this rank alone. Posted operations complete, no handler starts,
// and later calls give [ErrFinalized]. The world can still be finalized.
func (c *Comm) Free() {
	if c == nil || c.process == nil {
		return
	}
	c.freed.Store(true)
	c.channel.Close()
	c.team.Close()
	c.poll.close()
	p := c.process
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.comms, c)
	c.wildcards.stop()
}

// Revoke makes pending and later communication on c give [ErrRevoked], on every rank.
// [Comm.Agree], [Comm.Shrink] and [Comm.Finalize] still work, and other communicators go on. It does not block.
func (c *Comm) Revoke() {
	if c.Size() > 0 {
		c.recovering.Store(true)
		c.team.Revoke(fmt.Sprintf("rank %d called Revoke", c.rank))
		c.revokeChannel()
	}
}
