package mpi

import (
	"context"
	"runtime"
	"time"

	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/rma"
)

// A part's lock is its first word: 0, or its holder's claim. Those who want it
// retry. A queue would be fairer, but a waiter that died or gave up would block it.
//
//	| which of the holder's tries 32 bits | 1 plus the holder's rank 32 bits |
const (
	lockYields = 64
	// A try across the network keeps two ranks spinning for a while, so the pause between tries grows with the wait.
	minLockPause, maxLockPause = 50 * time.Microsecond, 80 * time.Millisecond
)

func (w *window) newClaim() uint64 { return uint64(w.claims.Add(1))<<32 | uint64(w.comm.rank+1) }

func claimant(claim uint64) int { return int(uint32(claim)) - 1 }

func (w *window) lock(ctx context.Context, rank int) error {
	if t := w.comm.tape(); t != nil {
		defer t.accessing(w.comm, rank, 0, false).End()
	}
	at := access{call: "Lock", rank: rank}
	var listed *pollingWait
	defer func() {
		if listed != nil {
			w.comm.process.polling.remove(listed, ctx.Err() != nil)
		}
	}()
	for tries := 0; ; tries++ {
		remote, err := w.reach(ctx, &at)
		if remote == nil {
			return w.explain(ctx, &at, err)
		}
		holder, err := w.tryLock(ctx, remote, rank)
		if err != nil || holder == 0 {
			return w.explain(ctx, &at, err)
		}
		if tries < lockYields {
			cpu.Yield()
			runtime.Gosched()
			continue
		}
		if listed == nil {
			listed = w.comm.process.polling.add()
		}
		listed.peer.Store(int64(w.comm.WorldRank(claimant(holder))))
		if err := w.checkHolder(ctx, &at, remote, holder); err != nil {
			return err
		}
		select {
		case <-time.After(min(minLockPause+time.Since(listed.since)/16, maxLockPause)):
		case <-ctx.Done():
		}
	}
}

// tryLock takes a part's lock and returns 0, or returns the claim of its holder.
func (w *window) tryLock(ctx context.Context, remote *rma.RemoteMemory, rank int) (uint64, error) {
	part := &w.parts[rank]
	if remote.Mapped() {
		return part.swapIn(ctx, remote, w.newClaim())
	}
	select {
	case part.trying <- struct{}{}:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	claim := w.newClaim()
	holder, err := part.swapIn(ctx, remote, claim)
	if err == nil || ctx.Err() == nil {
		<-part.trying
		return holder, err
	}
	// The swap may yet take the lock. This one follows it, and can undo no other call's claim.
	go func() {
		_, _ = remote.CompareAndSwap(context.WithoutCancel(ctx), rma.Int64, claim, 0, 0)
		<-part.trying
	}()
	return 0, err
}

func (p *windowPart) swapIn(ctx context.Context, remote *rma.RemoteMemory, claim uint64) (holder uint64, err error) {
	if holder, err = remote.CompareAndSwap(ctx, rma.Int64, 0, claim, 0); err == nil && holder == 0 {
		p.claim.Store(claim)
	}
	return holder, err
}

// checkHolder fails if the lock is held by a rank that will never give it up.
func (w *window) checkHolder(ctx context.Context, at *access, remote *rma.RemoteMemory, word uint64) error {
	holder := claimant(word)
	if !w.comm.has(holder) {
		return nil
	}
	// Only a rank that is connected to the holder hears of its Finalize.
	_, _ = w.comm.process.endpoint(w.comm.worldRanks[holder])
	if w.comm.fateOf(holder) == alive {
		return nil
	}
	// It may have let go just before its end.
	if still, err := remote.FetchAdd(ctx, rma.Int64, 0, 0); err != nil || still != word {
		return w.explain(ctx, at, err)
	}
	cause := engine.ErrDrained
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
		return w.explain(ctx, &at, err)
	}
	if err := remote.Flush(ctx); err != nil {
		return w.explain(ctx, &at, err)
	}
	mine := w.parts[rank].claim.Load()
	holder, err := remote.CompareAndSwap(ctx, rma.Int64, mine, 0, 0)
	if err == nil && (holder != mine || mine == 0) {
		return w.comm.misuse(at.String(), "this rank does not hold the lock")
	}
	return w.explain(ctx, &at, err)
}
