// Package shared lays out the memory that the ranks of one host use for collectives, and waits on it.
// It knows no algorithm and no transport.
//
// The ranks work in steps: each writes its own slot, waits until all have, and reads any. There are two sets of
// slots, used in turn, since a rank that has begun step s+1 has done reading step s. A short broadcast takes
// no step, but goes through its root's broadcast buffer.
package shared

import (
	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/internal/race"
)

// A Segment is one rank's view of the memory. It is not safe for concurrent use.
type Segment struct {
	Config
	layout layout
	step   uint64
	// slots are those of this step, and next is this rank's of the step after.
	slots []slot
	next  *slot
	// others are the flags of the other ranks' slots, in even and in odd steps.
	others [2][]source
	// used is what the broadcast buffers have taken since the last step, and broadcasts counts their entries ever.
	used       bufferCursor
	broadcasts uint64
	core       int // where an oversubscribed rank last posted from
	// Copier is for writing into the memory.
	Copier cpu.AdaptiveCopier

	waitState
}

// Config says who uses a segment.
type Config struct {
	Rank, Ranks int
	// Oversubscribed says that ranks take turns on the cores, and Processes that yielding one lets another rank run.
	Oversubscribed, Processes bool
	Progress                  Progress
}

// New takes at least [Size] bytes, which were zero when the first rank got them.
func New(memory []byte, config Config) *Segment {
	s := &Segment{Config: config, layout: newLayout(memory, config.Ranks), core: cpu.UnknownCore}
	s.next, s.readyFunc, s.raisedFunc = s.layout.slot(1, s.Rank), s.ready, s.raised
	for parity, slots := range s.layout.slots {
		for rank := range slots {
			if rank != s.Rank {
				s.others[parity] = append(s.others[parity], source{&slots[rank].flag, rank})
			}
		}
	}
	return s
}

// Next returns this rank's slot for the next step, in which it will post up to size bytes.
func (s *Segment) Next(size int) []byte { return s.next.data(size) }

// Posted returns what a rank posted in the last step, given the same size as it gave Next.
func (s *Segment) Posted(rank, size int) []byte { return s.slots[rank].data(size) }

// Post begins a step, by publishing this rank's slot. Until the lines have crossed, a little work is free.
func (s *Segment) Post(hash uint64) {
	s.step++
	race.Sending()
	s.next.hash = hash
	if s.Oversubscribed {
		s.core = cpu.Core()
		cpu.StoreRelease(&s.next.core, int64(s.core))
	}
	cpu.Publish(&s.next.number, s.step)
	s.slots, s.next = s.layout.slots[s.step%2], s.layout.slot(s.step+1, s.Rank)
	s.used = bufferCursor{} // the step shows that all have read what came before
}

// Collect ends a step. It waits until every rank has posted with this hash, and reports whether the call may go on.
func (s *Segment) Collect(hash uint64) bool {
	cpu.Fence() // between the post and the look for sleepers
	s.expect(s.others[s.step%2], s.step, hash)
	s.countWait()
	ok := s.ready() || s.wait(s.step, s.core)
	race.Received()
	// All have done with the other slot, and taking its line now overlaps with the rest of the call.
	cpu.PrefetchForWrite(&s.next.short[0])
	if s.layout.sleepers.Load() != 0 && ok {
		s.wakeSleepers(s.step)
	}
	return ok
}

// CanBuffer reports whether a broadcast fits in the buffers. A step empties them.
// All ranks count the same entries and bytes off them, so all get the same answer.
func (s *Segment) CanBuffer(size int) bool { return s.used.hasRoom(size) }

// Broadcast puts data in this rank's broadcast buffer, and waits for nobody.
func (s *Segment) Broadcast(data []byte, hash uint64) {
	e, buffered := s.layout.buffers[s.Rank].next(&s.used, len(data))
	s.broadcasts++
	race.Sending()
	s.Copier.Copy(buffered, data)
	e.hash = hash
	cpu.Publish(&e.number, s.broadcasts)
	if cpu.Fence(); s.layout.sleepers.Load() != 0 {
		s.wakeSleepers(hash)
	}
}

// AwaitBroadcast returns root's next broadcast where it lies, and whether the call may go on.
func (s *Segment) AwaitBroadcast(root, size int, hash uint64) ([]byte, bool) {
	e, buffered := s.layout.buffers[root].next(&s.used, size)
	s.broadcasts++
	s.countWait()
	ok := e.is(s.broadcasts, hash)
	if !ok {
		s.expect(append(s.root[:0], source{&e.flag, root}), s.broadcasts, hash)
		ok = s.wait(hash, cpu.UnknownCore)
	}
	race.Received()
	return buffered, ok
}
