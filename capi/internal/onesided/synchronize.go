package onesided

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core/onesided"
)

func checkAssertion(assertion, allowed int) error {
	if other := assertion &^ allowed; other != 0 {
		return object.Errorf(abi.ErrAssert, "the assertion has the bits %#x, which this call does not take", other)
	}
	return nil
}

// WinFence implements MPI_Win_fence.
func WinFence(assertion int, w *object.Win) error {
	if err := checkAssertion(assertion, abi.ModeNostore|abi.ModeNoput|abi.ModeNoprecede|abi.ModeNosucceed); err != nil {
		return err
	}
	return classify(w.Core.Fence(assertion&abi.ModeNosucceed != 0))
}

// withRanks calls f with the window's ranks for the members of a group.
func withRanks(g *object.Group, w *object.Win, f func([]int) error) error {
	ranks := make([]int, g.World.Len())
	for i := range ranks {
		var found bool
		if ranks[i], found = w.World.Rank(g.World.At(i)); !found {
			return object.Errorf(abi.ErrGroup, "rank %d of the group is not one of the window's", i)
		}
	}
	return classify(f(ranks))
}

// WinPost implements MPI_Win_post.
func WinPost(g *object.Group, assertion int, w *object.Win) error {
	if err := checkAssertion(assertion, abi.ModeNocheck|abi.ModeNostore|abi.ModeNoput); err != nil {
		return err
	}
	return withRanks(g, w, w.Core.Post)
}

// WinStart implements MPI_Win_start.
func WinStart(g *object.Group, assertion int, w *object.Win) error {
	if err := checkAssertion(assertion, abi.ModeNocheck); err != nil {
		return err
	}
	return withRanks(g, w, w.Core.Start)
}

// WinComplete implements MPI_Win_complete.
func WinComplete(w *object.Win) error { return classify(w.Core.Complete()) }

// WinWait implements MPI_Win_wait.
func WinWait(w *object.Win) error { return classify(w.Core.Wait()) }

// WinTest implements MPI_Win_test.
func WinTest(w *object.Win) (bool, error) {
	ended, err := w.Core.Test()
	return ended, classify(err)
}

// WinLock implements MPI_Win_lock.
func WinLock(lockType, rank, assertion int, w *object.Win) error {
	if err := checkAssertion(assertion, abi.ModeNocheck); err != nil {
		return err
	}
	kind := onesided.SharedLock
	switch {
	case lockType != abi.LockShared && lockType != abi.LockExclusive:
		return object.Errorf(abi.ErrLocktype, "the lock's type is neither MPI_LOCK_SHARED nor MPI_LOCK_EXCLUSIVE")
	case assertion != 0:
		kind = onesided.Unchecked
	case lockType == abi.LockExclusive:
		kind = onesided.ExclusiveLock
	}
	if exists, err := checkRank(w, rank); !exists {
		return err
	}
	return classify(w.Core.Lock(rank, kind))
}

// WinUnlock implements MPI_Win_unlock.
func WinUnlock(rank int, w *object.Win) error {
	if exists, err := checkRank(w, rank); !exists {
		return err
	}
	return classify(w.Core.Unlock(rank))
}

// WinLockAll implements MPI_Win_lock_all.
func WinLockAll(assertion int, w *object.Win) error {
	if err := checkAssertion(assertion, abi.ModeNocheck); err != nil {
		return err
	}
	return classify(w.Core.LockAll(assertion != 0))
}

// WinUnlockAll implements MPI_Win_unlock_all.
func WinUnlockAll(w *object.Win) error { return classify(w.Core.UnlockAll()) }

// WinFlush implements MPI_Win_flush.
func WinFlush(rank int, w *object.Win) error { return flush(rank, w, onesided.AtTarget) }

// WinFlushLocal implements MPI_Win_flush_local.
func WinFlushLocal(rank int, w *object.Win) error { return flush(rank, w, onesided.AtOrigin) }

func flush(rank int, w *object.Win, how onesided.Completion) error {
	if exists, err := checkRank(w, rank); !exists {
		return err
	}
	return classify(w.Core.Flush(rank, how))
}

// WinFlushAll implements MPI_Win_flush_all.
func WinFlushAll(w *object.Win) error { return classify(w.Core.FlushAll(onesided.AtTarget)) }

// WinFlushLocalAll implements MPI_Win_flush_local_all.
func WinFlushLocalAll(w *object.Win) error { return classify(w.Core.FlushAll(onesided.AtOrigin)) }

// WinSync implements MPI_Win_sync.
func WinSync(w *object.Win) error { return classify(w.Core.Sync()) }
