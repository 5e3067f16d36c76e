package engine

// A node puts its owner on one list without allocating.
type node[T any] struct {
	prev, next *node[T] // nil when on no list
	owner      *T
}

func (n *node[T]) listed() bool { return n.next != nil }

// A list is a first-in, first-out ring of nodes. It is one word, so that a table can hold it in a slot.
type list[T any] struct{ head *node[T] }

func (l *list[T]) empty() bool { return l.head == nil }

// first returns the oldest owner, or nil.
func (l *list[T]) first() *T {
	if l.head == nil {
		return nil
	}
	return l.head.owner
}

func (l *list[T]) push(n *node[T]) {
	head := l.head
	if head == nil {
		n.prev, n.next, l.head = n, n, n
		return
	}
	n.prev, n.next = head.prev, head
	head.prev.next, head.prev = n, n
}

func (l *list[T]) remove(n *node[T]) {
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

// after returns the next newer node, or nil.
func (l *list[T]) after(n *node[T]) *node[T] {
	if n.next == l.head {
		return nil
	}
	return n.next
}

// all yields the owners, oldest first, to a caller that leaves the list alone.
func (l *list[T]) all(yield func(*T) bool) {
	for n := l.head; n != nil && yield(n.owner); {
		n = l.after(n)
	}
}

// snapshot appends the owners, oldest first, for a caller that will change the list as it goes.
func (l *list[T]) snapshot(owners []*T) []*T {
	for n := l.head; n != nil; n = l.after(n) {
		owners = append(owners, n.owner)
	}
	return owners
}

// findLast returns the newest owner that satisfies wanted, or nil.
func (l *list[T]) findLast(wanted func(*T) bool) *T {
	if l.head == nil {
		return nil
	}
	for n := l.head.prev; ; n = n.prev {
		if wanted(n.owner) {
			return n.owner
		}
		if n == l.head {
			return nil
		}
	}
}
