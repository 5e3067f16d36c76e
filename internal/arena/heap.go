package arena

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/reclaim"
)

const (
	// MinShared is the least allocation that is worth a grant. Shorter ones share their pages with each other.
	MinShared = 64 << 10
	// firstArena costs only addresses until it is used.
	firstArena = 64 << 20
	// MaxSize is the most that one allocation may ask for.
	MaxSize = 1 << 46
)

// The causes of failure.
var (
	ErrClosed       = errors.New("the heap is closed")
	ErrNotAllocated = errors.New("it is not the whole of an allocation")
	ErrPinned       = errors.New("it is pinned")
)

// A Heap is one worker's allocations, and its mappings of its peers'. It is safe for concurrent use.
type Heap struct {
	sharer Sharer
	// arenas only grows, and each change replaces it.
	arenas atomic.Pointer[[]*arena]
	// changing is held, before mu, while the kernel gives memory or takes it back.
	changing sync.Mutex
	// writes is held for reading during [View.Write].
	writes sync.RWMutex

	mu          sync.Mutex // guards what follows, and all arenas, allocations and peers
	released    sync.Cond  // for a grant of an allocation that is being freed
	allocations map[uintptr]*allocation
	serial      uint16
	peers       map[uint64]*Peer
	closed      bool // set under writes too
}

type arena struct {
	index   int
	segment Segment
	memory  []byte
	// allocations are in the order of their offsets.
	allocations []*allocation
	// The gates from unusedGate on have never been used.
	freeGates  []int
	unusedGate int
}

type allocation struct {
	bytes  []byte
	arena  *arena // nil if it is Go's memory
	offset int
	// serial tells it from the last few that lay there, and is not 0.
	serial uint16
	grants int
	pins   int
	freed  bool
}

func (a *allocation) end() int { return a.offset + footprint(len(a.bytes)) }

// NewHeap returns an empty one.
func NewHeap(sharer Sharer) *Heap {
	h := &Heap{sharer: sharer, allocations: map[uintptr]*allocation{}, peers: map[uint64]*Peer{}}
	h.released.L = &h.mu
	return h
}

// IsShared reports whether the heap has ever had memory that peers can map. It is inlined.
func (h *Heap) IsShared() bool { return h.arenas.Load() != nil }

// Holds reports whether a buffer lies in an arena. It takes no lock.
func (h *Heap) Holds(buffer []byte) bool {
	a, _ := h.arenaOf(buffer)
	return a != nil
}

func (h *Heap) arenaList() []*arena {
	if list := h.arenas.Load(); list != nil {
		return *list
	}
	return nil
}

func (h *Heap) arenaOf(buffer []byte) (_ *arena, offset int) {
	for _, a := range h.arenaList() {
		if offset, overlap := elem.Offset(a.memory, buffer); overlap {
			return a, offset
		}
	}
	return nil, 0
}

// Key returns what a peer needs to map an arena that a location has named.
func (h *Heap) Key(arena int) []byte { return h.arenaList()[arena].segment.Key() }

// Alloc returns size zeroed bytes, from 0 to [MaxSize]. They are Go's if no memory can be shared.
func (h *Heap) Alloc(size int) ([]byte, error) {
	if err := reclaim.CheckRoom(size); err != nil {
		return nil, fmt.Errorf("the system will not give %d bytes: %w", size, err)
	}
	h.changing.Lock()
	defer h.changing.Unlock()
	a := &allocation{}
	if size == 0 || !h.place(a, size) && (!h.grow(size) || !h.place(a, size)) {
		// Even an empty one has an address of its own.
		a.bytes = elem.Bytes(make([]uint64, max(1, (size+7)/8)))[:size:size]
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return nil, ErrClosed
	}
	h.allocations[addressOf(a.bytes)] = a
	return a.bytes, nil
}

// place reports whether an arena had room.
func (h *Heap) place(a *allocation, size int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, in := range h.arenaList() {
		if index, offset, found := in.findGap(footprint(size), alignment(size)); found {
			h.serial = max(1, h.serial+1)
			*a = allocation{bytes: in.memory[offset:][:size:size], arena: in, offset: offset, serial: h.serial}
			in.allocations = slices.Insert(in.allocations, index, a)
			return true
		}
	}
	return false
}

// findGap returns the last gap that is large enough, and the index of the allocation after it.
func (a *arena) findGap(size, alignment int) (index, offset int, found bool) {
	end := len(a.memory)
	for i, before := range slices.Backward(a.allocations) {
		if start := roundUp(before.end(), alignment); end-start >= size {
			return i + 1, start, true
		}
		end = before.offset
	}
	return 0, headerSize, end-headerSize >= size
}

// indexAt returns the index of the last allocation that begins at offset or before it, or -1.
func (a *arena) indexAt(offset int) int {
	after, _ := slices.BinarySearchFunc(a.allocations, offset+1, func(a *allocation, offset int) int { return a.offset - offset })
	return after - 1
}

// holding returns the allocation that has all these bytes and is not being freed, or nil.
func (a *arena) holding(offset, size int) *allocation {
	if at := a.indexAt(offset); at >= 0 {
		if in := a.allocations[at]; !in.freed && offset+size <= in.offset+len(in.bytes) {
			return in
		}
	}
	return nil
}

// grow reports whether it could add an arena with room for size bytes.
func (h *Heap) grow(size int) bool {
	arenas, total := h.arenaList(), 0
	if len(arenas) == MaxArenas {
		return false
	}
	for _, a := range arenas {
		total += len(a.memory)
	}
	least := headerSize + wholeGranules(size)
	segment, err := h.sharer.Allocate(max(least, total, firstArena))
	if errors.Is(err, unix.ENOMEM) { // addresses are scarce
		segment, err = h.sharer.Allocate(least)
	}
	if err != nil {
		return false
	}
	// A rank that is a goroutine runs on after its death, so only Unmap takes its memory away.
	runtime.AddCleanup(h, func(s Segment) { _ = s.Close() }, segment)
	arenas = append(slices.Clip(arenas), &arena{index: len(arenas), segment: segment, memory: segment.Bytes()})
	h.arenas.Store(&arenas)
	return true
}

// IsAllocation reports whether Free would take a buffer.
func (h *Heap) IsAllocation(buffer []byte) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	a := h.allocations[addressOf(buffer)]
	return a != nil && len(a.bytes) == len(buffer) && a.pins == 0
}

// A Pin keeps an allocation from being freed, while peers use a part of it with no grant.
type Pin struct {
	// Key is that of the arena in which the part lies at Offset. It is nil if peers cannot map the part.
	Key    []byte
	Offset int

	heap       *Heap
	allocation *allocation
}

// Pin pins the allocation that a buffer lies in, if there is one. It fails for an arena's memory that is not allocated.
func (h *Heap) Pin(buffer []byte) (Pin, error) {
	in, offset := h.arenaOf(buffer)
	h.mu.Lock()
	defer h.mu.Unlock()
	if in != nil {
		a := in.holding(offset, len(buffer))
		if a == nil {
			return Pin{}, ErrNotAllocated
		}
		a.pins++
		return Pin{in.segment.Key(), offset, h, a}, nil
	}
	for _, a := range h.allocations {
		if _, overlap := elem.Offset(a.bytes, buffer); overlap {
			a.pins++
			return Pin{heap: h, allocation: a}, nil
		}
	}
	return Pin{}, nil
}

// Release ends the pin, which may be none.
func (p *Pin) Release() {
	if h := p.heap; h != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		p.allocation.pins--
		*p = Pin{}
	}
}

// Free ends an allocation. First it calls evict, which must bring each of its grants to an end, and waits for those.
func (h *Heap) Free(buffer []byte, evict func()) error {
	a, err := h.forget(buffer)
	if err != nil {
		return err
	}
	if evict(); a.arena == nil {
		return nil
	}
	h.mu.Lock()
	for a.grants > 0 {
		h.released.Wait()
	}
	h.mu.Unlock()

	h.changing.Lock()
	defer h.changing.Unlock()
	index := a.arena.indexAt(a.offset)
	a.arena.wipe(index)
	h.mu.Lock()
	defer h.mu.Unlock()
	a.arena.allocations = slices.Delete(a.arena.allocations, index, index+1)
	return nil
}

// wipe zeroes an allocation, and gives back those of its granules in which no other lies. [Heap.changing] must be held.
func (a *arena) wipe(index int) {
	gone := a.allocations[index]
	if len(gone.bytes) < MinShared {
		clear(a.memory[gone.offset:gone.end()])
	}
	start, end := gone.offset&^(granule-1), wholeGranules(gone.end())
	if index > 0 && a.allocations[index-1].end() > start {
		start += granule
	}
	if index+1 < len(a.allocations) && a.allocations[index+1].offset < end {
		end -= granule
	}
	if start < end {
		discardPages(a.memory[start:end])
	}
}

func (h *Heap) forget(buffer []byte) (*allocation, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	a := h.allocations[addressOf(buffer)]
	switch {
	case h.closed:
		return nil, ErrClosed
	case a == nil || len(a.bytes) != len(buffer):
		return nil, ErrNotAllocated
	case a.pins > 0:
		return nil, ErrPinned
	}
	a.freed = true
	delete(h.allocations, addressOf(buffer))
	return a, nil
}

// Close drops the peers' arenas, and makes later calls fail. Once it returns, no [View.Write] stores anything.
func (h *Heap) Close() {
	h.writes.Lock()
	defer h.writes.Unlock()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed, h.allocations = true, nil
	for _, p := range h.peers {
		p.dropLocked()
	}
}

// Unmap follows Close, and gives the heap's own memory back.
func (h *Heap) Unmap() {
	h.changing.Lock()
	defer h.changing.Unlock()
	for _, a := range h.arenaList() {
		_ = a.segment.Retire()
	}
}
