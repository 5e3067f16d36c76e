package window

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/rma"
)

// A part's latch is a word beside its lock. It makes updates atomic that no instruction can, such as those of wide or
// unaligned elements. It is 0, or else 1 plus the rank that holds it. Only ranks that map the part take it, and never across a wait.

// CanLatch reports whether this rank has mapped the latch of a part that it has reached.
func (w *Window) CanLatch(rank int) bool {
	l := w.parts[rank].lock.Load()
	return l != nil && l.remote.Mapped()
}

// Latch takes the latch of a rank's part. It fails if the holder has died.
func (w *Window) Latch(ctx context.Context, rank int) error {
	if l := w.parts[rank].lock.Load(); l != nil {
		if holder, err := l.tryLatch(ctx); holder == 0 && err == nil {
			return nil
		}
	}
	at := &Access{Op: Accumulate, Rank: rank}
	return w.explain(ctx, at, w.latchSlow(ctx, at))
}

func (l *partLock) tryLatch(ctx context.Context) (holder uint64, err error) {
	return l.remote.CompareAndSwap(ctx, rma.Int64, 0, uint64(l.rank+1), l.address+latchAt)
}

func (w *Window) latchSlow(ctx context.Context, at *Access) error {
	wait := lockWait{Window: w, at: at}
	defer wait.end(ctx)
	for gone := -1; ; {
		l := w.parts[at.Rank].lock.Load()
		if l == nil {
			return engine.ErrClosed
		}
		word, err := l.tryLatch(ctx)
		holder := int(word) - 1
		switch {
		case err != nil || word == 0:
			return err
		case holder == gone: // it did not let go before its end
			return wait.holderEnded(holder)
		case wait.hasEnded(holder):
			gone = holder
		}
		if err := wait.pause(ctx, holder); err != nil {
			return err
		}
	}
}

// Unlatch undoes Latch. If that fails, the part is gone, and nobody waits for it.
func (w *Window) Unlatch(ctx context.Context, rank int) {
	if l := w.parts[rank].lock.Load(); l != nil {
		_, _ = l.remote.Swap(ctx, rma.Int64, 0, l.address+latchAt)
	}
}
