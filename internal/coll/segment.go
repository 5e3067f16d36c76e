package coll

import (
	"github.com/gorun-mpi/gorun/internal/coll/shared"
	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/transport/uct"
)

const (
	// callsBeforeSegment spares a short-lived team the cost of making a shared segment.
	callsBeforeSegment = 16
	// maxSegments bounds a rank's shared memory. Further teams use messages.
	maxSegments = 8
)

// segmentIsDue also holds for an Alltoall that would touch a ring for each pair, and so cost more page faults than the segment.
func (t *Team) segmentIsDue(c *Call) bool {
	return !t.segmentTried && c.Kind != NeighborAlltoallv && (t.calls+1 == callsBeforeSegment || c.Kind == Alltoall && many(t) && len(c.Send) > maxBruckBlock*t.size)
}

// openSegment is collective. Unless it works on every rank, none has a segment.
func (t *Team) openSegment() {
	if len(t.hosts) > 1 || t.size == 1 {
		return
	}
	const maxKey = 255
	allowed, size := t.hub.segments.Add(1) <= maxSegments, shared.Size(t.size)
	var memory uct.Segment
	// Whether ranks are oversubscribed bears on the choice of algorithms, so rank 0 says it for all.
	setup := t.scratch(2 + maxKey) // | oversubscribed 1 | length of the key 1 | key |
	key := setup[1:]
	setup[0] = byteOf(t.hub.config.Oversubscribed)
	if key[0] = 0; t.rank == 0 && allowed {
		if memory, _ = t.hub.worker.AllocateSegment(size); memory != nil && len(memory.Key()) <= maxKey {
			key[0] = byte(copy(key[1:], memory.Key()))
		}
	}
	t.bcastWithin(t.all, setup)
	if t.rank != 0 && allowed && key[0] > 0 && t.err == nil {
		memory, _ = t.hub.worker.AttachSegment(t.ctx, key[1:1+int(key[0])])
	}
	if t.allAgree(memory != nil && len(memory.Bytes()) >= size) {
		t.mapping, t.operands = memory, make([][]byte, t.size)
		t.segment = shared.New(memory.Bytes(), shared.Config{
			Rank: t.rank, Ranks: t.size, Oversubscribed: setup[0] != 0, Processes: t.hub.config.Processes, Progress: segmentWaits{t},
		})
		return
	}
	t.hub.segments.Add(-1)
	if memory != nil {
		_ = memory.Close()
	}
}

// allAgree is a dissemination barrier that also carries a vote.
func (t *Team) allAgree(yes bool) bool {
	votes := t.scratch(2)
	votes[0] = byteOf(yes)
	for steps := 1; steps < t.size; steps *= 2 {
		t.exchange(t.all.ahead(steps), votes[:1], t.all.ahead(-steps), votes[1:])
		votes[0] &= votes[1]
	}
	return votes[0] == 1 && t.err == nil
}

func byteOf(yes bool) byte {
	if yes {
		return 1
	}
	return 0
}

func (t *Team) closeSegment() {
	if t.segment != nil {
		_ = t.mapping.Close()
		t.segment, t.mapping = nil, nil
		t.hub.segments.Add(-1)
	}
}

// step posts this rank's slot, waits for everyone's, and reports whether the call may go on.
func (t *Team) step() bool {
	step := t.segment.Advance()
	t.post(step)
	return t.collect(step)
}

// makeBufferRoom takes a step if the broadcast buffers are full, and reports whether the call may go on.
func (t *Team) makeBufferRoom(size int) bool { return t.segment.CanBuffer(size) || t.step() }

// post raises this rank's flag. For a step, collect must follow.
func (t *Team) post(flags shared.Flags) {
	if t.recording != nil {
		t.note(doPost).flags = flags
	} else if t.err == nil {
		t.segment.Post(flags, t.hash)
	}
}

// collect waits for the others' flags, and reports whether the call may go on.
func (t *Team) collect(flags shared.Flags) bool {
	if t.recording != nil {
		t.note(doCollect).flags = flags
		return true
	}
	return t.err == nil && t.segment.Collect(flags, t.hash)
}

// put copies into the segment.
func (t *Team) put(dst, src []byte) {
	switch {
	case t.recording != nil:
		a := t.note(doPut)
		a.dst, a.a = dst, src
	case t.err != nil: // a peer may still be reading there
	case len(src) <= cpu.MaxShort:
		cpu.CopyShort(dst, src)
	default:
		t.segment.Copier.Copy(dst, src, nil)
	}
}

// fetch copies what a rank has written in the segment.
func (t *Team) fetch(dst []byte, rank int, posted []byte) {
	if t.recording != nil {
		a := t.note(doFetch)
		a.dst, a.rank, a.a = dst, rank, posted
	} else if n := cpu.Fetch(dst, posted); rank != t.rank {
		t.noteTraffic(rank, t.rank, n)
	}
}

// combinePosted is combine for t.operands, of which the other ranks' lie in the segment.
func (t *Team) combinePosted(dst []byte) {
	t.combine(dst, t.operands)
	t.operands[t.rank] = nil // the user's buffer
	for steps := 1; t.hub.counting && steps < t.size; steps++ {
		t.noteTraffic(t.all.ahead(steps), t.rank, len(dst))
	}
}

// segmentWaits is a team's [shared.Progress].
type segmentWaits struct{ *Team }

// Poll watches no peer: that would take a connection to each.
func (t segmentWaits) Poll(rank int, unseen uint64, ready func() bool) bool {
	t.slowWait, t.awaited = false, rank
	t.check(rank, t.channel.Await(t.ctx, nil, unseen, func() bool { return ready() || t.slowWait }))
	return t.err == nil
}

func (t segmentWaits) Sleep(rank int, ready func() bool) bool {
	t.awaited = rank
	t.check(rank, t.channel.Await(t.ctx, t.peer(rank), 0, func() bool { return t.err != nil || ready() }))
	return t.err == nil
}

func (t segmentWaits) WakeUp(rank int) {
	if ep, err := t.endpoint(rank); err == nil {
		ep.WakeUp()
	}
}

func (t segmentWaits) Mismatch(rank int) { t.check(rank, engine.ErrType) }
