package rma

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/reclaim"
)

// The owner of an exposed buffer goes on using it after Close, so no write may come late. It cannot take a peer's mapping
// away, and the peer may be between its look at the state and its store. So each user counts its writes under way, in a
// word of its own, before it looks. The owner changes the state first, and then waits for those words to be 0.

// An Exposure is a buffer of the caller's, for a known set of users.
type Exposure struct {
	Buffer []byte
	Atomics
	// Segment is the key of the shared segment in which Buffer lies at Offset, if it lies in one. Peers then map it.
	Segment []byte
	Offset  int
	// The users are numbered from 0, for [Service.UnpackAs]. Self is the owner's number.
	Users, Self int
}

// Atomics describes the atomic operations that a memory will get.
type Atomics struct {
	// Widest is the size of the longest word, or 0.
	Widest int
	// Mixed says that shorter words lie within those, which a device's atomics would not exclude.
	Mixed bool
}

// Expose is Register for a buffer that may have any alignment, and that peers may be able to map.
// Before its Close come [Memory.Seal], and a wait until [Memory.IsWrittenBy] no living user.
func (s *Service) Expose(e Exposure) (*Memory, error) {
	r := privateRegion(e.Buffer)
	r.writes, r.unaligned = new(atomic.Int64), !r.isAligned(max(1, e.Widest))
	key := memoryKey{}
	if e.Segment != nil && !r.unaligned {
		control, err := s.worker.AllocateSegment(controlSize(e.Users))
		if err != nil {
			return nil, err
		}
		r = controlledRegion(control, e.Buffer, e.Self)
		r.segment = control
		r.state.Store(open)
		key.data, key.offset = e.Segment, e.Offset
	}
	return s.expose(r, nil, key, e.Atomics)
}

// Seal refuses the writes that have not begun.
func (m *Memory) Seal() {
	if r := m.region.Load(); r != nil {
		r.state.Store(closed)
	}
}

// IsWrittenBy reports whether a user of an [Exposure] is in the middle of a write through its mapping.
func (m *Memory) IsWrittenBy(user int) bool {
	r := m.region.Load()
	if r == nil || r.writes == nil {
		return false
	}
	defer runtime.KeepAlive(r)
	if r.segment == nil { // only the owner can be
		return r.writes.Load() != 0
	}
	return writesOf(r.segment, user).Load() != 0
}

// attachExposed maps an exposed buffer and its control segment, or returns nil.
func attachExposed(ctx context.Context, w *engine.Worker, key memoryKey, user int) *region {
	control, err := w.AttachSegment(ctx, key.segment)
	if err != nil {
		return nil
	}
	data, err := w.AttachSegment(ctx, key.data)
	if err == nil && (len(control.Bytes()) < controlSize(user+1) || key.size > len(data.Bytes())-key.offset) {
		_, err = data.Close(), ErrOutOfBounds
	}
	if err != nil {
		_ = control.Close()
		return nil
	}
	r := controlledRegion(control, data.Bytes()[key.offset:][:key.size:key.size], user)
	r.segment = data
	// Zero pages in its place would lose the end of a write that races with Close, and the owner would wait for ever.
	r.retireControl = func() { reclaim.Retire(r, control.Bytes()) }
	return r
}

// beginWrite is followed by endWrite, unless it fails.
func (r *region) beginWrite() error {
	if r.writes != nil {
		r.writes.Add(1)
	}
	if r.state.Load() == closed {
		r.endWrite()
		return ErrStaleKey
	}
	return nil
}

func (r *region) endWrite() {
	if r.writes != nil {
		r.writes.Add(-1)
	}
}
