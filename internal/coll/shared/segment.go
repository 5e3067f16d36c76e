// Package shared lays out the memory that the ranks of one host use for collectives, and waits on it.
// It knows no algorithm and no transport.
//
// The ranks work in steps: each writes its own slot, waits until all have, and reads any. Slots come round in a
// long lap, so a rank may post several steps before it reads the first. Long data has two places only, used in
// turn, since a rank that has begun step s+1 has done reading step s. A short broadcast takes no step, but
// goes through its root's broadcast buffer.
//
// Choosing the places, by Next, Advance, Posted and NextBroadcast, touches no shared memory, and may come long before their use.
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
	// used is what the broadcast buffers have taken since the last step, and latest is where the last entry begins.
	used, latest bufferCursor
	broadcasts   uint64 // entries ever
	core         int    // where an oversubscribed rank last posted from
	// Exclusive is set when long data or a broadcast buffer is chosen. Those may be written only once
	// all earlier steps are collected, and no later step may be posted until they have been read.
	Exclusive bool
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
	s.readyFunc, s.raisedFunc = s.ready, s.raised
	return s
}

// Flags names those of one step, or the one of a buffered broadcast.
type Flags struct {
	number uint64
	// A broadcast has its root, and its entry counted from 1.
	root, entry int32
}

func (f Flags) isStep() bool { return f.entry == 0 }

// key is what a rank that sleeps for the flags says it waits for.
func (f Flags) key(hash uint64) uint64 {
	if f.isStep() {
		return f.number
	}
	// Only the awaited rank may take the key down. Several may post in one call, and no step's number has the top bit.
	return 1<<63 | (hash + uint64(f.root))
}

// Step returns the number of the last step that Advance has begun.
func (s *Segment) Step() uint64 { return s.step }

// AskForVotes names the call from which the ranks vote on copying directly, unless some rank has named one.
// Another rank sees that, at the latest, once it has collected this one's next step.
func (s *Segment) AskForVotes(call uint64) { s.layout.firstVote.CompareAndSwap(0, call) }

// FirstVote returns that call, or 0.
func (s *Segment) FirstVote() uint64 { return s.layout.firstVote.Load() }

// Next returns this rank's slot for the next step, in which it will post up to size bytes.
func (s *Segment) Next(size int) []byte { return s.data(s.step+1, s.Rank, size) }

// Posted returns what a rank posts in the last step that was begun, given the same size as it gave Next.
func (s *Segment) Posted(rank, size int) []byte { return s.data(s.step, rank, size) }

func (s *Segment) data(step uint64, rank, size int) []byte {
	if size <= shortCapacity {
		return s.layout.slot(step, rank).short[:size]
	}
	s.Exclusive = s.Exclusive || size > s.layout.mediumCapacity
	return s.layout.longer(step, rank, size)
}

// Advance begins a step, which must then be posted and collected.
func (s *Segment) Advance() Flags {
	s.step++
	s.used = bufferCursor{} // the step will show that all have read what came before
	return Flags{number: s.step}
}

// CanBuffer reports whether a broadcast fits in the buffers. A step empties them.
// All ranks count the same entries and bytes off them, so all get the same answer.
func (s *Segment) CanBuffer(size int) bool { return s.used.hasRoom(size) }

// NextBroadcast returns a place in root's buffer. The root posts it, and waits for nobody. The others collect it.
func (s *Segment) NextBroadcast(root, size int) (Flags, []byte) {
	s.latest, s.Exclusive = s.used, true
	s.broadcasts++
	return s.SameBroadcast(root, size)
}

// SameBroadcast returns the last place that NextBroadcast gave, but in another root's buffer. So several ranks may post at once.
func (s *Segment) SameBroadcast(root, size int) (Flags, []byte) {
	s.used = s.latest
	data := s.layout.buffers[root].next(&s.used, size)
	return Flags{s.broadcasts, int32(root), int32(s.used.entries)}, data
}

// Post publishes what this rank has written. Until the lines have crossed, a little work is free.
// After a step, Collect must follow at once, since that wakes the sleepers.
func (s *Segment) Post(f Flags, hash uint64) {
	race.Sending()
	if !f.isStep() {
		s.layout.entry(f).raise(f.number, hash)
		if cpu.Fence(); s.layout.sleepers.Load() != 0 {
			s.wakeSleepers(f.key(hash))
		}
		return
	}
	mine := s.layout.slot(f.number, s.Rank)
	if s.Oversubscribed {
		s.core = cpu.Core()
		cpu.StoreRelease(&mine.core, int64(s.core))
	}
	mine.raise(f.number, hash)
}

// PostAndWake is Post for a rank that may not collect for long.
func (s *Segment) PostAndWake(f Flags, hash uint64) {
	if s.Post(f, hash); !f.isStep() {
		return
	}
	cpu.PrefetchLinesForWrite(&s.layout.slot(f.number+1, s.Rank).short[0], 2) // for a call that may follow at once
	if cpu.Fence(); s.layout.sleepers.Load() != 0 && s.Raised(f, hash) {
		s.wakeSleepers(f.number)
	}
}

// Raised reports whether Collect would succeed at once.
func (s *Segment) Raised(f Flags, hash uint64) bool {
	if f != s.flags || hash != s.hash {
		s.expect(f, hash)
	}
	return s.ready()
}

// Collect waits until the others have raised their flags with this hash, and reports whether the call may go on.
func (s *Segment) Collect(f Flags, hash uint64) bool {
	cpu.Fence() // between the post and the look for sleepers
	s.countWait()
	ok := s.Raised(f, hash) || s.wait()
	race.Received()
	if f.isStep() {
		// Taking the next slot's line now overlaps with the rest of the call.
		cpu.PrefetchForWrite(&s.layout.slot(max(f.number, s.step)+1, s.Rank).short[0])
		if s.layout.sleepers.Load() != 0 && ok {
			s.wakeSleepers(f.number)
		}
	}
	return ok
}
