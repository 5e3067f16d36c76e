package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/gorun-mpi/gorun/internal/arena"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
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
	writes := func(op *operation) bool {
		return within(op.buffer) || op.kind == ofBlock && op.block.cursor.Uses(memory) || op.request != nil && op.request.claim.Writes(memory)
	}
	for _, ch := range w.channels.list() {
		ch.failWaiting(ErrFreed, writes)
	}
	for _, b := range w.pools.staging {
		if b.stagedFor.Uses(memory) {
			b.stagedFor.Limit(0)
		}
	}
	for _, ep := range w.endpoints {
		for out := range ep.sends.All {
			if within(out.payload) || out.toPack.Uses(memory) {
				out.copyPayload()
			}
		}
		for _, m := range ep.inbounds() {
			if m.holder == heldByReceive && writes(m.receive) {
				m.abandon(ErrFreed)
			}
		}
	}
}

// heapLink is what a worker and one peer know of each other's heaps.
type heapLink struct {
	peer *arena.Peer // nil until it has sent a key
	// told has a bit for each arena whose key the peer was sent, and heard for each whose key it has sent.
	told, heard uint64
	// reachable is known once asked is set.
	asked, reachable bool
}

// grant opens a buffer to the peer, if it lies in the heap and the peer could map that.
func (ep *Endpoint) grant(buffer []byte) arena.Grant {
	heap, link := ep.worker.heap, &ep.heapLink
	if !link.asked && heap.IsShared() && ep.lanes.Known {
		// A worker's messages to itself are copied once as it is.
		link.asked, link.reachable = true, ep.lanes.Peer.Worker != ep.worker.ID() && ep.lanes.SharesMemory()
	}
	if !link.reachable {
		return arena.Grant{}
	}
	grant := heap.Grant(buffer)
	if index := grant.Location.Arena(); !grant.Location.IsZero() && link.told>>index&1 == 0 {
		link.told |= 1 << index
		ep.post(wire.ArenaKey{Arena: index, Key: heap.Key(index)}.Encode())
	}
	return grant
}

// onArenaKey maps an arena on a goroutine, since that blocks. Until it has, or if it cannot, payloads come in segments.
func (ep *Endpoint) onArenaKey(m wire.ArenaKey) {
	w, id, link := ep.worker, uint64(ep.lanes.Peer.Worker), &ep.heapLink
	if link.heard>>m.Arena&1 != 0 {
		return
	}
	peer, key := w.heap.Peer(id), slices.Clone(m.Key)
	link.peer, link.heard = peer, link.heard|1<<m.Arena
	w.driver.NoteWoken()
	go func() {
		if err := peer.Attach(context.Background(), m.Arena, key); err != nil && !ep.Ended() {
			w.config.Logger.Info("long messages are copied twice, since a peer's memory cannot be mapped", "worker", id, "reason", err)
		}
	}()
}

// view returns a buffer that the peer has granted, if its arena is mapped.
func (ep *Endpoint) view(at arena.Location, size int) arena.View {
	if ep.heapLink.peer == nil {
		return arena.View{}
	}
	return ep.heapLink.peer.View(at, size)
}

// A heapSharer is a worker as its heap sees it.
type heapSharer struct{ w *Worker }

func (s heapSharer) Allocate(size int) (arena.Segment, error) { return s.w.AllocateSegment(size) }

func (s heapSharer) Attach(ctx context.Context, key []byte) (arena.Segment, error) {
	return s.w.AttachSegment(ctx, key)
}
