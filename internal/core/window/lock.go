package window

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/core/polling"
	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/internal/rma"
)

// A part's lock is a word, and behind the latch and the plea a flag of one byte for each rank, which is 1 while that rank reads.
// Those who want the lock retry. A queue would be fairer, but a waiter that died or gave up would block it.
// The word is free, shared, or a writer's claim:
//
//	| which of the writer's tries 32 bits | draining 1 bit | 1 plus the writer's rank 31 bits |
//
// A reader raises its flag, and holds the lock if it then finds the word shared, or turns it so. A writer holds the lock once it has
// turned a free word into its claim. Into a shared word it puts a draining claim, which keeps new readers out while it waits for
// the flags to fall. That holds nothing, so anyone may remove it for a writer that has died.
const (
	free     = 0
	draining = 1 << 31
	shared   = draining // and no writer
	latchAt  = 8
	pleaAt   = 16
	flagsAt  = 24

	lockYields = 64
	// A try across the network keeps two ranks spinning for a while, so the pause between tries grows with the wait.
	minLockPause, maxLockPause = 50 * time.Microsecond, 80 * time.Millisecond
)

func lockSize(ranks int) int { return flagsAt + ranks }

func (w *Window) newClaim() uint64 { return uint64(w.claims.Add(1))<<32 | uint64(w.comm.Rank()+1) }

func claimant(claim uint64) int { return int(claim&(draining-1)) - 1 }

// A partLock is this rank's way to the lock of one part.
type partLock struct {
	remote  *rma.RemoteMemory
	address int
	rank    int // this one
	// claim is what this rank last took the lock with.
	claim atomic.Uint64
	// turn is full during a try, and until one that was cut short has been undone. So a stopped owner
	// holds up one goroutine, however often calls time out. A writer needs no turn if the lock is mapped.
	turn chan struct{}
	// readers counts this rank's shared holds. turn guards it.
	readers int
}

func (l *partLock) compareAndSwap(ctx context.Context, old, word uint64) (found uint64, err error) {
	return l.remote.CompareAndSwap(ctx, rma.Int64, old, word, l.address)
}

func (l *partLock) load(ctx context.Context) (word uint64, err error) {
	var b [8]byte
	err = l.remote.Load(ctx, rma.Int64, b[:], l.address)
	return cpu.WordOf(b[:]), err
}

func (l *partLock) setFlag(ctx context.Context, flag uint64) error {
	_, err := l.remote.Swap(ctx, rma.Int8, flag, l.address+flagsAt+l.rank)
	return err
}

func (l *partLock) takeTurn(ctx context.Context) error {
	select {
	case l.turn <- struct{}{}:
		return nil
	default:
	}
	select {
	case l.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// finish calls f with a context that does not end. It waits for that only if the lock is mapped, and so needs no other rank.
func (l *partLock) finish(ctx context.Context, f func(context.Context)) {
	if ctx = context.WithoutCancel(ctx); l.remote.Mapped() {
		f(ctx)
	} else {
		go f(ctx)
	}
}

// replace puts a writer's claim in place of old. If that is cut short, it may yet happen, so the claim is withdrawn behind it.
func (l *partLock) replace(ctx context.Context, old, claim uint64) (found uint64, err error) {
	if l.remote.Mapped() {
		return l.compareAndSwap(ctx, old, claim)
	}
	if err := l.takeTurn(ctx); err != nil {
		return 0, err
	}
	if found, err = l.compareAndSwap(ctx, old, claim); err == nil || ctx.Err() == nil {
		<-l.turn
		return found, err
	}
	l.finish(ctx, func(ctx context.Context) {
		l.withdraw(ctx, claim)
		<-l.turn
	})
	return 0, err
}

// withdraw can undo no other call's claim.
func (l *partLock) withdraw(ctx context.Context, claim uint64) {
	// free, or shared if the claim was draining
	_, _ = l.compareAndSwap(ctx, claim, claim&draining)
}

// A lockWait is the pauses of one call between its tries.
type lockWait struct {
	*Window
	at     *Access
	tries  int
	listed *polling.Wait // once it sleeps
	// pleading is the lock whose plea it may have set.
	pleading *partLock
}

func pauseAfter(listed *polling.Wait) time.Duration {
	return min(minLockPause+time.Since(listed.Since)/16, maxLockPause)
}

// pause waits a little for a rank. It fails if the call's context or the window has ended.
func (w *lockWait) pause(ctx context.Context, rank int) error {
	// The holder may be waiting for this rank to serve its accesses.
	if w.tries++; w.tries <= lockYields {
		w.comm.Memory().Poll()
		cpu.Yield()
		runtime.Gosched()
	} else {
		if w.listed == nil {
			w.listed = w.comm.Polling().Add()
			w.comm.Memory().HandOver()
		}
		w.listed.Peer.Store(int64(w.comm.WorldRank(rank)))
		select {
		case <-time.After(pauseAfter(w.listed)):
		case <-ctx.Done():
		}
	}
	_, err := w.reach(ctx, w.at)
	return err
}

func (w *lockWait) end(ctx context.Context) {
	if w.pleading != nil {
		w.pleading.withdrawPlea(ctx)
	}
	if w.listed != nil {
		w.comm.Polling().Remove(w.listed, ctx.Err() != nil)
	}
}

// hasEnded looks only once the wait is long, since it connects to that rank.
func (w *lockWait) hasEnded(rank int) bool { return w.listed != nil && w.comm.Ended(rank) != nil }

func (w *lockWait) holderEnded(holder int) error {
	return w.comm.Explain(w.at.String()+", waiting for its holder", holder, w.comm.Ended(holder))
}

// checkWriter fails if a claim holds the lock for a rank that will never give it up.
func (w *lockWait) checkWriter(ctx context.Context, l *partLock, claim uint64) error {
	writer := claimant(claim)
	if !w.hasEnded(writer) {
		return nil
	}
	if claim&draining != 0 {
		_, err := l.compareAndSwap(ctx, claim, shared)
		return err
	}
	// It may have let go just before its end.
	if still, err := l.load(ctx); err != nil || still != claim {
		return err
	}
	return w.holderEnded(writer)
}

// lock fails if a holder has died or finalized.
func (w *Window) lock(ctx context.Context, at *Access, l *partLock) error {
	wait := lockWait{Window: w, at: at}
	defer wait.end(ctx)
	if err := wait.standBack(ctx, l); err != nil {
		return err
	}
	claim := w.newClaim()
	for old := uint64(free); ; {
		found, err := l.replace(ctx, old, claim|old)
		switch {
		case err != nil:
			return err
		case found == old:
			if old == shared {
				err = wait.drain(ctx, l, claim)
			}
			if err == nil {
				l.claim.Store(claim)
			}
			return err
		case found == free || found == shared:
			old = found
			continue
		}
		if err := wait.checkWriter(ctx, l, found); err != nil {
			return err
		}
		wait.plead(ctx, l)
		if err := wait.pause(ctx, claimant(found)); err != nil {
			return err
		}
	}
}

// drain waits for the readers behind a draining claim, and then takes the lock. If it fails, it withdraws the claim.
func (w *lockWait) drain(ctx context.Context, l *partLock, claim uint64) (err error) {
	defer func() {
		if err != nil {
			l.finish(ctx, func(ctx context.Context) { l.withdraw(ctx, claim|draining) })
		}
	}()
	flags := make([]byte, len(w.parts))
	for gone := -1; ; {
		if err := l.remote.Load(ctx, rma.Int8, flags, l.address+flagsAt); err != nil {
			return err
		}
		reader := slices.Index(flags, 1)
		switch {
		case reader < 0:
			found, err := l.replace(ctx, claim|draining, claim)
			if err == nil && found != claim|draining { // only the claim of a rank that has ended is removed
				err = w.comm.Fail(core.Finalized, w.at.String(), "this rank has finalized")
			}
			return err
		case gone >= 0 && flags[gone] == 1: // it did not let go before its end
			return w.holderEnded(gone)
		}
		for rank, flag := range flags {
			if flag == 1 && w.hasEnded(rank) {
				gone = rank
			}
		}
		if err := w.pause(ctx, reader); err != nil {
			return err
		}
	}
}

// rlock fails if a writer has died or finalized with the lock.
func (w *Window) rlock(ctx context.Context, at *Access, l *partLock) error {
	wait := lockWait{Window: w, at: at}
	defer wait.end(ctx)
	for {
		word, err := l.tryShared(ctx)
		if err == nil && word == shared {
			return nil
		}
		// It waits with its flag down, or a writer would wait for it in turn.
		for ; err == nil && word != free && word != shared; word, err = l.load(ctx) {
			if err := wait.checkWriter(ctx, l, word); err != nil {
				return err
			}
			wait.plead(ctx, l)
			if err := wait.pause(ctx, claimant(word)); err != nil {
				return err
			}
		}
		if err != nil {
			return err
		}
	}
}

// tryShared takes the lock and returns shared, or returns the claim that is in the way.
func (l *partLock) tryShared(ctx context.Context) (word uint64, err error) {
	if err := l.takeTurn(ctx); err != nil {
		return 0, err
	}
	if l.readers++; l.readers == 1 {
		err = l.setFlag(ctx, 1)
	}
	if err == nil {
		word, err = l.compareAndSwap(ctx, free, shared)
	}
	if err == nil && (word == free || word == shared) {
		<-l.turn
		return shared, nil
	}
	if dropErr := l.dropReaderAndTurn(ctx); err == nil {
		err = dropErr
	}
	return word, err
}

// dropReaderAndTurn ends one shared hold, even if ctx ends.
func (l *partLock) dropReaderAndTurn(ctx context.Context) (err error) {
	if l.readers--; l.readers > 0 {
		<-l.turn
		return nil
	}
	if err = l.setFlag(ctx, 0); err == nil || ctx.Err() == nil {
		<-l.turn
		return err
	}
	l.finish(ctx, func(ctx context.Context) {
		_ = l.setFlag(ctx, 0)
		<-l.turn
	})
	return nil
}

func (w *Window) unlock(ctx context.Context, at *Access, l *partLock, remote *rma.RemoteMemory) error {
	if err := remote.Flush(ctx); err != nil {
		return err
	}
	if at.Op == RUnlock {
		if err := l.takeTurn(ctx); err != nil {
			return err
		}
		if l.readers > 0 {
			return l.dropReaderAndTurn(ctx)
		}
		<-l.turn
		return w.comm.Fail(core.BadArgument, at.String(), "this rank does not hold the lock by RLock")
	}
	mine := l.claim.Load()
	holder, err := l.compareAndSwap(ctx, mine, free)
	if err == nil && (holder != mine || mine == 0) {
		return w.comm.Fail(core.BadArgument, at.String(), "this rank does not hold the lock")
	}
	return err
}
