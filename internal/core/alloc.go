package core

import (
	"errors"

	"github.com/gorun-mpi/gorun/internal/arena"
)

// MaxAlloc is the most bytes that Alloc may be asked for.
const MaxAlloc = arena.MaxSize

// Alloc returns zeroed memory that the ranks of this host can map. It belongs to the rank, and not to c.
func (c *Comm) Alloc(size int) ([]byte, error) {
	memory, err := c.rt.worker.Heap().Alloc(size)
	return memory, c.explainHeap("Alloc", err)
}

// FreeMemory undoes Alloc.
func (c *Comm) FreeMemory(memory []byte) error {
	if c.rt.worker.Heap().IsAllocation(memory) {
		c.rt.hub.Evict(memory)
	}
	return c.explainHeap("Free", c.rt.worker.Free(memory))
}

// PinMemory keeps FreeMemory from taking the allocation that memory lies in, if there is one.
func (c *Comm) PinMemory(call string, memory []byte) (arena.Pin, error) {
	pin, err := c.rt.worker.Heap().Pin(memory)
	if err != nil {
		err = c.Fail(BadArgument, call, "this memory was from Alloc, and has been freed")
	}
	return pin, err
}

// Closed reports whether this rank has finalized or was killed.
func (c *Comm) Closed() bool { return c.rt.closed.Load() }

func (c *Comm) explainHeap(call string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, arena.ErrClosed):
		return c.Fail(Finalized, call, "this rank has finalized")
	case errors.Is(err, arena.ErrNotAllocated):
		return c.Fail(BadArgument, call, "this is not a whole slice from this rank's Alloc, or it was freed before")
	case errors.Is(err, arena.ErrPinned):
		return c.Fail(BadArgument, call, "a window exposes this memory; free the window first")
	default:
		return c.Fail(BadArgument, call, err.Error())
	}
}
