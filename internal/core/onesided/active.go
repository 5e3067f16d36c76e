package onesided

import (
	"cmp"
	"slices"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/core/window"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// Post and Complete each send an empty message to every rank of their group, which Start and Wait receive.

func (w *Window) signal(op window.Op, rank, tag int) error {
	to, err := w.comm.Endpoint(rank)
	if err == nil {
		err = w.comm.Channel().Send(forever, to, w.comm.Envelope(tag, elem.Byte, 0), nil)
	}
	return w.explain(op, rank, err)
}

// receiveSignal waits for one only if it is told to.
func (w *Window) receiveSignal(op window.Op, rank, tag int, wait bool) (found bool, err error) {
	from, err := w.comm.Endpoint(rank)
	want := core.Wanted(rank, tag, elem.Byte, 0)
	if found = wait; err == nil && !wait {
		_, found, err = w.comm.Channel().Iprobe(from, want)
	}
	if err == nil && found {
		_, err = w.comm.Channel().Recv(forever, from, want, nil)
	}
	return found, w.explain(op, rank, err)
}

// Post lets some ranks access this one's part, until Wait.
func (w *Window) Post(origins []int) error {
	w.mu.Lock()
	err := w.checkNotPostedLocked()
	if err == nil {
		w.posted, w.awaited = true, slices.Clone(origins)
	}
	w.mu.Unlock()
	if err != nil {
		return err
	}
	for _, rank := range origins {
		err = cmp.Or(err, w.signal("Post", rank, postTag))
	}
	return err
}

// Start opens an epoch of accesses to some ranks, once they have all posted. If one of them fails, the epoch is open to the rest.
func (w *Window) Start(targets []int) error {
	if t := w.comm.Tracer(); t != nil {
		defer t.Begin().End()
	}
	first := w.begin(started)
	if first != nil {
		return first
	}
	for _, rank := range targets {
		if _, err := w.receiveSignal("Start", rank, postTag, true); err == nil {
			w.hold(rank, inGroup)
		} else {
			first = cmp.Or(first, err)
		}
	}
	return first
}

// Complete ends the epoch of Start.
func (w *Window) Complete() error {
	if t := w.comm.Tracer(); t != nil {
		defer t.Begin().End()
	}
	targets, wasOpen := w.end(started)
	if !wasOpen {
		return fail(ErrSync, "no epoch of MPI_Win_start is open")
	}
	err := w.flushRanks(targets)
	for _, rank := range targets {
		err = cmp.Or(err, w.signal("Complete", rank, completeTag))
	}
	return err
}

// Wait ends the epoch of Post, once all its ranks have completed or failed.
func (w *Window) Wait() error {
	if t := w.comm.Tracer(); t != nil {
		defer t.Begin().End()
	}
	_, err := w.awaitOrigins(true)
	return err
}

// Test is Wait that does not block.
func (w *Window) Test() (ended bool, err error) { return w.awaitOrigins(false) }

func (w *Window) awaitOrigins(wait bool) (ended bool, first error) {
	w.mu.Lock()
	posted, awaited := w.posted, w.awaited
	w.mu.Unlock()
	if !posted {
		return false, fail(ErrSync, "no epoch of MPI_Win_post is open")
	}
	for ; len(awaited) > 0; awaited = awaited[1:] {
		found, err := w.receiveSignal("Wait", awaited[0], completeTag, wait)
		if first = cmp.Or(first, err); !found && err == nil {
			break
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.posted, w.awaited = len(awaited) > 0, awaited
	return !w.posted, first
}
