package window

import (
	"context"
	"time"

	"github.com/gorun-mpi/gorun/internal/rma"
)

// A writer that maps a lock could take it again so soon that no waiter ever found it free. So a rank whose wait is long
// puts 1 plus its number in the plea, a word beside the lock. While that is set, such writers stand back until their own
// wait is long. The plea is only a hint: one whose rank has stopped slows the others, but blocks none.

const longWait = 2 * time.Millisecond

func (w *lockWait) isLong() bool { return w.listed != nil && time.Since(w.listed.Since) > longWait }

// swapPlea leaves a failure to the next access.
func (l *partLock) swapPlea(ctx context.Context, old, plea int) {
	_, _ = l.remote.CompareAndSwap(ctx, rma.Int64, uint64(old), uint64(plea), l.address+pleaAt)
}

func (w *lockWait) plead(ctx context.Context, l *partLock) {
	if w.isLong() {
		w.pleading = l
		l.swapPlea(ctx, 0, l.rank+1)
	}
}

func (l *partLock) withdrawPlea(ctx context.Context) {
	if l.swapPlea(ctx, l.rank+1, 0); ctx.Err() != nil {
		l.finish(ctx, func(ctx context.Context) { l.swapPlea(ctx, l.rank+1, 0) })
	}
}

func (w *lockWait) standBack(ctx context.Context, l *partLock) error {
	for l.remote.Mapped() && !w.isLong() {
		plea, err := l.remote.FetchAdd(ctx, rma.Int64, 0, l.address+pleaAt)
		if err != nil || plea == 0 {
			return err
		}
		pleader := int(plea) - 1
		if w.hasEnded(pleader) {
			l.swapPlea(ctx, int(plea), 0)
		}
		if err := w.pause(ctx, pleader); err != nil {
			return err
		}
	}
	return nil
}
