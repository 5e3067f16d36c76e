package mpi

import (
	"context"
	"runtime"
	"time"

	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/transport/ucp"
)

// A part's lock is its first word: 0, or 1 plus the holder's rank. Those who want it
// retry. A queue would be fairer, but a waiter that died or gave up would block it.
const (
	lockYields  = 64
	maxLockWait = 4 * time.Millisecond
)

func (w *window) lock(ctx context.Context, rank int) error {
	if t := w.comm.tape(); t != nil {
		defer t.accessing(w.comm, rank, 0, false).End()
	}
	at := access{call: "Lock", rank: rank}
	var listed *pollingWait
	for tries := 0; ; tries++ {
		remote, err := w.reach(ctx, &at)
		if remote == nil {
			return w.explain(&at, err)
		}
		// A swap that was cut short might have taken the lock with nobody knowing.
		holder, err := remote.CompareAndSwap(context.WithoutCancel(ctx), ucp.Int64, 0, uint64(w.comm.rank+1), 0)
		if err != nil || holder == 0 {
			return w.explain(&at, err)
		}
		if tries < lockYields {
			cpu.Yield()
			runtime.Gosched()
			continue
		}
		if listed == nil {
			listed = w.comm.process.polling.add()
			defer w.comm.process.polling.remove(listed) //nolint:gocritic // this happens once
		}
		listed.peer.Store(int64(w.comm.WorldRank(int(holder - 1))))
		if err := w.checkHolder(ctx, &at, remote, holder); err != nil {
			return err
		}
		time.Sleep(min(time.Duration(tries-lockYields+1)*50*time.Microsecond, maxLockWait))
	}
}

// checkHolder fails if the lock is held by a rank that will never give it up.
func (w *window) checkHolder(ctx context.Context, at *access, remote *ucp.RemoteMemory, word uint64) error {
	holder := int(word - 1)
	if !w.comm.has(holder) {
		return nil
	}
	// Only a rank that is connected to the holder hears of its Finalize.
	_, _ = w.comm.process.endpoint(w.comm.worldRanks[holder])
	if w.comm.fateOf(holder) == alive {
		return nil
	}
	// It may have let go just before its end.
	if still, err := remote.FetchAdd(ctx, ucp.Int64, 0, 0); err != nil || still != word {
		return w.explain(at, err)
	}
	cause := ucp.ErrDrained
	if w.comm.fateOf(holder) == dead {
		cause = died(w.comm.worldRanks[holder])
	}
	return w.comm.explain(at.String()+", waiting for its holder", holder, cause)
}

func (w *window) unlock(ctx context.Context, rank int) error {
	if t := w.comm.tape(); t != nil {
		defer t.accessing(w.comm, rank, 0, false).End()
	}
	at := access{call: "Unlock", rank: rank}
	remote, err := w.reach(ctx, &at)
	if remote == nil {
		return w.explain(&at, err)
	}
	if err := remote.Flush(ctx); err != nil {
		return w.explain(&at, err)
	}
	mine := uint64(w.comm.rank + 1)
	holder, err := remote.CompareAndSwap(ctx, ucp.Int64, mine, 0, 0)
	if err == nil && holder != mine {
		return w.comm.misuse(at.String(), "this rank does not hold the lock")
	}
	return w.explain(&at, err)
}
