package window

import (
	"context"
	"runtime"
	"time"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/core/polling"
	"github.com/gorun-mpi/gorun/internal/cpu"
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

func (w *Window) newClaim() uint64 { return uint64(w.claims.Add(1))<<32 | uint64(w.comm.Rank()+1) }

func claimant(claim uint64) int { return int(uint32(claim)) - 1 }

// lock fails if the holder has died or finalized.
func (w *Window) lock(ctx context.Context, at *Access) error {
	var listed *polling.Wait
	defer func() {
		if listed != nil {
			w.comm.Polling().Remove(listed, ctx.Err() != nil)
		}
	}()
	for tries := 0; ; tries++ {
		remote, err := w.reach(ctx, at)
		if remote == nil {
			return err
		}
		holder, err := w.tryLock(ctx, remote, at.Rank)
		if err != nil || holder == 0 {
			return err
		}
		if tries < lockYields {
			cpu.Yield()
			runtime.Gosched()
			continue
		}
		if listed == nil {
			listed = w.comm.Polling().Add()
		}
		listed.Peer.Store(int64(w.comm.WorldRank(claimant(holder))))
		if err := w.checkHolder(ctx, at, remote, holder); err != nil {
			return err
		}
		select {
		case <-time.After(min(minLockPause+time.Since(listed.Since)/16, maxLockPause)):
		case <-ctx.Done():
		}
	}
}

// tryLock takes a part's lock and returns 0, or returns the claim of its holder.
func (w *Window) tryLock(ctx context.Context, remote *rma.RemoteMemory, rank int) (uint64, error) {
	p := &w.parts[rank]
	if remote.Mapped() {
		return p.swapIn(ctx, remote, w.newClaim())
	}
	select {
	case p.trying <- struct{}{}:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	claim := w.newClaim()
	holder, err := p.swapIn(ctx, remote, claim)
	if err == nil || ctx.Err() == nil {
		<-p.trying
		return holder, err
	}
	// The swap may yet take the lock. This one follows it, and can undo no other call's claim.
	go func() {
		_, _ = remote.CompareAndSwap(context.WithoutCancel(ctx), rma.Int64, claim, 0, 0)
		<-p.trying
	}()
	return 0, err
}

func (p *part) swapIn(ctx context.Context, remote *rma.RemoteMemory, claim uint64) (holder uint64, err error) {
	if holder, err = remote.CompareAndSwap(ctx, rma.Int64, 0, claim, 0); err == nil && holder == 0 {
		p.claim.Store(claim)
	}
	return holder, err
}

// checkHolder fails if the lock is held by a rank that will never give it up.
func (w *Window) checkHolder(ctx context.Context, at *Access, remote *rma.RemoteMemory, word uint64) error {
	holder := claimant(word)
	if !w.comm.Has(holder) {
		return nil
	}
	if w.comm.Ended(holder) == nil {
		return nil
	}
	// It may have let go just before its end.
	if still, err := remote.FetchAdd(ctx, rma.Int64, 0, 0); err != nil || still != word {
		return err
	}
	return w.comm.Explain(at.String()+", waiting for its holder", holder, w.comm.Ended(holder))
}

func (w *Window) unlock(ctx context.Context, at *Access, remote *rma.RemoteMemory) error {
	if err := remote.Flush(ctx); err != nil {
		return err
	}
	mine := w.parts[at.Rank].claim.Load()
	holder, err := remote.CompareAndSwap(ctx, rma.Int64, mine, 0, 0)
	if err == nil && (holder != mine || mine == 0) {
		return w.comm.Fail(core.BadArgument, at.String(), "this rank does not hold the lock")
	}
	return err
}
