package mpi

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// Only the job declares a death, though the news may come sooner by way of another rank.
// A death is handled in two steps. It is recorded at once, under any lock, so that no
// call fails for a rank that is not on record. Then bury fails all that waits for
// the rank. Whoever needs that done calls bury too, rather than count on another.

// A fate is what this rank knows of another.
type fate uint8

const (
	alive     fate = iota
	finalized      // and will send nothing more
	dead
)

// fates is the record, by world rank.
type fates struct {
	// edition is 1 more than the number of deaths.
	edition atomic.Uint32

	mu     sync.Mutex // guards what follows; no other lock is taken under it
	byRank []fate
	deaths []int // in the order in which they became known
}

func (f *fates) init(size int) {
	f.byRank = make([]fate, size)
	f.edition.Store(1)
}

func (f *fates) record(rank int, news fate) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if news <= f.byRank[rank] {
		return
	}
	if f.byRank[rank] = news; news == dead {
		f.deaths = append(f.deaths, rank)
		f.edition.Add(1)
	}
}

func (f *fates) of(rank int) fate {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.byRank[rank]
}

func (f *fates) dead() []int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.deaths
}

func died(worldRank int) error { return fmt.Errorf("world rank %d %w", worldRank, coll.ErrDied) }

// onPeerEnd hears from the worker that nothing more will come from a peer.
func (p *process) onPeerEnd(ep *engine.Endpoint, cause error) {
	<-p.joined
	rank, known := p.rankOfWorker(ep.Peer())
	switch {
	case !known || rank == p.rank:
	case errors.Is(cause, engine.ErrPeerClosed):
		// A rank closes its endpoints only after the last vote of Finalize.
		p.endpoints[rank].CompareAndSwap(nil, ep)
		p.closing.onDeparture(rank)
		fallthrough
	case errors.Is(cause, engine.ErrDrained):
		p.fates.record(rank, finalized)
		p.mu.Lock()
		defer p.mu.Unlock()
		for c := range p.comms {
			c.reviewWildcards()
		}
	case !errors.Is(cause, coll.ErrDied): // it broke the protocol, or had not said who it is when this rank left
		// A later call must find this endpoint's error, and not connect anew.
		p.endpoints[rank].CompareAndSwap(nil, ep)
		p.giveUpLink(rank, ep, cause)
	}
}

// onDeath hears from the job that a rank has died, or that this one is held to be dead.
func (p *process) onDeath(rank int) {
	if rank == p.rank {
		p.close()
		return
	}
	p.fates.record(rank, dead)
	p.bury()
}

// bury acts on the deaths that are on record.
func (p *process) bury() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.buried) < len(p.fates.dead()) {
		rank := p.fates.dead()[len(p.buried)]
		// This also takes in the rank's last messages, which can still be received. It can send no more, even if its host comes back.
		if ep, err := p.endpoint(rank); err == nil {
			ep.FenceOff(died(rank))
		}
		p.buried = append(p.buried, rank)
		for c := range p.comms {
			c.noteDeath(rank)
			c.reviewWildcards()
		}
		p.election.onDeath(rank)
	}
}

func (p *process) rankOfWorker(id uct.WorkerID) (rank int, known bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byWorker == nil && !p.closed.Load() {
		p.byWorker = ranksByWorker(p.members)
	}
	rank, known = p.byWorker[id]
	return rank, known
}

// Failed returns the ranks of c that this rank knows to be dead, in order. When a call
// gives [ErrRankFailed], the rank that it needed is among them. After [Comm.Agree],
// so are all that any survivor knew of when it made that call.
func (c *Comm) Failed() []int {
	if c.Size() == 0 {
		return nil
	}
	failed := c.deadRanks()
	// So every call that starts from now on knows of them too.
	c.process.bury()
	return failed
}

func (c *Comm) deadRanks() (ranks []int) {
	for _, worldRank := range c.process.fates.dead() {
		if rank := c.rankOfWorld(worldRank); rank != Undefined {
			ranks = append(ranks, rank)
		}
	}
	slices.Sort(ranks)
	return ranks
}

// recordDeath takes a rank of c, or anything else.
func (c *Comm) recordDeath(rank int) {
	if c.has(rank) && rank != c.rank {
		c.process.fates.record(c.worldRanks[rank], dead)
	}
}

func (c *Comm) fateOf(rank int) fate { return c.process.fates.of(c.worldRanks[rank]) }
