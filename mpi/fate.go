package mpi

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/transport/ucp"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A fate is what this rank knows of another.
type fate uint8

const (
	alive     fate = iota
	finalized      // and will send nothing more
	dead
)

var (
	errDied            = errors.New("has died")
	errOthersFinalized = errors.New("every other rank has entered Finalize")
)

func died(worldRank int) error { return fmt.Errorf("world rank %d %w", worldRank, errDied) }

// onPeerEnd hears from the worker that nothing more will come from a peer.
func (p *process) onPeerEnd(ep *ucp.Endpoint, cause error) {
	<-p.joined
	rank, known := p.rankOfWorker(ep.Peer())
	switch {
	case !known || rank == p.rank:
	case errors.Is(cause, ucp.ErrDrained), errors.Is(cause, ucp.ErrPeerClosed):
		p.learn(rank, finalized)
	default:
		// A later call must find this endpoint's error, and not connect anew.
		p.endpoints[rank].CompareAndSwap(nil, ep)
		p.learn(rank, dead)
	}
}

// onDeath hears from the job that a rank has died, or that this one is held to be dead.
func (p *process) onDeath(rank int) {
	if rank == p.rank {
		p.close()
		return
	}
	// Whoever sees a call fail must already find the rank among the failed.
	p.mu.Lock()
	news := p.fates[rank] != dead
	p.fates[rank] = dead
	p.mu.Unlock()
	// This also takes in the rank's last messages, which receives are owed before the news.
	if ep, err := p.endpoint(rank); err == nil {
		ep.Abort(died(rank))
	}
	if news {
		p.tell(rank, dead)
	}
}

func (p *process) rankOfWorker(id uct.WorkerID) (rank int, known bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byWorker == nil && !p.closed {
		p.byWorker = make(map[uct.WorkerID]int, len(p.members))
		for r, m := range p.members {
			if id, err := ucp.WorkerOf(m.Address); err == nil {
				p.byWorker[id] = r
			}
		}
	}
	rank, known = p.byWorker[id]
	return rank, known
}

func (p *process) learn(rank int, f fate) {
	p.mu.Lock()
	news := f > p.fates[rank]
	p.fates[rank] = max(f, p.fates[rank])
	p.mu.Unlock()
	if news {
		p.tell(rank, f)
	}
}

func (p *process) tell(worldRank int, f fate) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.comms {
		if f == dead {
			c.noteDeath(worldRank)
		}
		c.reviewWildcards()
	}
}

// wildcardState lets receives from AnySource fail when no rank is left to send. The process's lock guards all but used.
type wildcardState struct {
	used atomic.Bool
	// watched is the lowest other rank that may still send. This rank stays connected to it, to hear of its end.
	watched int
	// told holds the dead world ranks that a receive has been, or will be, failed for.
	told  map[int]bool
	timer *time.Timer
}

// wildcardGrace is how long a receive from AnySource may still wait for this rank's own send, once the others have finalized.
const wildcardGrace = time.Second

func (c *Comm) useWildcards() {
	if c.wildcards.used.Load() {
		return
	}
	c.process.mu.Lock()
	defer c.process.mu.Unlock()
	c.wildcards.used.Store(true)
	c.reviewWildcards()
}

func (c *Comm) noteDeath(worldRank int) {
	w := &c.wildcards
	if rank := c.rankOfWorld(worldRank); rank != Undefined && !w.told[worldRank] {
		if w.told == nil {
			w.told = map[int]bool{}
		}
		w.told[worldRank] = true
		c.channel.InterruptWildcard(int32(rank), died(worldRank))
	}
}

func (c *Comm) reviewWildcards() {
	p, w := c.process, &c.wildcards
	if !w.used.Load() || c.Size() == 1 || p.closed {
		return
	}
	for ; w.watched < c.Size(); w.watched++ {
		if rank := c.worldRanks[w.watched]; rank != p.rank && p.fates[rank] == alive {
			_, _ = p.endpoint(rank)
			return
		}
	}
	if len(w.told) == c.Size()-1 {
		last := (c.rank + 1) % c.Size()
		c.channel.FailWildcards(int32(last), died(c.worldRanks[last]), true)
	} else if w.timer == nil {
		w.timer = time.AfterFunc(wildcardGrace, c.expireWildcards)
	}
}

func (c *Comm) expireWildcards() {
	p := c.process
	p.mu.Lock()
	defer p.mu.Unlock()
	// A rank that sends to itself may do so again.
	if c.wildcards.timer != nil && p.endpoints[p.rank].Load() == nil {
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

// Failed returns the ranks of c that this rank knows to be dead, in order.
func (c *Comm) Failed() []int {
	if c.Size() == 0 {
		return nil
	}
	c.process.mu.Lock()
	defer c.process.mu.Unlock()
	var failed []int
	for rank, worldRank := range c.worldRanks {
		if c.process.fates[worldRank] == dead {
			failed = append(failed, rank)
		}
	}
	return failed
}
