// Package window is the untyped part of MPI's windows: their memory, the accesses to it, and its locks.
package window

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/arena"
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
	// locks is nil unless the memory is the program's own. Otherwise they lie behind the elements.
	locks    *rma.Memory
	pin      arena.Pin
	typeName string
	unit     int
	// An element is added as words if it isNumber, and replaced as one whole if it isWord.
	word, whole      rma.Word
	isNumber, isWord bool
	parts            []part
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
	remote atomic.Pointer[rma.RemoteMemory]
	// lock is set before remote, and cleared after it.
	lock atomic.Pointer[partLock]
	// lockKey is empty if the lock lies behind the elements.
	key, lockKey []byte
}

// Address returns where an element lies in a part.
func (w *Window) Address(offset int) int { return offset * w.unit }

// lockAddress keeps a lock that lies behind so many elements off their cache lines.
func (w *Window) lockAddress(length int) int { return (w.Address(length) + 127) &^ 127 }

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
	return w.elements(memory, w.comm.Rank())
}

func (w *Window) elements(memory []byte, rank int) ([]byte, int) {
	length := w.parts[rank].length
	return memory[:w.Address(length)], length
}

// Shared is Local for any rank's memory. That is nil unless it can be mapped, and the window and that rank are well.
func (w *Window) Shared(rank int) (memory []byte, length int) {
	switch {
	case w.comm == nil || !w.comm.Has(rank):
		return nil, 0
	case rank == w.comm.Rank():
		return w.Local()
	}
	if remote, _ := w.reach(context.Background(), &Access{Op: "Shared", Rank: rank}); remote != nil {
		memory = remote.Bytes()
	}
	if memory == nil {
		return nil, 0
	}
	return w.elements(memory, rank)
}

// Elements describes those of a rank's part.
type Elements struct {
	Type         elem.Type
	TypeName     string // for errors
	Unit, Length int
}

// Open exposes zeroed elements. It is collective.
func (w *Window) Open(ctx context.Context, c *core.Comm, e Elements) error {
	return w.open(ctx, c, coll.NewWindow, e, func() (err error) {
		w.memory, err = c.Memory().AllocateFor(w.lockAddress(e.Length)+lockSize(c.Size()), w.atomics())
		return err
	})
}

// Expose is Open for elements in the caller's memory, which stays the caller's.
func (w *Window) Expose(ctx context.Context, c *core.Comm, e Elements, memory []byte) (err error) {
	if w.pin, err = c.PinMemory(coll.ExposeWindow.String(), memory); err != nil {
		return err
	}
	return w.open(ctx, c, coll.ExposeWindow, e, func() (err error) {
		if w.locks, err = c.Memory().Allocate(lockSize(c.Size())); err == nil {
			w.memory, err = c.Memory().Expose(rma.Exposure{
				Buffer: memory, Atomics: w.atomics(), Segment: w.pin.Key, Offset: w.pin.Offset, Users: c.Size(), Self: c.Rank(),
			})
		}
		return err
	})
}

func (w *Window) open(ctx context.Context, c *core.Comm, call coll.Kind, e Elements, makeMemory func() error) (err error) {
	if t := c.Tracer(); t != nil {
		var span *record.Span
		ctx, span = t.Compound(ctx)
		defer span.End()
	}
	w.parent, w.typeName, w.unit = c, e.TypeName, e.Unit
	w.usable, w.endUsable = context.WithCancel(context.Background())
	w.word, w.isNumber = numberWord(e.Type, e.Unit)
	w.whole = rma.IntegerWord(e.Unit)
	w.isWord = w.whole.Size() == e.Unit
	if w.comm, err = c.Dup(ctx, coll.Signature{Kind: call, Type: e.Type}); err != nil {
		w.closeMemory()
		return err
	}
	if err := makeMemory(); err != nil {
		w.closeMemory()
		w.comm.RevokeBecause(fmt.Sprintf("in %s, rank %d could not allocate its part", call, c.Rank()))
		w.comm.Free()
		if errors.Is(err, unix.ENOMEM) {
			return c.Fail(core.BadArgument, call.String(), fmt.Sprintf("this host has no room for %d elements of %d bytes: %v", e.Length, e.Unit, unix.ENOMEM))
		}
		return c.Explain(call.String(), core.Undefined, err)
	}
	// Each rank says: | length 8 | key's length 4 | key | lock's key |
	le, key := binary.LittleEndian, w.memory.Key()
	mine := append(le.AppendUint32(le.AppendUint64(nil, uint64(e.Length)), uint32(len(key))), key...)
	if w.locks != nil {
		mine = append(mine, w.locks.Key()...)
	}
	w.parts = make([]part, c.Size())
	w.comm.Attach(w, c)
	if c.Revoked() { // perhaps before the window was listed
		w.comm.RevokeWith(c)
	}
	all, err := w.comm.AllgatherBytes(ctx, mine)
	if err != nil {
		w.Close()
		return err
	}
	for rank, said := range all {
		p, split := &w.parts[rank], 12+le.Uint32(said[8:])
		p.length, p.key, p.lockKey = int(le.Uint64(said)), said[12:split], said[split:]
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
	w.comm.RevokeWith(w.parent)
	w.endUsable()
	w.mu.Lock()
	defer w.mu.Unlock()
	for i := range w.parts {
		if remote, lock := w.parts[i].remote.Load(), w.parts[i].lock.Load(); remote != nil && lock != nil {
			closeUnlessMapped(remote)
			closeUnlessMapped(lock.remote)
		}
	}
}

func closeUnlessMapped(remote *rma.RemoteMemory) {
	if !remote.Mapped() {
		_ = remote.Close()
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
			_, _ = remote.Retire(), w.parts[i].lock.Swap(nil).remote.Retire()
		}
	}
	if w.locks != nil {
		w.memory.Seal()
		w.awaitWrites()
	}
	w.closeMemory() // last, so that one collection serves all parts
	w.comm.Free()
}

// awaitWrites waits for the writes that had begun when the program's memory was sealed. After a fence there are none.
func (w *Window) awaitWrites() {
	for rank := range w.parts {
		if !w.memory.IsWrittenBy(rank) {
			continue
		}
		listed := w.comm.Polling().Add()
		listed.Peer.Store(int64(w.comm.WorldRank(rank)))
		for w.memory.IsWrittenBy(rank) && !w.comm.Closed() && !slices.Contains(w.comm.Failed(), rank) {
			time.Sleep(pauseAfter(listed))
		}
		w.comm.Polling().Remove(listed, false)
	}
}

func (w *Window) closeMemory() {
	for _, m := range [...]*rma.Memory{w.locks, w.memory} {
		if m != nil {
			_ = m.Close()
		}
	}
	w.pin.Release()
}

// disableLocked makes the window unusable, and reports whether it was usable until now.
func (w *Window) disableLocked() bool {
	w.diverted.Store(true)
	return !w.unusable.Swap(true)
}
