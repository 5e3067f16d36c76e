package mpi

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/rma"
)

// An access is a call on a window, for its checks and errors.
type access struct {
	call                string
	rank, offset, count int
}

func (at *access) String() string { return fmt.Sprintf("Window.%s at rank %d", at.call, at.rank) }

// reach returns the memory that an access goes to. It returns nil with no error for ProcNull.
func (w *window) reach(ctx context.Context, at *access) (*rma.RemoteMemory, error) {
	if remote := w.reached(at.rank); remote != nil && w.parts[at.rank].holds(at.offset, at.count) && ctx != nil && ctx.Err() == nil {
		return remote, nil
	}
	return w.connect(ctx, at)
}

// reached returns a rank's memory if it has been used before. It is inlined, which counts where a put takes ten nanoseconds.
func (w *window) reached(rank int) *rma.RemoteMemory {
	if uint(rank) >= uint(len(w.parts)) || w.diverted.Load() {
		return nil
	}
	return w.parts[rank].remote.Load()
}

func (p *windowPart) holds(offset, count int) bool {
	return uint(offset) <= uint(p.length) && count <= p.length-offset
}

func (w *window) connect(ctx context.Context, at *access) (*rma.RemoteMemory, error) {
	switch err := w.check(ctx, at.String()); {
	case err != nil || at.rank == ProcNull:
		return nil, err
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case !w.comm.has(at.rank):
		return nil, w.comm.noSuchRank(at.String(), at.rank)
	case !w.parts[at.rank].holds(at.offset, at.count):
		return nil, w.comm.misuse(at.String(), "%d elements at offset %d lie outside that rank's %d", at.count, at.offset, w.parts[at.rank].length)
	}
	w.noteAccess(at)
	part := &w.parts[at.rank]
	if remote := part.remote.Load(); remote != nil {
		return remote, nil
	}
	ep, err := w.comm.process.endpoint(w.comm.worldRanks[at.rank])
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(w.usable, cancel)()
	remote, err := w.comm.process.memory.Unpack(ctx, ep, part.key)
	w.mu.Lock()
	defer w.mu.Unlock()
	unusable := w.unusable.Load()
	if err == nil && !unusable && part.remote.Load() == nil {
		remote.Pin(w.memory) // an access's buffer may be a slice of Local
		part.trying = make(chan struct{}, 1)
		part.remote.Store(remote)
	} else if err == nil {
		_ = remote.Close()
	}
	switch {
	case unusable:
		return nil, engine.ErrClosed
	case err != nil:
		return nil, err
	}
	return part.remote.Load(), nil
}

func (w *window) check(ctx context.Context, call string) error {
	if w.comm == nil {
		return w.comm.misuse(call, "the window is nil")
	}
	if err := w.comm.check(ctx, call); err != nil || !w.unusable.Load() {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.freed {
		return w.comm.fail(call, "the window was freed, or this rank has finalized", ErrFinalized)
	}
	return w.comm.explain(call, Undefined, engine.ErrRevoked)
}

func (w *window) explain(ctx context.Context, at *access, err error) error {
	if err == nil {
		return nil
	}
	return w.explainError(ctx, at, err)
}

func (w *window) explainError(ctx context.Context, at *access, err error) error {
	if _, explained := errors.AsType[*callError](err); explained {
		return err
	}
	if errors.Is(err, engine.ErrClosed) && w.unusable.Load() {
		return w.check(ctx, at.String())
	}
	if errors.Is(err, rma.ErrStaleKey) {
		return w.explainLoss(ctx, at)
	}
	return w.comm.explain(at.String(), at.rank, err)
}

// explainLoss says why a part's memory is gone. Free is collective, so it went with its rank, or with
// a Free that failed there. A message that nothing receives tells which: only a living rank refuses it.
func (w *window) explainLoss(ctx context.Context, at *access) error {
	ep, err := w.comm.process.endpoint(w.comm.worldRanks[at.rank])
	if err == nil {
		err = w.comm.channel.Ssend(ctx, ep, w.comm.envelope(0, elem.Of[byte](), 0), nil)
	}
	if !errors.Is(err, engine.ErrRefused) || w.comm.revoked.Load() {
		return w.comm.explain(at.String(), at.rank, cmp.Or(err, rma.ErrStaleKey))
	}
	if failed := w.comm.Failed(); len(failed) > 0 {
		return w.comm.fail(at.String(), fmt.Sprintf("that rank has freed its part, and rank %d has died", failed[0]), ErrRankFailed)
	}
	return w.comm.fail(at.String(), "that rank has freed its part, in a Free that failed", ErrFinalized)
}
