package match

import "github.com/gorun-mpi/gorun/internal/list"

// A Message is the part of a T that waits in [Unexpected].
type Message[T any] struct {
	filed [shapes]list.Node[Message[T]] // under each shape of pattern
	owner *T
	key   Key
}

// Init comes before the first use.
func (m *Message[T]) Init(owner *T) {
	m.owner = owner
	for s := range m.filed {
		m.filed[s].Owner = m
	}
}

// Unexpected holds the messages that came before their receives. Receives mostly come in the
// order of their messages, so messages are hashed only for a shape of pattern that has missed the oldest few.
type Unexpected[T any] struct {
	inOrder   list.List[Message[T]] // serves the shape anything
	byPattern table[Message[T]]
	indexed   [anything]bool
}

// Empty reports that no message waits.
func (u *Unexpected[T]) Empty() bool { return u.inOrder.Empty() }

// Add files a message.
func (u *Unexpected[T]) Add(m *Message[T], key Key) {
	m.key = key
	u.inOrder.Push(&m.filed[anything])
	if u.indexed != [anything]bool{} {
		u.addToIndexes(m)
	}
}

func (u *Unexpected[T]) addToIndexes(m *Message[T]) {
	for s, indexed := range u.indexed {
		if indexed {
			u.byPattern.push(m.key|wildcards[s], &m.filed[s])
		}
	}
}

// Remove takes out a message that is filed.
func (u *Unexpected[T]) Remove(m *Message[T]) {
	u.inOrder.Remove(&m.filed[anything])
	if u.indexed != [anything]bool{} {
		u.removeFromIndexes(m)
	}
}

func (u *Unexpected[T]) removeFromIndexes(m *Message[T]) {
	for s, indexed := range u.indexed {
		if indexed {
			u.byPattern.remove(m.key|wildcards[s], &m.filed[s])
		}
	}
	if u.inOrder.Empty() {
		u.indexed = [anything]bool{}
	}
}

// First returns the oldest message that matches a pattern, or nil.
func (u *Unexpected[T]) First(pattern Key) *T {
	m := u.inOrder.First()
	for scanned := 1; m != nil; scanned++ {
		if m.key.matches(pattern) {
			return m.owner
		}
		if m = u.inOrder.After(&m.filed[anything]); scanned == longestScan || u.indexed[pattern.shape()] {
			return u.firstSlow(pattern)
		}
	}
	return nil
}

func (u *Unexpected[T]) firstSlow(pattern Key) *T {
	u.index(pattern.shape())
	if m := u.byPattern.first(pattern); m != nil {
		return m.owner
	}
	return nil
}

func (u *Unexpected[T]) index(s shape) {
	if !u.indexed[s] {
		u.indexed[s] = true
		for m := range u.inOrder.All {
			u.byPattern.push(m.key|wildcards[s], &m.filed[s])
		}
	}
}

// All yields the messages, oldest first, to a caller that removes none.
func (u *Unexpected[T]) All(yield func(*T) bool) {
	u.inOrder.All(func(m *Message[T]) bool { return yield(m.owner) })
}
