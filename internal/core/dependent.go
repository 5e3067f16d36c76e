package core

import (
	"maps"
	"slices"
	"sync"
)

// A Dependent has a communicator of its own, as a window does, but ends with the one that it was made on, or with the rank.
type Dependent interface {
	Revoke()
	Close()
	// Watch asks it to tell [Comm.Polling] of its next progress, which the worker may not see.
	Watch()
}

type dependents struct {
	mu  sync.Mutex // guards set
	set map[Dependent]struct{}
}

// Attach makes d, whose own communicator is c, depend on that, on parent and on the rank.
func (c *Comm) Attach(d Dependent, parent *Comm) {
	for _, s := range [...]*dependents{&parent.dependents, &c.dependents, &c.rt.dependents} {
		s.mu.Lock()
		if s.set == nil {
			s.set = map[Dependent]struct{}{}
		}
		s.set[d] = struct{}{}
		s.mu.Unlock()
	}
}

// Detach undoes Attach.
func (c *Comm) Detach(d Dependent, parent *Comm) {
	for _, s := range [...]*dependents{&parent.dependents, &c.dependents, &c.rt.dependents} {
		s.mu.Lock()
		delete(s.set, d)
		s.mu.Unlock()
	}
}

// each calls f without the lock.
func (s *dependents) each(f func(Dependent)) {
	s.mu.Lock()
	list := slices.Collect(maps.Keys(s.set))
	s.mu.Unlock()
	for _, d := range list {
		f(d)
	}
}
