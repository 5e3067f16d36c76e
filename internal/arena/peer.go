package arena

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/cpu"
)

// A Peer is the arenas of another heap that are mapped here. The heap's lock guards it.
type Peer struct {
	heap *Heap
	id   uint64
	// dropped ends when the peer is dropped, which drop does.
	dropped  context.Context
	drop     context.CancelFunc
	mappings map[int]*mapping
}

type mapping struct {
	segment Segment
	memory  []byte
	// users counts the views, and the peer until it is dropped. The last one unmaps.
	users atomic.Int32
	// populated holds for each granule the serial of the allocation whose pages were last mapped there.
	populated []atomic.Uint32
}

func (m *mapping) release() {
	if m.users.Add(-1) == 0 {
		_ = m.segment.Close()
	}
}

// Peer returns the one that has this id, which it makes on first use.
func (h *Heap) Peer(id uint64) *Peer {
	h.mu.Lock()
	defer h.mu.Unlock()
	p := h.peers[id]
	if p == nil {
		p = &Peer{heap: h, id: id, mappings: map[int]*mapping{}}
		p.dropped, p.drop = context.WithCancel(context.Background())
		if h.peers[id] = p; h.closed {
			p.dropLocked()
		}
	}
	return p
}

// DropPeer unmaps a peer's arenas, each once its last view is released.
func (h *Heap) DropPeer(id uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if p := h.peers[id]; p != nil {
		p.dropLocked()
	}
}

func (p *Peer) dropLocked() {
	p.drop()
	for _, m := range p.mappings {
		m.release()
	}
	p.mappings = nil
	delete(p.heap.peers, p.id)
}

// Has reports whether an arena is mapped.
func (p *Peer) Has(arena int) bool {
	p.heap.mu.Lock()
	defer p.heap.mu.Unlock()
	return p.mappings[arena] != nil
}

var errDropped = errors.New("the peer has ended")

// Attach maps an arena, given its [Heap.Key], unless it is mapped. It blocks until the peer's process answers.
func (p *Peer) Attach(ctx context.Context, arena int, key []byte) error {
	if p.Has(arena) {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.dropped, cancel)()
	segment, err := p.heap.sharer.Attach(ctx, key)
	if err != nil {
		return err
	}
	m := &mapping{segment: segment, memory: segment.Bytes()}
	m.populated = make([]atomic.Uint32, len(m.memory)/granule)
	m.users.Store(1)
	defer m.release()

	p.heap.mu.Lock()
	defer p.heap.mu.Unlock()
	switch size := len(m.memory); {
	case size < headerSize || size%granule != 0:
		return fmt.Errorf("a segment of %d bytes is no arena", size)
	case p.mappings == nil:
		return errDropped
	case p.mappings[arena] == nil:
		m.users.Add(1)
		p.mappings[arena] = m
	}
	return nil
}

// A View is a buffer that a peer has granted. It keeps its arena mapped until it is released.
type View struct {
	gate
	heap       *Heap
	mapping    *mapping
	offset     int
	allocation uint16
}

// View returns size bytes at a location, or none if its arena is not mapped or does not have them.
func (p *Peer) View(at Location, size int) View {
	p.heap.mu.Lock()
	defer p.heap.mu.Unlock()
	m := p.mappings[at.Arena()]
	if m == nil || at.offset() < headerSize || size > len(m.memory)-at.offset() {
		return View{}
	}
	m.users.Add(1)
	return View{gate{gateWord(m.memory, at.gate()), at.generation()}, p.heap, m, at.offset(), at.allocation()}
}

// IsZero reports that there is no view. Then only Populate and Release may be called.
func (v *View) IsZero() bool { return v.mapping == nil }

// Bytes returns a part of the buffer, which it first populates.
func (v *View) Bytes(start, end int) []byte {
	v.Populate(start, end)
	return v.mapping.memory[v.offset+start : v.offset+end : v.offset+end]
}

// Populate maps the pages of a part of the buffer, in one call and not a fault at a time, unless that has been done.
func (v *View) Populate(start, end int) {
	m, serial := v.mapping, uint32(v.allocation)
	if m == nil || start == end {
		return
	}
	first, past := (v.offset+start)/granule, wholeGranules(v.offset+end)/granule
	for first < past && m.populated[first].Load() == serial {
		first++
	}
	if first < past {
		populate(m.memory[first*granule : past*granule])
	}
	for ; first < past; first++ {
		m.populated[first].Store(serial)
	}
}

// IsBetterWritten reports whether a payload's sender should copy it, where either side could. A short one is likely in the sender's
// cache. A reader would leave its lines shared, and the program's next stores there would have to take each of them back.
func IsBetterWritten(size int) bool { return size < 1<<20 }

// Claim takes one of so many pieces to write, if the owner has left any. EndWrite follows a run of claims.
func (v *View) Claim(pieces int) bool { return v.claim(pieces, peerPiece, writing) }

// EndWrite follows the last store.
func (v *View) EndWrite() { v.word.And(^uint64(writing)) }

// Write copies data to an offset in the buffer, and reports whether the owner let it. It counts no pieces.
func (v *View) Write(offset int, data []byte) bool {
	v.heap.writes.RLock()
	defer v.heap.writes.RUnlock()
	if v.heap.closed || !v.claim(MaxPieces, 0, writing) {
		return false
	}
	cpu.Fetch(v.Bytes(offset, offset+len(data)), data)
	v.EndWrite()
	return true
}

// Release ends the view.
func (v *View) Release() {
	if v.mapping != nil {
		v.mapping.release()
		*v = View{}
	}
}
