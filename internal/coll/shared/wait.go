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

// A source is a flag, and the rank that raises it.
type source struct {
	*flag
	rank int
}

// waitState is a wait for some flags to show one number and hash.
type waitState struct {
	sources      []source
	seen         int // how many of sources, from the first, are known to show them
	number, hash uint64
	root         [1]source // the sources of a broadcast

	unseen  uint64 // waits since the last that needed the worker
	yielder spin.Yielder
	slice   spin.TimeSlice
	// These method values are made once, so that a wait allocates nothing.
	readyFunc, raisedFunc func() bool
}

func (w *waitState) expect(sources []source, number, hash uint64) {
	w.sources, w.seen, w.number, w.hash = sources, 0, number, hash
}

func (w *waitState) countWait() {
	if w.unseen++; w.slice.Due() {
		spin.Renew()
	}
}

// ready stops at a flag that has not been raised, or has been for another call.
func (w *waitState) ready() bool {
	for ; w.seen < len(w.sources); w.seen++ {
		if !w.sources[w.seen].is(w.number, w.hash) {
			return false
		}
	}
	return true
}

// raised reports whether the flag at which ready stopped has been raised since, for whatever call.
func (w *waitState) raised() bool { return w.sources[w.seen].number.Load() == w.number }

// wait has three stages: bare looks at memory, looks between polls of the worker, and sleep.
// key is what the writers give to wakeSleepers, and core is where this rank posted from, if that is known.
func (s *Segment) wait(key uint64, core int) bool {
	if !s.Oversubscribed {
		for range quickLooks {
			if cpu.Pause(); s.ready() {
				return true
			}
		}
	} else if s.Processes && s.takeTurns(core) {
		return true
	}
	unseen := s.unseen
	s.unseen = 0
	return s.Progress.Poll(s.sources[s.seen].rank, unseen, s.readyFunc) && (s.ready() || s.sleep(key))
}

// takeTurns is the first stage for ranks that share cores, and reports whether it was enough. Giving the core
// up helps only if a rank that has yet to post is queued on it, and otherwise costs a round of switches.
func (s *Segment) takeTurns(core int) bool {
	for yields, looks := 0, 0; !s.ready(); {
		switch looks++; {
		case yields == maxYields:
			return false
		case looks < quickLooks && core != cpu.UnknownCore && !s.isWanted(core):
			cpu.Pause()
		case s.yielder.Yield():
			yields, looks = yields+1, 0
		default:
			return false
		}
	}
	return true
}

func (s *Segment) isWanted(core int) bool {
	for _, other := range s.sources[s.seen:] {
		if other.number.Load() != s.step && s.layout.slot(s.step-1, other.rank).core.Load() == int64(core) {
			return true
		}
	}
	return false
}

// sleep misses no wake-up: a writer raises its flag and then looks for sleepers,
// while this rank declares itself and then looks at the flags.
func (s *Segment) sleep(key uint64) bool {
	s.layout.asleepFor[s.Rank].Store(key)
	s.layout.sleepers.Add(1)
	defer s.layout.sleepers.Add(-1)
	defer s.layout.asleepFor[s.Rank].Store(0)
	for !s.ready() {
		missing := s.sources[s.seen]
		if !s.Progress.Sleep(missing.rank, s.raisedFunc) {
			return false
		}
		if missing.hash != s.hash {
			s.Progress.Mismatch(missing.rank)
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
