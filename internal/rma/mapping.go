package rma

import (
	"context"
	"runtime"
	"sync/atomic"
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

func (m *mapping) get(ctx context.Context, dst []byte, offset int) error {
	r := m.region.Load()
	if r == nil {
		return errRemoteClosed
	}
	err := r.get(ctx, dst, offset)
	runtime.KeepAlive(r)
	return err
}

func (m *mapping) add(ctx context.Context, word Word, operands []byte, offset int) error {
	r := m.region.Load()
	if r == nil {
		return errRemoteClosed
	}
	err := r.add(ctx, word, operands, offset)
	runtime.KeepAlive(r)
	return err
}

func (m *mapping) fetch(ctx context.Context, op atomicOp, offset int) (uint64, error) {
	r := m.region.Load()
	if r == nil {
		return 0, errRemoteClosed
	}
	old, err := r.fetch(ctx, op, offset)
	runtime.KeepAlive(r)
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
	if r := m.region.Swap(nil); r != nil && m.attached {
		return r.segment.Retire()
	}
	return nil
}
