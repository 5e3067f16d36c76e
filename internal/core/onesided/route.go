package onesided

import (
	"cmp"

	"github.com/gorun-mpi/gorun/internal/core/window"
	"github.com/gorun-mpi/gorun/internal/rma"
)

// A route is this rank's way to one part.
type route struct {
	rank   int
	memory *rma.RemoteMemory // of the part's home
	link   *link             // nil if the part and its latch are mapped
}

func (w *Window) routeTo(rank int, op window.Op) (*route, error) {
	// The base hides its memory once it is revoked, and from the first access after each sample for stall reports.
	if r := w.parts[rank].route.Load(); r != nil && w.base.Reached(rank) != nil {
		return r, nil
	}
	return w.routeToSlow(rank, op)
}

func (w *Window) routeToSlow(rank int, op window.Op) (r *route, err error) {
	r = &route{rank: rank}
	if r.memory, err = w.base.Reach(forever, op, rank); err == nil && w.home(rank) != rank {
		r.memory, err = w.base.Reach(forever, op, w.home(rank))
	}
	if err != nil {
		return nil, err
	}
	if !r.memory.Mapped() || !w.base.CanLatch(rank) || w.flavor == Dynamic && rank != w.comm.Rank() {
		endpoint, err := w.comm.Endpoint(rank)
		if err != nil {
			return nil, w.explain(op, rank, err)
		}
		r.link = &link{comm: w.comm, rank: rank, endpoint: endpoint}
	}
	w.routing.Lock()
	defer w.routing.Unlock()
	if w.parts[rank].route.Load() == nil {
		routes := append(*w.routes.Load(), r)
		w.routes.Store(&routes)
		w.parts[rank].route.Store(r)
	}
	return w.parts[rank].route.Load(), nil
}

// explain words an error of the engine or of remote memory.
func (w *Window) explain(op window.Op, rank int, err error) error {
	if _, worded := err.(*failure); worded || err == nil { //nolint:errorlint // none is wrapped
		return err
	}
	return w.base.Explain(forever, &window.Access{Op: op, Rank: rank}, err)
}

// A Completion says how far a flush takes the accesses.
type Completion bool

// The completions.
const (
	AtOrigin Completion = false // their buffers may be used, and they are on their way
	AtTarget Completion = true
)

// flush completes the accesses on some routes. It asks all their owners before it waits for any, and goes on after a failure.
func (w *Window) flush(how Completion, routes ...*route) (first error) {
	waited := false
	for _, r := range routes {
		if r.link != nil {
			first = cmp.Or(first, w.explain(window.Flush, r.rank, r.link.push(how)))
		}
	}
	for _, r := range routes {
		if r.link != nil {
			some, err := r.link.awaitAll()
			waited, first = waited || some, cmp.Or(first, w.explain(window.Flush, r.rank, err))
		}
		if how == AtTarget {
			first = cmp.Or(first, w.explain(window.Flush, w.home(r.rank), r.memory.Flush(forever)))
		}
	}
	// A program that spins on mapped memory should serve its peers, and let those run that share its core.
	const flushesPerPoll = 16
	if !waited && w.flushes.Add(1)%flushesPerPoll == 0 {
		w.comm.Memory().Poll()
	}
	return first
}

func (w *Window) flushRank(how Completion, rank int) error {
	if r := w.parts[rank].route.Load(); r != nil {
		return w.flush(how, r)
	}
	return nil
}

func (w *Window) flushAll(how Completion) error { return w.flush(how, *w.routes.Load()...) }

// flushRanks completes the accesses to some ranks at their targets.
func (w *Window) flushRanks(ranks []int) error {
	routes := make([]*route, 0, 16)
	for _, rank := range ranks {
		if r := w.parts[rank].route.Load(); r != nil {
			routes = append(routes, r)
		}
	}
	return w.flush(AtTarget, routes...)
}
