// Package list is an intrusive list: its nodes lie in their owners, so nothing is allocated.
package list

// A Node puts its owner on one list.
type Node[T any] struct {
	prev, next *Node[T] // nil when on no list
	// Owner is set once, before the first use.
	Owner *T
}

// Listed reports whether n is on a list.
func (n *Node[T]) Listed() bool { return n.next != nil }

// A List is a first-in, first-out ring of nodes. It is one word, so that a table can hold it in a slot.
type List[T any] struct{ head *Node[T] }

// Empty reports whether l has no node.
func (l *List[T]) Empty() bool { return l.head == nil }

// First returns the oldest owner, or nil.
func (l *List[T]) First() *T {
	if l.head == nil {
		return nil
	}
	return l.head.Owner
}

// After returns the owner that follows a node of l, or nil.
func (l *List[T]) After(n *Node[T]) *T {
	if n.next == l.head {
		return nil
	}
	return n.next.Owner
}

// Push adds a node that is on no list, as the newest.
func (l *List[T]) Push(n *Node[T]) {
	head := l.head
	if head == nil {
		n.prev, n.next, l.head = n, n, n
		return
	}
	n.prev, n.next = head.prev, head
	head.prev.next, head.prev = n, n
}

// Remove takes off a node that is on l.
func (l *List[T]) Remove(n *Node[T]) {
	if n.next == n {
		l.head = nil
	} else {
		n.prev.next, n.next.prev = n.next, n.prev
		if l.head == n {
			l.head = n.next
		}
	}
	n.prev, n.next = nil, nil
}

// DropFirst takes off the oldest node, which it leaves marked as listed. That saves some stores where no caller asks.
func (l *List[T]) DropFirst() {
	if n := l.head; n.next == n {
		l.head = nil
	} else {
		n.prev.next, n.next.prev, l.head = n.next, n.prev, n.next
	}
}

// Pop removes and returns the oldest owner, or returns nil.
func (l *List[T]) Pop() *T {
	n := l.head
	if n == nil {
		return nil
	}
	l.Remove(n)
	return n.Owner
}

// All yields the owners, oldest first, to a caller that leaves the list alone.
func (l *List[T]) All(yield func(*T) bool) {
	for n := l.head; n != nil && yield(n.Owner) && n.next != l.head; {
		n = n.next
	}
}

// AppendTo appends the owners, oldest first, for a caller that will change the list as it goes.
func (l *List[T]) AppendTo(owners []*T) []*T {
	for owner := range l.All {
		owners = append(owners, owner)
	}
	return owners
}

// FindLast returns the newest owner that satisfies wanted, or nil.
func (l *List[T]) FindLast(wanted func(*T) bool) *T {
	if l.head == nil {
		return nil
	}
	for n := l.head.prev; ; n = n.prev {
		if wanted(n.Owner) {
			return n.Owner
		}
		if n == l.head {
			return nil
		}
	}
}

// A Stack holds spare items.
type Stack[T any] []*T

// Put adds an item.
func (s *Stack[T]) Put(item *T) { *s = append(*s, item) }

// Get removes and returns the newest item, or returns nil.
func (s *Stack[T]) Get() *T {
	last := len(*s) - 1
	if last < 0 {
		return nil
	}
	item := (*s)[last]
	*s = (*s)[:last]
	return item
}
