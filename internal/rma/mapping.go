package rma

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/cpu"
)

// A mapping is the lane to memory that this process has mapped. Closing takes the region
// away, so that only the accesses that are under way keep its addresses: see region.segment.
type mapping struct {
	region atomic.Pointer[region]
	// attached says that the region's segment was mapped for this lane, and is not the owner's own.
	attached bool
}

func (m *mapping) put(ctx context.Context, src []byte, offset int) error {
	r := m.region.Load()
	if r == nil {
		return errRemoteClosed
	}
	err := r.put(ctx, src, offset)
	runtime.KeepAlive(r)
	return err
}

// get ends before any later access begins, as it does when the owner serves it: what it read may be a flag.
func (m *mapping) get(_ context.Context, dst []byte, offset int) error {
	r := m.region.Load()
	if r == nil {
		return errRemoteClosed
	}
	copy(dst, r.bytes[offset:])
	cpu.AcquireFence()
	return m.checkAfterRead(r)
}

// checkAfterRead fails if what was read may have been the zero pages that a Close leaves.
func (m *mapping) checkAfterRead(r *region) error {
	err := r.check()
	if runtime.KeepAlive(r); err == nil && m.region.Load() == nil {
		return errRemoteClosed
	}
	return err
}

func (m *mapping) add(ctx context.Context, word Word, operands []byte, offset int) error {
	r := m.region.Load()
	if r == nil {
		return errRemoteClosed
	}
	err := r.awaitTurn(ctx)
	if err == nil {
		err = r.add(ctx, word, operands, offset)
	}
	runtime.KeepAlive(r)
	return err
}

func (m *mapping) fetch(ctx context.Context, op atomicOp, offset int) (uint64, error) {
	r := m.region.Load()
	if r == nil {
		return 0, errRemoteClosed
	}
	if err := r.awaitTurn(ctx); err != nil {
		return 0, err
	}
	old, err := r.fetch(ctx, op, offset)
	if runtime.KeepAlive(r); m.region.Load() == nil {
		return 0, errRemoteClosed
	}
	return old, err
}

func (m *mapping) flush(ctx context.Context) error {
	r := m.region.Load()
	if r == nil {
		return errRemoteClosed
	}
	err := r.flush(ctx)
	runtime.KeepAlive(r)
	return err
}

func (m *mapping) close() error {
	r := m.region.Swap(nil)
	if r == nil || !m.attached {
		return nil
	}
	if r.retireControl != nil {
		r.retireControl()
	}
	return r.segment.Retire()
}
