package shared

import (
	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/internal/spin"
)

// Progress is how a rank waits once looking at memory is not enough. Poll and Sleep report whether the call may go on.
type Progress interface {
	// Poll drives the worker until ready holds or the wait turns slow. unseen counts the waits since the last Poll.
	Poll(rank int, unseen uint64, ready func() bool) bool
	// Sleep returns once ready holds, or rank cannot make it so. It may look only when another rank calls WakeUp.
	Sleep(rank int, ready func() bool) bool
	WakeUp(rank int)
	// Mismatch fails the call, because rank has made another.
	Mismatch(rank int)
}

const (
	// quickLooks is how often a rank looks at memory before it polls the worker or, if it shares its core, yields.
	quickLooks = 256
	// maxYields is how often a rank that shares its core gives it up before it polls the worker.
	maxYields = 8
)

// waitState is a wait for some flags to show their number and a hash.
type waitState struct {
	flags Flags
	hash  uint64
	// awaited is the first rank whose flag is not known to show them, and end is the one behind the last.
	awaited, end int

	unseen  uint64 // waits since the last that needed the worker
	yielder spin.Yielder
	slice   spin.TimeSlice
	// These method values are made once, so that a wait allocates nothing.
	readyFunc, raisedFunc func() bool
}

func (s *Segment) expect(f Flags, hash uint64) {
	s.flags, s.hash, s.awaited, s.end = f, hash, 0, s.Ranks
	if !f.isStep() {
		s.awaited, s.end = int(f.root), int(f.root)+1
	}
}

func (s *Segment) flagOf(rank int) *flag {
	if s.flags.isStep() {
		return &s.layout.slot(s.flags.number, rank).flag
	}
	return &s.layout.entry(s.flags).flag
}

func (w *waitState) countWait() {
	if w.unseen++; w.slice.Due() {
		spin.Renew()
	}
}

// ready stops at a flag that has not been raised, or has been for another call.
func (s *Segment) ready() bool {
	for ; s.awaited < s.end; s.awaited++ {
		if s.awaited != s.Rank && !s.flagOf(s.awaited).is(s.flags.number, s.hash) {
			return false
		}
	}
	return true
}

// raised reports whether the flag at which ready stopped has been raised since, for whatever call.
func (s *Segment) raised() bool { return s.flagOf(s.awaited).number.Load() == s.flags.number }

// wait has three stages: bare looks at memory, looks between polls of the worker, and sleep.
func (s *Segment) wait() bool {
	if !s.Oversubscribed {
		for range quickLooks {
			if cpu.Pause(); s.ready() {
				return true
			}
		}
	} else if s.Processes && s.takeTurns() {
		return true
	}
	unseen := s.unseen
	s.unseen = 0
	return s.Progress.Poll(s.awaited, unseen, s.readyFunc) && (s.ready() || s.sleep())
}

// takeTurns is the first stage for ranks that share cores, and reports whether it was enough. Giving the core
// up helps only if a rank that has yet to post is queued on it, and otherwise costs a round of switches.
func (s *Segment) takeTurns() bool {
	for yields, looks := 0, 0; !s.ready(); {
		switch looks++; {
		case yields == maxYields:
			return false
		case looks < quickLooks && s.flags.isStep() && s.core != cpu.UnknownCore && !s.coreIsWanted():
			cpu.Pause()
		case s.yielder.Yield():
			yields, looks = yields+1, 0
		default:
			return false
		}
	}
	return true
}

func (s *Segment) coreIsWanted() bool {
	for rank, step := s.awaited, s.flags.number; rank < s.end; rank++ {
		if s.layout.slot(step, rank).number.Load() != step && s.layout.slot(step-1, rank).core.Load() == int64(s.core) {
			return true
		}
	}
	return false
}

// sleep misses no wake-up: a writer raises its flag and then looks for sleepers,
// while this rank declares itself and then looks at the flags.
func (s *Segment) sleep() bool {
	s.layout.asleepFor[s.Rank].Store(s.flags.key(s.hash))
	s.layout.sleepers.Add(1)
	defer s.layout.sleepers.Add(-1)
	defer s.layout.asleepFor[s.Rank].Store(0)
	for !s.ready() {
		if !s.Progress.Sleep(s.awaited, s.raisedFunc) {
			return false
		}
		if s.flagOf(s.awaited).hash != s.hash {
			s.Progress.Mismatch(s.awaited)
			return false
		}
	}
	return true
}

func (s *Segment) wakeSleepers(key uint64) {
	for rank := range s.layout.asleepFor {
		if word := &s.layout.asleepFor[rank]; word.Load() == key && word.CompareAndSwap(key, 0) {
			s.Progress.WakeUp(rank)
		}
	}
}
