// Package window is the untyped part of MPI's windows: their memory, the accesses to it, and its locks.
package window

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/record"
	"github.com/gorun-mpi/gorun/internal/rma"
)

// A Window is memory that each rank of a communicator exposes. Its zero value has no communicator, and reaches nothing.
type Window struct {
	parent, comm *core.Comm
	memory       *rma.Memory
	typeName     string
	unit         int
	word         rma.Word
	isNumber     bool
	parts        []part
	// unusable is set once the window is revoked or freed.
	unusable atomic.Bool
	// diverted sends accesses to the slow path: for good once the window is unusable, and else until one is counted.
	diverted atomic.Bool
	// claims counts this rank's tries at a lock.
	claims atomic.Uint32
	// usable ends after unusable is set, for the calls that wait to reach a part.
	usable    context.Context
	endUsable context.CancelFunc

	mu    sync.Mutex // guards freed, the clearing of diverted, and the setting of unusable and of each part's remote
	freed bool
}

// A part is one rank's memory, which is reached on first use.
type part struct {
	length int
	key    []byte
	remote atomic.Pointer[rma.RemoteMemory]
	// claim is what this rank last took the part's lock with.
	claim atomic.Uint64
	// trying is full during a try at the lock of a part that is not mapped, and until a try that
	// was cut short has been undone. So a stopped owner holds up one goroutine, however often Lock times out.
	trying chan struct{}
}

// header keeps the lock word, at the start of each part, off the elements' cache lines.
const header = 128

// Address returns where an element lies in a part.
func (w *Window) Address(offset int) int { return header + offset*w.unit }

// Comm returns the window's own communicator.
func (w *Window) Comm() *core.Comm { return w.comm }

// Local returns this rank's memory and how many elements it holds. The memory is nil once it is gone.
func (w *Window) Local() (memory []byte, length int) {
	if w.memory != nil {
		memory = w.memory.Bytes()
	}
	if memory == nil {
		return nil, 0
	}
	return memory[header:], w.parts[w.comm.Rank()].length
}

// Open exposes length zeroed elements of unit bytes, which errors call typeName. It is collective.
func (w *Window) Open(ctx context.Context, c *core.Comm, kind elem.Type, typeName string, unit, length int) (err error) {
	if t := c.Tracer(); t != nil {
		var span *record.Span
		ctx, span = t.Compound(ctx)
		defer span.End()
	}
	w.parent, w.typeName, w.unit = c, typeName, unit
	w.usable, w.endUsable = context.WithCancel(context.Background())
	w.word, w.isNumber = numberWord(kind, unit)
	if w.comm, err = c.Dup(ctx, coll.Signature{Kind: coll.NewWindow, Type: kind}); err != nil {
		return err
	}
	if err := w.allocate(length); err != nil {
		w.comm.RevokeBecause(fmt.Sprintf("in NewWindow, rank %d could not allocate its part", c.Rank()))
		w.comm.Free()
		return err
	}
	// Each rank says: | length 8 | key |
	mine := append(binary.LittleEndian.AppendUint64(nil, uint64(length)), w.memory.Key()...)
	w.parts = make([]part, c.Size())
	w.comm.Attach(w, c)
	if c.Revoked() { // perhaps before the window was listed
		w.comm.Revoke()
	}
	all, err := w.comm.AllgatherBytes(ctx, mine)
	if err != nil {
		w.Close()
		return err
	}
	for rank, said := range all {
		w.parts[rank].length, w.parts[rank].key = int(binary.LittleEndian.Uint64(said)), said[8:]
	}
	return nil
}

func (w *Window) allocate(length int) (err error) {
	w.memory, err = w.parent.Memory().Allocate(w.Address(length))
	if errors.Is(err, unix.ENOMEM) {
		return w.parent.Fail(core.BadArgument, "NewWindow", fmt.Sprintf("this host has no room for %d elements of %d bytes: %v", length, w.unit, unix.ENOMEM))
	}
	if err != nil {
		return w.parent.Explain("NewWindow", core.Undefined, err)
	}
	return nil
}

// fence returns once all that any rank did before its own fence is visible.
func (w *Window) fence(ctx context.Context, at *Access) error {
	if err := w.check(at.String()); err != nil {
		return err
	}
	if t := w.comm.Tracer(); t != nil {
		var span *record.Span
		ctx, span = t.Compound(ctx)
		defer span.End()
	}
	var flushErr error
	for rank := range w.parts {
		if remote := w.parts[rank].remote.Load(); remote != nil && flushErr == nil {
			flushErr = w.explain(ctx, &Access{Op: at.Op, Rank: rank}, remote.Flush(ctx))
		}
	}
	// Even after a failure the others are met, or else told.
	err := w.comm.Run(ctx, &coll.Call{Signature: coll.Signature{Kind: coll.Barrier, Root: coll.None}})
	// Of a part that was freed early, the barrier knows the cause.
	if err == nil || flushErr != nil && core.ClassOf(flushErr) != core.Finalized {
		return flushErr
	}
	return fmt.Errorf("%w (in %s)", err, at.String())
}

// Revoke makes the window unusable, on every rank, and ends the accesses that wait for another rank.
func (w *Window) Revoke() {
	w.mu.Lock()
	wasUsable := w.disableLocked()
	w.mu.Unlock()
	if !wasUsable {
		return
	}
	w.comm.Revoke()
	w.endUsable()
	w.mu.Lock()
	defer w.mu.Unlock()
	for i := range w.parts {
		if remote := w.parts[i].remote.Load(); remote != nil && !remote.Mapped() {
			_ = remote.Close()
		}
	}
}

// Close frees the window on this rank.
func (w *Window) Close() {
	w.mu.Lock()
	freed := w.freed
	w.freed = true
	w.disableLocked()
	w.mu.Unlock()
	if freed {
		return
	}
	w.comm.Detach(w, w.parent)
	w.endUsable()
	for i := range w.parts {
		if remote := w.parts[i].remote.Swap(nil); remote != nil {
			_ = remote.Retire()
		}
	}
	_ = w.memory.Close() // last, so that one collection serves all parts
	w.comm.Free()
}

// disableLocked makes the window unusable, and reports whether it was usable until now.
func (w *Window) disableLocked() bool {
	w.diverted.Store(true)
	return !w.unusable.Swap(true)
}
