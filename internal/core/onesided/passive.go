package onesided

import (
	"cmp"

	"github.com/gorun-mpi/gorun/internal/core/window"
	"github.com/gorun-mpi/gorun/internal/cpu"
)

// A LockKind says whom a lock keeps out.
type LockKind int32

// The kinds.
const (
	// Unchecked takes no lock, since the program has promised that no other rank's would conflict.
	Unchecked     = LockKind(unchecked)
	SharedLock    = LockKind(shared)
	ExclusiveLock = LockKind(exclusive)
)

func notLocked(rank int) error { return fail(ErrSync, "this rank has not locked rank %d", rank) }

// onLock takes or gives up the lock of a part.
func (w *Window) onLock(rank int, hold int32, ifShared, ifExclusive window.Op) (err error) {
	switch hold {
	case shared:
		_, err = w.base.Do(forever, &window.Access{Op: ifShared, Rank: rank})
	case exclusive:
		_, err = w.base.Do(forever, &window.Access{Op: ifExclusive, Rank: rank})
	default:
		cpu.FullFence()
	}
	return err
}

// Lock opens an epoch of accesses to one rank, once it has the lock. It fails if a rank has died with that.
func (w *Window) Lock(rank int, kind LockKind) error {
	hold := &w.parts[rank].hold
	w.mu.Lock()
	err := w.checkOnlyLocksLocked()
	if err == nil && !hold.CompareAndSwap(noHold, changing) {
		err = fail(ErrSync, "this rank has locked rank %d already", rank)
	}
	if err == nil {
		w.epoch.Store(noEpoch)
		w.locks.Add(1)
	}
	w.mu.Unlock()
	if err != nil {
		return err
	}
	if err := w.onLock(rank, int32(kind), window.RLock, window.Lock); err != nil {
		w.forgetLock(rank)
		return err
	}
	hold.Store(int32(kind))
	return nil
}

func (w *Window) forgetLock(rank int) {
	w.parts[rank].hold.Store(noHold)
	w.locks.Add(-1)
}

// Unlock completes the accesses of Lock's epoch, and ends it even if that fails.
func (w *Window) Unlock(rank int) error {
	hold := &w.parts[rank].hold
	held := hold.Load()
	if held < unchecked || w.epoch.Load() != noEpoch || !hold.CompareAndSwap(held, changing) {
		return fail(ErrSync, "this rank has not locked rank %d by MPI_Win_lock", rank)
	}
	defer w.forgetLock(rank)
	return cmp.Or(w.flushRank(AtTarget, rank), w.onLock(rank, held, window.RUnlock, window.Unlock))
}

// LockAll is a shared Lock of every rank. It takes at once only the locks of the parts that the program
// can reach by loads and stores, so its cost follows the ranks that are accessed, and not all there are.
func (w *Window) LockAll(isUnchecked bool) error {
	if isUnchecked {
		cpu.FullFence()
		return w.begin(lockedAllUnchecked)
	}
	if err := w.begin(lockedAll); err != nil {
		return err
	}
	first, end := w.comm.Rank(), w.comm.Rank()+1
	if w.loadsAndStores.Load() {
		first, end = 0, len(w.parts)
	}
	for rank := first; rank < end; rank++ {
		if err := w.lockForAll(rank); err != nil {
			_ = w.UnlockAll()
			return err
		}
	}
	return nil
}

func (w *Window) lockForAll(rank int) error {
	p := &w.parts[rank]
	p.acquiring.Lock()
	defer p.acquiring.Unlock()
	if p.hold.Load() == shared {
		return nil
	}
	_, err := w.base.Do(forever, &window.Access{Op: window.RLock, Rank: rank})
	if err == nil {
		w.hold(rank, shared)
	}
	return err
}

// UnlockAll completes the accesses of LockAll's epoch, and ends it even if that fails.
func (w *Window) UnlockAll() error {
	if _, wasOpen := w.end(lockedAllUnchecked); wasOpen {
		cpu.FullFence()
		return w.flushAll(AtTarget)
	}
	held, wasOpen := w.end(lockedAll)
	if !wasOpen {
		return fail(ErrSync, "no epoch of MPI_Win_lock_all is open")
	}
	err := w.flushRanks(held)
	for _, rank := range held {
		err = cmp.Or(err, w.onLock(rank, shared, window.RUnlock, window.Unlock))
	}
	return err
}

func (w *Window) hasLockedAll() bool {
	epoch := w.epoch.Load()
	return epoch == lockedAll || epoch == lockedAllUnchecked
}

// Flush completes the accesses to a rank that this one has locked.
func (w *Window) Flush(rank int, how Completion) error {
	if w.parts[rank].hold.Load() < unchecked && !w.hasLockedAll() {
		return notLocked(rank)
	}
	if t := w.comm.Tracer(); t != nil {
		defer t.Accessing(w.comm, rank, 0, false).End()
	}
	return w.flushRank(how, rank)
}

// FlushAll is Flush for every such rank.
func (w *Window) FlushAll(how Completion) error {
	if w.locks.Load() == 0 && !w.hasLockedAll() {
		return fail(ErrSync, "this rank has not locked any rank")
	}
	if t := w.comm.Tracer(); t != nil {
		defer t.Begin().End()
	}
	return w.flushAll(how)
}
