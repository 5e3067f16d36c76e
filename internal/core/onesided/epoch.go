package onesided

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/core/window"
	"github.com/gorun-mpi/gorun/internal/cpu"
)

// The access epochs. Locks on single parts are counted apart, and go with noEpoch.
const (
	noEpoch   int32 = iota
	started         // by Start
	lockedAll       // by LockAll, which takes the lock of a part at its first access
	// In these two, every part may be accessed.
	fenced
	lockedAllUnchecked
)

// The holds, which say what lets this rank access a part.
const (
	noHold   int32 = iota
	changing       // a Lock or an Unlock is under way
	inGroup        // of Start
	unchecked
	shared
	exclusive
)

// epochs says which accesses this rank may make, and whose it has invited.
type epochs struct {
	// mu guards what follows, and the parts' holds. Accesses read the atomic ones without it. It is not held across a wait.
	mu    sync.Mutex
	epoch atomic.Int32
	// locks counts the parts that Lock has.
	locks atomic.Int32
	// held lists the parts that Start or LockAll has.
	held []int
	// posted is set from Post on, and awaited lists the origins that have yet to complete.
	posted  bool
	awaited []int
}

// admit checks that an epoch allows an access to a part.
func (w *Window) admit(rank int) error {
	if w.parts[rank].hold.Load() >= inGroup || w.epoch.Load() >= fenced {
		return nil
	}
	return w.admitSlow(rank)
}

func (w *Window) admitSlow(rank int) error {
	switch {
	case w.epoch.Load() == lockedAll:
		return w.lockForAll(rank)
	case w.epoch.Load() == started:
		return fail(ErrSync, "rank %d is not in the group of MPI_Win_start", rank)
	case w.locks.Load() > 0:
		return notLocked(rank)
	default:
		return fail(ErrSync, "no access epoch is open; begin one with MPI_Win_fence, MPI_Win_start, MPI_Win_lock or MPI_Win_lock_all")
	}
}

// checkNoAccessLocked fails if an access epoch is open, other than a fence's, which any other may follow.
func (w *Window) checkNoAccessLocked() error {
	if w.locks.Load() > 0 {
		return fail(ErrSync, "an MPI_Win_lock has not been ended by MPI_Win_unlock")
	}
	return w.checkOnlyLocksLocked()
}

func (w *Window) checkOnlyLocksLocked() error {
	switch w.epoch.Load() {
	case started:
		return fail(ErrSync, "an MPI_Win_start has not been ended by MPI_Win_complete")
	case lockedAll, lockedAllUnchecked:
		return fail(ErrSync, "an MPI_Win_lock_all has not been ended by MPI_Win_unlock_all")
	default:
		return nil
	}
}

func (w *Window) checkNotPostedLocked() error {
	if w.posted {
		return fail(ErrSync, "an MPI_Win_post has not been ended by MPI_Win_wait")
	}
	return nil
}

func (w *Window) checkIdle() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return cmp.Or(w.checkNoAccessLocked(), w.checkNotPostedLocked())
}

// begin opens an access epoch.
func (w *Window) begin(epoch int32) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.checkNoAccessLocked()
	if err == nil {
		w.epoch.Store(epoch)
	}
	return err
}

// hold lists a part for the epoch that is open.
func (w *Window) hold(rank int, how int32) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held = append(w.held, rank)
	w.parts[rank].hold.Store(how)
}

// end closes an access epoch if that is the one that is open, and returns the parts that it had.
func (w *Window) end(epoch int32) (held []int, wasOpen bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.epoch.CompareAndSwap(epoch, noEpoch) {
		return nil, false
	}
	held, w.held = w.held, nil
	for _, rank := range held {
		w.parts[rank].hold.Store(noHold)
	}
	return held, true
}

// Fence completes all accesses of all ranks. It opens an epoch unless it is the last.
func (w *Window) Fence(isLast bool) error {
	if err := w.checkIdle(); err != nil {
		return err
	}
	err := w.fence()
	if isLast {
		w.epoch.Store(noEpoch)
	} else {
		w.epoch.Store(fenced)
	}
	return err
}

// fence meets the other ranks even after a failure.
func (w *Window) fence() error {
	flushErr := w.flushAll(AtTarget)
	_, err := w.base.Do(forever, &window.Access{Op: window.Fence})
	return cmp.Or(flushErr, err)
}

// Sync orders this rank's loads and stores with those of the others, and sends the accesses that wait in batches.
func (w *Window) Sync() error {
	cpu.FullFence()
	return w.flushAll(AtOrigin)
}
