package link

import (
	"context"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A slot is what the goroutines and the driver share about one Peer. Hub.mu guards it.
type slot struct {
	claim
	peer    uct.Peer
	users   int           // goroutines, letters and links that hold the slot
	token   uint64        // names the PairedEndpoint, if there is one
	unready bool          // that endpoint has not called Pair yet
	changed chan struct{} // closed at the next change, if anyone waits
}

// hold returns peer's slot, which lasts until the matching drop.
func (h *Hub[T]) hold(peer uct.Peer) *slot {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.slots[peer]
	if s == nil {
		s = &slot{peer: peer, claim: claim{lower: h.config.Worker < peer.Worker}}
		h.slots[peer] = s
	}
	s.users++
	return s
}

func (h *Hub[T]) drop(s *slot) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s.users--; s.users == 0 {
		delete(h.slots, s.peer)
	}
}

// update changes s, and wakes those who wait on it.
func (h *Hub[T]) update(s *slot, change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// await tries step after each change of s, until it succeeds or ctx ends. It
// wakes nobody, since no step that has to wait enables another.
func (h *Hub[T]) await(ctx context.Context, s *slot, step func() bool) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for {
		if err := ctx.Err(); err != nil || step() {
			return err
		}
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		changed := s.changed
		h.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		h.mu.Lock()
	}
}
