package window

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/rma"
)

func (w *Window) check(call string) error {
	if !w.unusable.Load() {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.freed {
		return w.comm.Fail(core.Finalized, call, "the window was freed, or this rank has finalized")
	}
	return w.comm.Explain(call, core.Undefined, engine.ErrRevoked)
}

func (w *Window) explain(ctx context.Context, at *Access, err error) error {
	if err == nil {
		return nil
	}
	return w.Explain(ctx, at, err)
}

// Explain translates an error of the remote memory.
func (w *Window) Explain(ctx context.Context, at *Access, err error) error {
	if _, explained := errors.AsType[*core.Error](err); explained {
		return err
	}
	if errors.Is(err, engine.ErrClosed) && w.unusable.Load() {
		return w.check(at.atRank())
	}
	if errors.Is(err, rma.ErrStaleKey) {
		return w.explainLoss(ctx, at)
	}
	return w.comm.Explain(at.atRank(), at.Rank, err)
}

// explainLoss says why a part's memory is gone. Free is collective, so it went with its rank, or with
// a Free that failed there. A message that nothing receives tells which: only a living rank refuses it.
func (w *Window) explainLoss(ctx context.Context, at *Access) error {
	ep, err := w.comm.Endpoint(at.Rank)
	if err == nil {
		err = w.comm.Channel().Ssend(ctx, ep, w.comm.Envelope(0, elem.Of[byte](), 0), nil)
	}
	if !errors.Is(err, engine.ErrRefused) || w.comm.Revoked() {
		return w.comm.Explain(at.atRank(), at.Rank, cmp.Or(err, rma.ErrStaleKey))
	}
	if failed := w.comm.Failed(); len(failed) > 0 {
		return w.comm.Fail(core.RankFailed, at.atRank(), fmt.Sprintf("that rank has freed its part, and rank %d has died", failed[0]))
	}
	return w.comm.Fail(core.Finalized, at.atRank(), "that rank has freed its part, in a Free that failed")
}
