package mpi

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/transport/ucp"
)

// A window is all of a Window that does not depend on its type.
type window struct {
	parent, comm *Comm
	memory       *ucp.Memory
	unit         int
	word         ucp.Word
	isNumber     bool
	parts        []windowPart
	// unusable is set once the window is revoked or freed.
	unusable atomic.Bool
	// claims counts this rank's tries at a lock.
	claims atomic.Uint32

	mu    sync.Mutex // guards freed, and the setting of each part's remote
	freed bool
}

// A windowPart is one rank's memory, which is reached on first use.
type windowPart struct {
	length int
	key    []byte
	remote atomic.Pointer[ucp.RemoteMemory]
	// claim is what this rank last took the part's lock with.
	claim atomic.Uint64
}

// windowHeader keeps the lock word, at the start of each part, off the elements' cache lines.
const windowHeader = 128

func (w *window) address(offset int) int { return windowHeader + offset*w.unit }

func (w *window) open(ctx context.Context, c *Comm, kind elem.Type, unit, length int) (err error) {
	w.parent, w.unit = c, unit
	w.word, w.isNumber = numberWord(kind, unit)
	if w.comm, err = c.dup(ctx, coll.NewWindow, uint64(kind)); err != nil {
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
	w.memory, err = w.parent.process.worker.AllocateMemory(w.address(length))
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

// An access is a call on a window, for its checks and errors.
type access struct {
	call                string
	rank, offset, count int
}

func (at *access) String() string { return fmt.Sprintf("Window.%s at rank %d", at.call, at.rank) }

// reach returns the memory that an access goes to. It returns nil with no error for ProcNull.
func (w *window) reach(ctx context.Context, at *access) (*ucp.RemoteMemory, error) {
	if remote := w.reached(at.rank); remote != nil && w.parts[at.rank].holds(at.offset, at.count) && ctx != nil && ctx.Err() == nil {
		return remote, nil
	}
	return w.connect(ctx, at)
}

// reached returns a rank's memory if it has been used before. It is inlined, which counts where a put takes ten nanoseconds.
func (w *window) reached(rank int) *ucp.RemoteMemory {
	if uint(rank) >= uint(len(w.parts)) || w.unusable.Load() {
		return nil
	}
	return w.parts[rank].remote.Load()
}

func (p *windowPart) holds(offset, count int) bool {
	return uint(offset) <= uint(p.length) && count <= p.length-offset
}

func (w *window) connect(ctx context.Context, at *access) (*ucp.RemoteMemory, error) {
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
	part := &w.parts[at.rank]
	ep, err := w.comm.process.endpoint(w.comm.worldRanks[at.rank])
	if err != nil {
		return nil, err
	}
	remote, err := ep.UnpackKey(ctx, part.key)
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.freed || !part.remote.CompareAndSwap(nil, remote) {
		_ = remote.Close()
	}
	if w.freed {
		return nil, ucp.ErrClosed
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
	return w.comm.explain(call, Undefined, ucp.ErrRevoked)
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
	if errors.Is(err, ucp.ErrStaleKey) {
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
	if !errors.Is(err, ucp.ErrRefused) || w.comm.revoked.Load() {
		return w.comm.explain(at.String(), at.rank, cmp.Or(err, ucp.ErrStaleKey))
	}
	if failed := w.comm.Failed(); len(failed) > 0 {
		return w.comm.fail(at.String(), fmt.Sprintf("that rank has freed its part, and rank %d has died", failed[0]), ErrRankFailed)
	}
	return w.comm.fail(at.String(), "that rank has freed its part, in a Free that failed", ErrFinalized)
}

func (w *window) fence(ctx context.Context, call string) error {
	if err := w.check(ctx, "Window."+call); err != nil {
		return err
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

func (w *window) close() {
	w.mu.Lock()
	freed := w.freed
	w.freed = true
	w.unusable.Store(true)
	w.mu.Unlock()
	if freed {
		return
	}
	for _, set := range w.sets() {
		set.remove(w)
	}
	for i := range w.parts {
		if remote := w.parts[i].remote.Load(); remote != nil {
			_ = remote.Close()
		}
	}
	_ = w.memory.Close()
	w.comm.Free()
}

// A windowSet is the windows that end with a communicator, or with a rank.
type windowSet struct {
	mu      sync.Mutex
	windows map[*window]struct{}
}

func (s *windowSet) add(w *window) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.windows == nil {
		s.windows = map[*window]struct{}{}
	}
	s.windows[w] = struct{}{}
}

func (s *windowSet) remove(w *window) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.windows, w)
}

func (s *windowSet) list() []*window {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.windows))
}

func (s *windowSet) revoke() {
	for _, w := range s.list() {
		if !w.unusable.Swap(true) {
			w.comm.Revoke()
		}
	}
}

func (s *windowSet) close() {
	for _, w := range s.list() {
		w.close()
	}
}
