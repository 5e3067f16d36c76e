package mpi

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// wildcardState fails a receive from AnySource for each death, and all of them once no rank is left to send.
// The process's lock guards all but edition.
type wildcardState struct {
	// edition is that of the process's fates when no death was last due to fail a receive. It is 0 before the first receive.
	edition atomic.Uint32
	used    bool
	// watched is the lowest other rank that may still send. This rank stays connected to it, to hear of its end.
	watched int
	deaths  int
	timer   *time.Timer
}

// wildcardGrace is how long a receive from AnySource may still wait for this rank's own send, once the others have finalized.
const wildcardGrace = time.Second

var (
	errAlone           = errors.New("every other rank has died")
	errOthersFinalized = errors.New("every other living rank has entered Finalize")
)

// wildcardIsPlain reports that a receive from AnySource need not call dueDeath first.
func (c *Comm) wildcardIsPlain() bool {
	return c.wildcards.edition.Load() == c.process.fates.edition.Load()
}

// dueDeath takes a death that has not failed a receive yet, or returns no error.
func (c *Comm) dueDeath() (Status, error) {
	p, w := c.process, &c.wildcards
	edition := p.fates.edition.Load()
	p.bury()
	p.mu.Lock()
	defer p.mu.Unlock()
	w.used = true
	c.reviewWildcards()
	if w.deaths > 0 {
		// The channel would keep the news for a receive that finds no message, which a busy rank never makes.
		const noTag = -2
		if status, _, err := c.channel.Iprobe(nil, engine.Envelope{Source: AnySource, Tag: noTag}); errors.Is(err, coll.ErrDied) {
			return Status{Source: int(status.Source)}, err
		}
	}
	w.edition.Store(edition)
	return Status{}, nil
}

// noteDeath is called once for each dead rank of the world.
func (c *Comm) noteDeath(worldRank int) {
	if rank := c.rankOfWorld(worldRank); rank != Undefined {
		c.wildcards.deaths++
		c.channel.InterruptWildcard(int32(rank), died(worldRank))
	}
}

func (c *Comm) reviewWildcards() {
	p, w := c.process, &c.wildcards
	if !w.used || c.Size() == 1 || p.closed.Load() || c.freed.Load() {
		return
	}
	for ; w.watched < c.Size(); w.watched++ {
		if rank := c.worldRanks[w.watched]; rank != p.rank && p.fates.of(rank) == alive {
			_, _ = p.endpoint(rank)
			return
		}
	}
	if w.deaths == c.Size()-1 {
		c.channel.FailWildcards(int32((c.rank+1)%c.Size()), errAlone, true)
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
