// Package pending bounds the descriptors that a listener's silent clients hold.
package pending

import (
	"io"
	"slices"
	"sync"
	"time"
)

// Grace is how long a handshake is kept although descriptors have run out.
const Grace = time.Second

// Handshakes holds the connections that have been accepted, and have yet to say who they
// are. The zero value is empty, and it is safe for concurrent use.
type Handshakes struct {
	mu      sync.Mutex
	entries []entry // oldest first
}

type entry struct {
	conn  io.Closer
	since time.Time
}

// Add keeps to the limit by closing the oldest, so that silent clients keep nobody out.
func (h *Handshakes) Add(conn io.Closer, limit int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.entries) >= limit {
		h.closeOldestLocked()
	}
	h.entries = append(h.entries, entry{conn, time.Now()})
}

// Remove reports whether conn was still there, and so is open.
func (h *Handshakes) Remove(conn io.Closer) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	before := len(h.entries)
	h.entries = slices.DeleteFunc(h.entries, func(e entry) bool { return e.conn == conn })
	return len(h.entries) < before
}

// Evict closes the oldest connection if it has that age, and reports whether it did.
func (h *Handshakes) Evict(age time.Duration) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.entries) == 0 || time.Since(h.entries[0].since) < age {
		return false
	}
	h.closeOldestLocked()
	return true
}

// EvictAll closes every connection.
func (h *Handshakes) EvictAll() {
	for h.Evict(0) {
		continue
	}
}

func (h *Handshakes) closeOldestLocked() {
	_ = h.entries[0].conn.Close()
	h.entries = slices.Delete(h.entries, 0, 1)
}
