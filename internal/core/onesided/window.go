package onesided

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/core/window"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// A Flavor says where a window's memory comes from.
type Flavor uint8

// The flavors.
const (
	Created   Flavor = iota // the program's own
	Allocated               // each rank allocates its part
	Shared                  // the parts lie together, and every rank maps them
	Dynamic                 // the program attaches its own, and displacements are addresses
)

// A Config describes one rank's part.
type Config struct {
	Flavor Flavor
	// Memory is the part if that is Created. Size is its length if it is Allocated or Shared.
	Memory []byte
	Size   int
	// Unit is how many bytes a displacement counts.
	Unit int
	// Alignment is 0, or a power of two at which an allocated part is to begin.
	Alignment int
	// Scattered lets each Shared part begin on a page of its own, if all ranks set it.
	Scattered bool
}

// A Window is memory that each rank of a communicator exposes. It is safe for concurrent use.
type Window struct {
	base     window.Window
	comm     *core.Comm // the base's
	flavor   Flavor
	parts    []part
	attached attachments
	sharing
	epochs
	// loadsAndStores is set once the program has the address of another rank's part.
	loadsAndStores atomic.Bool
	// flushes counts those that did not drive the worker.
	flushes atomic.Uint32

	routing sync.Mutex // guards the making of routes
	// routes are those that have been made. The list only grows.
	routes atomic.Pointer[[]*route]
}

// A placement is what the other ranks must know of a part.
type placement struct {
	// offset is where the part begins in the memory of its home.
	offset, size, unit int
}

type part struct {
	placement
	route atomic.Pointer[route]
	hold  atomic.Int32
	// acquiring is held while LockAll's lock on the part is taken.
	acquiring sync.Mutex
}

// The tags of the window's messages. Package window has 0.
const (
	answerTag = 1 + iota
	postTag
	completeTag
)

// leastAlignment suits every C type.
const leastAlignment = 16

// Open makes a window. It is collective.
func Open(c *core.Comm, config Config) (*Window, error) {
	w := &Window{flavor: config.Flavor, parts: make([]part, c.Size())}
	w.routes.Store(new([]*route))
	mine, err := w.openBase(c, config)
	if err != nil {
		w.unmapFile()
		return nil, err
	}
	w.comm = w.base.Comm()
	if err := w.meet(mine); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

// openBase returns this rank's placement. If the window is Shared, only that of rank 0 has its offset yet.
func (w *Window) openBase(c *core.Comm, config Config) (mine placement, err error) {
	mine = placement{size: config.Size, unit: config.Unit}
	switch config.Flavor {
	case Allocated:
		mine.offset, err = w.allocate(c, config.Size, config.Alignment)
	case Shared:
		mine.offset, err = w.share(c, config)
	default:
		mine.size, err = len(config.Memory), w.base.Expose(forever, c, bytesOf(len(config.Memory)), config.Memory)
	}
	return mine, err
}

func bytesOf(length int) window.Elements {
	return window.Elements{Type: elem.Byte, TypeName: "byte", Unit: 1, Length: length}
}

// allocate opens the base with room for so many bytes, and returns the offset at which they are aligned.
func (w *Window) allocate(c *core.Comm, size, alignment int) (offset int, err error) {
	alignment = max(alignment, leastAlignment)
	err = w.base.Open(forever, c, bytesOf(min(size, core.MaxAlloc)+alignment-1))
	if cause, ok := errors.AsType[*core.Error](err); ok && (cause.Class == core.BadArgument || cause.Class == core.Other) {
		return 0, fail(ErrNoMemory, "%s", cause.Cause)
	}
	memory, _ := w.base.Local()
	return elem.Padding(memory, alignment), err
}

func allgather[T any](c *core.Comm, mine T) ([]T, error) {
	all, send := make([]T, c.Size()), elem.Bytes([]T{mine})
	signature := coll.Signature{Kind: coll.Allgather, Root: coll.None, Count: len(send), Type: elem.Byte}
	return all, c.Run(forever, &coll.Call{Signature: signature, Unit: 1, Send: send, Recv: elem.Bytes(all)})
}

// meet learns where the other parts lie, and begins to serve this one.
func (w *Window) meet(mine placement) error {
	type report struct {
		placement
		mapped bool
	}
	own, err := w.routeTo(w.comm.Rank(), window.Fence)
	if err != nil {
		w.comm.RevokeBecause("a rank could not reach its part of a new window: " + err.Error())
		return err
	}
	reports, err := allgather(w.comm, report{mine, own.link == nil})
	if err != nil {
		return err
	}
	for rank, r := range reports {
		if !r.mapped {
			return fail(ErrShared, "rank %d cannot map the memory of rank 0", rank)
		}
		if w.parts[rank].placement = r.placement; w.home(rank) != rank {
			w.parts[rank].offset = reports[0].offset + w.starts[rank]
		}
	}
	w.loadsAndStores.Store(w.flavor == Shared)
	if len(w.parts) > 1 {
		w.comm.Channel().HandleBriefly(batchID, newServer(w, own).serve)
	}
	return nil
}

// Comm returns the window's own communicator.
func (w *Window) Comm() *core.Comm { return w.comm }

// Flavor returns the one that the window was opened with.
func (w *Window) Flavor() Flavor { return w.flavor }

// home returns the rank in whose memory a part lies.
func (w *Window) home(rank int) int {
	if w.flavor == Shared && w.file == nil {
		return 0
	}
	return rank
}

// Part returns a rank's part and its unit. The part is nil unless this rank can map it.
func (w *Window) Part(rank int) (memory []byte, unit int) {
	p := &w.parts[rank]
	if w.scattered && p.size == 0 { // it has no page
		return nil, p.unit
	}
	if w.file != nil {
		return w.file[w.starts[rank]:][:p.size], p.unit
	}
	if memory, _ = w.base.Shared(w.home(rank)); memory == nil {
		return nil, p.unit
	}
	if rank != w.comm.Rank() {
		w.loadsAndStores.Store(true)
	}
	return memory[p.offset:][:p.size], p.unit
}

// FirstPart returns the lowest rank whose part is not empty, or else 0.
func (w *Window) FirstPart() int {
	for rank := range w.parts {
		if w.parts[rank].size > 0 {
			return rank
		}
	}
	return 0
}

// CheckFree fails if an epoch is open, unless a death or a revocation excuses that.
func (w *Window) CheckFree() error {
	if err := w.checkIdle(); err != nil && !w.comm.Revoked() && len(w.comm.Failed()) == 0 {
		return err
	}
	return nil
}

// Free is collective. Unless CheckFree fails, the window is then gone on this rank, even after an error.
func (w *Window) Free() error {
	if err := w.CheckFree(); err != nil {
		return err
	}
	err := w.fence()
	if err != nil { // the others may not have come this far, and must not wait for this rank's answers
		w.comm.RevokeBecause(fmt.Sprintf("rank %d has freed the window after a failure", w.comm.Rank()))
	}
	w.close()
	return err
}

func (w *Window) close() {
	w.base.Close()
	w.attached.clear()
	w.unmapFile()
}
