package coll

import (
	"context"
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/internal/arena"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// The heap's memory is used again once it is freed, whoever still points to it. A program may
// well free the buffer of a non-blocking call, as after a wait that timed out, so a team lists such buffers.

// A heapUse is a buffer of a non-blocking call that lies in the heap.
type heapUse struct {
	buffer  []byte
	request *engine.Request
}

func (u heapUse) isPending() bool {
	_, done, _ := u.request.Peek()
	return !done
}

// appendHeld appends those of the call's buffers that lie in the heap.
func (c *Call) appendHeld(buffers [][]byte, heap *arena.Heap) [][]byte {
	if !heap.IsShared() {
		return buffers
	}
	add := func(b []byte) {
		if heap.Holds(b) {
			buffers = append(buffers, b)
		}
	}
	add(c.Send)
	add(c.Recv)
	if u := c.Uneven; u != nil {
		for _, b := range u.Send {
			add(b.Bytes)
		}
		for _, b := range u.Recv {
			add(b.Bytes)
		}
	}
	return buffers
}

// noteHeapUses also drops those that have ended, which are the oldest.
func (t *Team) noteHeapUses(buffers [][]byte, request *engine.Request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if ended := slices.IndexFunc(t.heapUses, heapUse.isPending); ended < 0 {
		t.heapUses = t.heapUses[:0]
	} else if ended > 0 {
		t.heapUses = slices.Delete(t.heapUses, 0, ended)
	}
	for _, b := range buffers {
		t.heapUses = append(t.heapUses, heapUse{b, request})
	}
}

// pendingOn returns the request of a call that still uses some of this memory, or nil.
func (t *Team) pendingOn(memory []byte) *engine.Request {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, u := range t.heapUses {
		if _, overlap := elem.Offset(memory, u.buffer); overlap && u.isPending() {
			return u.request
		}
	}
	return nil
}

// Evict ends the non-blocking calls that use some of this memory of the heap's, by revoking their teams.
func (h *Hub) Evict(memory []byte) {
	for _, t := range h.teamsAndRetired() {
		for r := t.pendingOn(memory); r != nil; r = t.pendingOn(memory) {
			t.Revoke(fmt.Sprintf("rank %d freed the buffer of a collective that was still pending", t.rank))
			_, _ = r.Wait(context.Background())
		}
	}
}
