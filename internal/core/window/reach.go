package window

import (
	"context"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/rma"
)

// reach returns the memory that an access goes to. It returns nil with no error for ProcNull.
func (w *Window) reach(ctx context.Context, at *Access) (*rma.RemoteMemory, error) {
	if remote := w.Reached(at.Rank); remote != nil && w.Holds(at.Rank, at.Offset, at.Count) && (ctx.Err() == nil || at.Op == Flush) {
		return remote, nil
	}
	return w.connect(ctx, at)
}

// Reach returns the memory of a rank, which it connects to on first use.
func (w *Window) Reach(ctx context.Context, op Op, rank int) (*rma.RemoteMemory, error) {
	at := &Access{Op: op, Rank: rank}
	remote, err := w.reach(ctx, at)
	return remote, w.explain(ctx, at, err)
}

// Reached returns a rank's memory if it has been used before. It is inlined, which counts where a put takes ten nanoseconds.
func (w *Window) Reached(rank int) *rma.RemoteMemory {
	if uint(rank) >= uint(len(w.parts)) || w.diverted.Load() {
		return nil
	}
	return w.parts[rank].remote.Load()
}

// Holds reports whether the part of a rank, which must exist, has these elements. It is inlined.
func (w *Window) Holds(rank, offset, count int) bool {
	length := w.parts[rank].length
	return uint(offset) <= uint(length) && count <= length-offset
}

func (w *Window) connect(ctx context.Context, at *Access) (*rma.RemoteMemory, error) {
	switch err := w.check(at.String()); {
	case err != nil || at.Rank == core.ProcNull:
		return nil, err
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case !w.comm.Has(at.Rank):
		return nil, w.comm.NoSuchRank(at.String(), at.Rank)
	case !w.Holds(at.Rank, at.Offset, at.Count):
		return nil, w.comm.Fail(core.BadArgument, at.String(), fmt.Sprintf("%d elements at offset %d lie outside that rank's %d", at.Count, at.Offset, w.parts[at.Rank].length))
	}
	w.noteAccess(at)
	p := &w.parts[at.Rank]
	if remote := p.remote.Load(); remote != nil {
		return remote, nil
	}
	ep, err := w.comm.Endpoint(at.Rank)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(w.usable, cancel)()
	remote, lock, err := w.unpack(ctx, ep, p)
	w.mu.Lock()
	defer w.mu.Unlock()
	unusable := w.unusable.Load()
	if err == nil && !unusable && p.remote.Load() == nil {
		remote.Pin(w.memory) // an access's buffer may be a slice of Local
		p.lock.Store(lock)
		p.remote.Store(remote)
	} else if err == nil {
		_, _ = lock.remote.Retire(), remote.Close()
	}
	switch {
	case unusable:
		return nil, engine.ErrClosed
	case err != nil:
		return nil, err
	}
	return p.remote.Load(), nil
}

func (w *Window) unpack(ctx context.Context, ep *engine.Endpoint, p *part) (*rma.RemoteMemory, *partLock, error) {
	remote, err := w.comm.Memory().UnpackAs(ctx, ep, p.key, w.comm.Rank())
	if err != nil {
		return nil, nil, err
	}
	lock := &partLock{remote: remote, address: w.lockAddress(p.length), rank: w.comm.Rank(), turn: make(chan struct{}, 1)}
	if len(p.lockKey) > 0 {
		lock.address = 0
		if lock.remote, err = w.comm.Memory().Unpack(ctx, ep, p.lockKey); err != nil {
			_ = remote.Close()
			return nil, nil, err
		}
	}
	return remote, lock, nil
}

// An access to mapped memory tells nobody, so a rank that works through a window would look stalled.
// Counting every access would slow them all. Instead each sample diverts the next to the slow path, which counts it.

// Watch diverts the next access.
func (w *Window) Watch() { w.diverted.Store(true) }

// noteAccess ends a diversion, unless the window is unusable. A try at a lock is no progress, and does not count.
func (w *Window) noteAccess(at *Access) {
	if !w.diverted.Load() || at.Op == Lock || at.Op == RLock {
		return
	}
	w.comm.Polling().Progress.Add(1)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.diverted.Store(w.unusable.Load())
}
