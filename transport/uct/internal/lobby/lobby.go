// Package lobby bounds the descriptors that a listener's silent clients hold.
package lobby

import (
	"io"
	"slices"
	"sync"
	"time"
)

// FairChance is how long a stranger is kept although descriptors have run out.
const FairChance = time.Second

// A Lobby holds strangers: connections that have yet to say who they are. The zero
// value is empty, and it is safe for concurrent use.
type Lobby struct {
	mu        sync.Mutex
	strangers []stranger // oldest first
}

type stranger struct {
	conn  io.Closer
	since time.Time
}

// Add keeps to the limit by closing the oldest, so that silent strangers keep nobody out.
func (l *Lobby) Add(conn io.Closer, limit int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.strangers) >= limit {
		l.closeOldest()
	}
	l.strangers = append(l.strangers, stranger{conn, time.Now()})
}

// Remove reports whether conn was still there, and so is open.
func (l *Lobby) Remove(conn io.Closer) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := len(l.strangers)
	l.strangers = slices.DeleteFunc(l.strangers, func(s stranger) bool { return s.conn == conn })
	return len(l.strangers) < before
}

// Evict closes the oldest stranger if it has that age, and reports whether it did.
func (l *Lobby) Evict(age time.Duration) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.strangers) == 0 || time.Since(l.strangers[0].since) < age {
		return false
	}
	l.closeOldest()
	return true
}

func (l *Lobby) closeOldest() {
	_ = l.strangers[0].conn.Close()
	l.strangers = slices.Delete(l.strangers, 0, 1)
}
