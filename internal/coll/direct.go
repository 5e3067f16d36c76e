package coll

import (
	"time"

	"github.com/gorun-mpi/gorun/internal/arena"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// A long call is direct if the ranks share a segment, and the buffers that peers need all lie in their ranks' heaps.
// It then takes two steps, whatever its length. In the first, each rank grants its buffers. Each does its part on the
// others' memory, and in the second step says that it has. If some rank cannot grant, the first step was only a vote.
//
// A team that has no use for that does not pay for the vote. It begins to vote some calls after a rank has asked.

const (
	// minDirect is the shortest buffer, and minDirectBlock the shortest block of an Alltoall, that is worth the vote.
	minDirect      = arena.MinShared
	minDirectBlock = 16 * kib
)

// directAlgorithms have only the middle of a call to do.
var directAlgorithms = [kinds]func(*Team, *Call){
	Bcast: bcastDirect, Reduce: reduceDirect, Allreduce: reduceDirect, AllreduceHalf: reduceDirect, ReduceScatter: reduceDirect,
	Allgather: allgatherDirect, Alltoall: alltoallDirect,
}

// directState is a team's part in direct calls.
type directState struct {
	ranks []directRank
	// source grants what the others read of this rank.
	source arena.Grant
	// unmappable says that some rank could not map another's arena, after which the team votes no more.
	unmappable bool
}

// directRank is what a team keeps of one of its ranks for direct calls.
type directRank struct {
	peer   *arena.Peer
	mapped uint64 // a bit for each of its arenas that all ranks have mapped
	// In a call, it has granted these for this rank to read and to write.
	sourceAt, targetAt arena.Location
	source, target     arena.View
	// grant lets it write this rank's result.
	grant arena.Grant
}

// mayBeDirect gives the same answer on every rank. Where it holds, the usual algorithm takes a step.
func (t *Team) mayBeDirect(c *Call) bool {
	switch {
	case len(c.Send) < minDirect && c.Kind != Bcast || t.segment == nil || t.forced != nil || directAlgorithms[c.Kind] == nil:
		return false
	case c.Kind == Bcast: // two ranks use a message, whose copy they share
		return t.size > 2 && len(c.Recv) >= minDirect
	case c.Kind == Alltoall:
		return len(c.Send) >= t.size*minDirectBlock
	default:
		return c.Kind == Allgather || fitsCells(t, c)
	}
}

// votesIn reports whether the team votes in the call that has this count, if that may be direct.
func (t *Team) votesIn(call int) bool {
	first := t.segment.FirstVote()
	return first != 0 && first <= uint64(call) && !t.direct.unmappable
}

// directOrUsual carries out a call that may be direct.
func directOrUsual(t *Team, c *Call) {
	switch {
	case t.votesIn(t.calls):
		if t.tryDirect(c) || t.err != nil {
			return
		}
	case t.hub.worker.Heap().Holds(c.source()):
		// A rank that begins the later call has finished this one, whose step has shown it the request.
		t.segment.AskForVotes(uint64(t.calls + maxWindow))
	}
	t.choose(c).run(t, c)
}

// source returns the buffer that the call's data comes from.
func (c *Call) source() []byte {
	if c.Kind == Bcast {
		return c.Recv
	}
	return c.Send
}

// An offer is what a rank posts in the first step: its source, and then its target for each rank. The source
// is none if it cannot take part, and noSource if it can without one.
type offer []arena.Location

var noSource = arena.Location{0, 1}

func (t *Team) offerSize(c *Call) int {
	if c.hasWholeResultAt(c.Root) || t.writesBlocks(c) {
		return (1 + t.size) * elem.Size[arena.Location]()
	}
	return elem.Size[arena.Location]()
}

// writesBlocks reports whether the call is an Alltoall whose senders copy, to each rank that can let them.
func (t *Team) writesBlocks(c *Call) bool {
	return c.Kind == Alltoall && arena.IsBetterWritten(len(c.Send)/t.size)
}

// tryDirect reports whether it has carried out the call. Otherwise no buffer has been touched, or the call has failed.
func (t *Team) tryDirect(c *Call) bool {
	if t.direct.ranks == nil {
		t.direct.ranks = make([]directRank, t.size)
	}
	defer t.endDirect()
	size := t.offerSize(c)
	mine := offer(elem.Slice[arena.Location](t.segment.Next(size)))
	if clear(mine); !t.grantBuffers(c, mine) {
		mine[0] = arena.Location{}
	}
	if !t.step() || !t.takeOffers(size) || !t.mapArenas() || !t.viewBuffers(c) {
		return false
	}
	directAlgorithms[c.Kind](t, c)
	for rank := range t.direct.ranks {
		// A rank that has given up may have changed what was read.
		if v := &t.direct.ranks[rank].source; !v.IsZero() && !v.IsOpen() {
			t.awaitFault(rank)
		}
	}
	return t.step()
}

// grantBuffers fills in this rank's offer, and reports whether it can take part.
func (t *Team) grantBuffers(c *Call, mine offer) bool {
	d, heap := &t.direct, t.hub.worker.Heap()
	switch {
	case c.Kind == Alltoall && c.inPlace():
		return false
	case c.Kind == Bcast && c.Root != t.rank:
		mine[0] = noSource
		return true
	}
	d.source = heap.Grant(c.source())
	switch mine[0] = d.source.Location; {
	case mine[0].IsZero():
		return false
	case c.hasWholeResultAt(t.rank):
		return t.grantTarget(c.Recv, mine[1:])
	case t.writesBlocks(c):
		t.grantTarget(c.Recv, mine[1:])
	}
	return true
}

// grantTarget offers a buffer to all other ranks, or else to none.
func (t *Team) grantTarget(buffer []byte, targets []arena.Location) bool {
	for steps := 1; steps < t.size; steps++ {
		rank := t.all.ahead(steps)
		grant := &t.direct.ranks[rank].grant
		if *grant = t.hub.worker.Heap().Grant(buffer); grant.Location.IsZero() {
			clear(targets)
			return false
		}
		targets[rank] = grant.Location
	}
	return true
}

// takeOffers reports whether every rank can take part.
func (t *Team) takeOffers(size int) bool {
	for rank := range t.direct.ranks {
		r, posted := &t.direct.ranks[rank], offer(elem.Slice[arena.Location](t.segment.Posted(rank, size)))
		if posted[0] == (arena.Location{}) {
			return false
		}
		reader := t.rank
		if rank == t.rank { // any of its own targets will do to name their arena
			reader = t.all.ahead(1)
		}
		if r.sourceAt, r.targetAt = posted[0], (arena.Location{}); len(posted) > 1 {
			r.targetAt = posted[1+reader]
		}
	}
	return true
}

// viewBuffers fails only for a rank that has ended.
func (t *Team) viewBuffers(c *Call) bool {
	for steps := 1; steps < t.size; steps++ {
		rank := t.all.ahead(steps)
		r := &t.direct.ranks[rank]
		if !r.sourceAt.IsZero() {
			r.source = r.peer.View(r.sourceAt, len(c.source()))
		}
		if !r.targetAt.IsZero() {
			r.target = r.peer.View(r.targetAt, len(c.source()))
		}
		if r.source.IsZero() != r.sourceAt.IsZero() || r.target.IsZero() != r.targetAt.IsZero() {
			t.awaitFault(rank)
			return false
		}
	}
	return true
}

// writeTarget writes into a rank's result if it has granted that, and reports whether the call may go on.
func (t *Team) writeTarget(rank, offset int, data []byte) bool {
	switch target := &t.direct.ranks[rank].target; {
	case target.IsZero():
	case target.Write(offset, data):
		t.noteTraffic(t.rank, rank, len(data))
	default:
		t.awaitFault(rank)
		return false
	}
	return true
}

// awaitFault fails the call for a rank that has left it. Its reason, or the news of its death, is on the way.
func (t *Team) awaitFault(rank int) {
	if t.err == nil {
		segmentWaits{t}.Sleep(rank, func() bool { return false })
	}
}

// endDirect takes this rank's buffers back. After a failure, some rank may be in the middle of a write.
func (t *Team) endDirect() {
	d := &t.direct
	d.source.Release()
	for rank := range d.ranks {
		d.ranks[rank].grant.Close()
	}
	for rank := range d.ranks {
		r := &d.ranks[rank]
		for pause := time.Microsecond; r.grant.IsWritten() && t.mayWrite(rank); pause = min(2*pause, 10*time.Millisecond) {
			time.Sleep(pause)
		}
		r.grant.Release()
		r.source.Release()
		r.target.Release()
	}
	clear(t.operands)
}

func (t *Team) mayWrite(rank int) bool {
	ep, err := t.endpoint(rank)
	return err == nil && ep.MayWrite()
}
