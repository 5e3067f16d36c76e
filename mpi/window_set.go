package mpi

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// A windowSet is the windows that end with a communicator, or with a rank.
type windowSet struct {
	// accesses counts those that were diverted. Only a rank's set uses it.
	accesses atomic.Uint64

	mu      sync.Mutex // guards windows
	windows map[*window]struct{}
}

func (s *windowSet) add(w *window) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.windows == nil {
		s.windows = map[*window]struct{}{}
	}
	s.windows[w] = struct{}{}
}

func (s *windowSet) remove(w *window) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.windows, w)
}

func (s *windowSet) list() []*window {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.windows))
}

func (s *windowSet) revoke() {
	for _, w := range s.list() {
		if w.disable() {
			w.comm.Revoke()
			w.interrupt()
		}
	}
}

func (s *windowSet) close() {
	for _, w := range s.list() {
		w.close()
	}
}
