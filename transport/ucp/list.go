package ucp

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

// snapshot appends the owners, oldest first, for a caller that will change the list as it goes.
func (l *list[T]) snapshot(owners []*T) []*T {
	for n := l.head; n != nil; n = n.next {
		owners = append(owners, n.owner)
		if n.next == l.head {
			break
		}
	}
	return owners
}

// oldest returns the first few owners.
func (l *list[T]) oldest(most int) (owners []*T) {
	for n := l.head; n != nil && len(owners) < most; n = n.next {
		if owners = append(owners, n.owner); n.next == l.head {
			break
		}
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
