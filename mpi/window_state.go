package mpi

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/record"
	"github.com/gorun-mpi/gorun/internal/rma"
)

// A window is all of a Window that does not depend on its type.
type window struct {
	parent, comm *Comm
	memory       *rma.Memory
	unit         int
	word         rma.Word
	isNumber     bool
	parts        []windowPart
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

// A windowPart is one rank's memory, which is reached on first use.
type windowPart struct {
	length int
	key    []byte
	remote atomic.Pointer[rma.RemoteMemory]
	// claim is what this rank last took the part's lock with.
	claim atomic.Uint64
	// trying is full during a try at the lock of a part that is not mapped, and until a try that
	// was cut short has been undone. So a stopped owner holds up one goroutine, however often Lock times out.
	trying chan struct{}
}

// windowHeader keeps the lock word, at the start of each part, off the elements' cache lines.
const windowHeader = 128

func (w *window) address(offset int) int { return windowHeader + offset*w.unit }

func (w *window) open(ctx context.Context, c *Comm, kind elem.Type, unit, length int) (err error) {
	if t := c.tape(); t != nil {
		var span *record.Span
		ctx, span = t.compound(ctx)
		defer span.End()
	}
	w.parent, w.unit = c, unit
	w.usable, w.endUsable = context.WithCancel(context.Background())
	w.word, w.isNumber = numberWord(kind, unit)
	if w.comm, err = c.dup(ctx, coll.Signature{Kind: coll.NewWindow, Type: kind}); err != nil {
		return err
	}
	if err := w.allocate(length); err != nil {
		w.comm.team.Revoke(fmt.Sprintf("in NewWindow, rank %d could not allocate its part", c.rank))
		w.comm.revokeChannel()
		w.comm.Free()
		return err
	}
	// Each rank says: | length 8 | key |
	mine, all := append(binary.LittleEndian.AppendUint64(nil, uint64(length)), w.memory.Key()...), make([][]byte, c.Size())
	w.parts = make([]windowPart, c.Size())
	for _, set := range w.sets() {
		set.add(w)
	}
	if c.revoked.Load() { // perhaps before the window was listed
		w.comm.Revoke()
	}
	if err := Allgatherv(ctx, w.comm, mine, all); err != nil {
		w.close()
		return err
	}
	for rank, said := range all {
		w.parts[rank].length, w.parts[rank].key = int(binary.LittleEndian.Uint64(said)), said[8:]
	}
	return nil
}

func (w *window) allocate(length int) (err error) {
	w.memory, err = w.parent.process.memory.Allocate(w.address(length))
	if errors.Is(err, unix.ENOMEM) {
		return w.parent.misuse("NewWindow", "this host has no room for %d elements of %d bytes: %v", length, w.unit, unix.ENOMEM)
	}
	if err != nil {
		return w.parent.explain("NewWindow", Undefined, err)
	}
	return nil
}

func (w *window) sets() [3]*windowSet {
	return [...]*windowSet{&w.parent.windows, &w.comm.windows, &w.comm.process.windows}
}

func (w *window) fence(ctx context.Context, call string) error {
	if err := w.check(ctx, "Window."+call); err != nil {
		return err
	}
	if t := w.comm.tape(); t != nil {
		var span *record.Span
		ctx, span = t.compound(ctx)
		defer span.End()
	}
	var flushErr error
	for rank := range w.parts {
		if remote := w.parts[rank].remote.Load(); remote != nil && flushErr == nil {
			flushErr = w.explain(ctx, &access{call: call, rank: rank}, remote.Flush(ctx))
		}
	}
	// Even after a failure the others are met, or else told.
	err := w.comm.Barrier(ctx)
	// Of a part that was freed early, the barrier knows the cause.
	if err == nil || flushErr != nil && !errors.Is(flushErr, ErrFinalized) {
		return flushErr
	}
	return fmt.Errorf("%w (in Window.%s)", err, call)
}

// interrupt ends the accesses that wait for another rank, once the window is unusable.
func (w *window) interrupt() {
	w.endUsable()
	w.mu.Lock()
	defer w.mu.Unlock()
	for i := range w.parts {
		if remote := w.parts[i].remote.Load(); remote != nil && !remote.Mapped() {
			_ = remote.Close()
		}
	}
}

func (w *window) close() {
	w.mu.Lock()
	freed := w.freed
	w.freed = true
	w.disableLocked()
	w.mu.Unlock()
	if freed {
		return
	}
	for _, set := range w.sets() {
		set.remove(w)
	}
	w.endUsable()
	for i := range w.parts {
		if remote := w.parts[i].remote.Swap(nil); remote != nil {
			_ = remote.Retire()
		}
	}
	_ = w.memory.Close() // last, so that one collection serves all parts
	w.comm.Free()
}
