package engine

import (
	"context"
	"errors"

	"github.com/gorun-mpi/gorun/internal/arena"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// ErrFreed reports a receive whose buffer was given to [Worker.Free].
var ErrFreed = errors.New("its buffer was freed while it was pending")

// Heap returns the worker's memory that peers on its host can map. Only [Worker.Free] may free it.
func (w *Worker) Heap() *arena.Heap { return w.heap }

// Free ends one of the heap's allocations. Sends from it go on from a copy, and receives into it fail with [ErrFreed].
// If a peer is writing it, Free waits for that piece, or for the peer's end.
func (w *Worker) Free(buffer []byte) error {
	return w.heap.Free(buffer, func() {
		w.driver.Lock()
		defer w.driver.Unlock()
		w.evict(buffer)
	})
}

func (w *Worker) evict(memory []byte) {
	within := func(b []byte) bool {
		_, overlap := elem.Offset(memory, b)
		return overlap
	}
	for _, ch := range w.channels.list() {
		ch.failWaiting(ErrFreed, func(op *operation) bool { return within(op.buffer) })
	}
	for _, ep := range w.endpoints {
		for out := range ep.sends.All {
			if within(out.payload) {
				out.copyPayload()
			}
		}
		for _, m := range ep.inbounds() {
			if m.holder == heldByReceive && within(m.receive.buffer) {
				m.abandon(ErrFreed)
			}
		}
	}
}

// A heapSharer is a worker as its heap sees it.
type heapSharer struct{ w *Worker }

func (s heapSharer) Allocate(size int) (arena.Segment, error) { return s.w.AllocateSegment(size) }

func (s heapSharer) Attach(ctx context.Context, key []byte) (arena.Segment, error) {
	return s.w.AttachSegment(ctx, key)
}
