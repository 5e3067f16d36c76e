package match

import (
	"math/bits"

	"github.com/gorun-mpi/gorun/internal/list"
)

// A table maps keys to lists, by open addressing. Go's map would take more lookups
// for a message, each several times as long. A key keeps its slot when its list
// empties, since it will likely be back, until the table is next rebuilt.
type table[T any] struct {
	slots  []slot[T] // a power of two of them, at most half taken
	taken  int
	owners int // on all the lists
	shift  uint8
	// spare is the slots before the last rebuild, so that ever new keys allocate nothing.
	spare []slot[T]
}

type slot[T any] struct {
	key   Key
	list  list.List[T]
	taken bool
}

const (
	minSlots = 64
	// An empty table keeps up to this many slots, so that bursts do not allocate.
	keptSlots = 1 << 16
)

// find returns k's slot, or the free one where it belongs. The table must have slots.
func (t *table[T]) find(k Key) *slot[T] {
	const goldenRatio = 0x9e3779b97f4a7c15
	for i := int(k * goldenRatio >> (t.shift & 63)); ; i++ {
		if s := &t.slots[i&(len(t.slots)-1)]; s.key == k || !s.taken {
			return s
		}
	}
}

// first returns the oldest owner under k, or nil.
func (t *table[T]) first(k Key) *T {
	if t.owners == 0 {
		return nil
	}
	return t.find(k).list.First()
}

func (t *table[T]) push(k Key, n *list.Node[T]) {
	if 2*t.taken >= len(t.slots) {
		t.rebuild()
	}
	s := t.find(k)
	if !s.taken {
		s.key, s.taken = k, true
		t.taken++
	}
	s.list.Push(n)
	t.owners++
}

func (t *table[T]) remove(k Key, n *list.Node[T]) {
	t.find(k).list.Remove(n)
	t.countOut()
}

// take removes and returns the oldest owner under k, or returns nil. The table must have slots.
func (t *table[T]) take(k Key) *T {
	l := &t.find(k).list
	if l.Empty() {
		return nil
	}
	owner := l.First()
	l.DropFirst()
	t.countOut()
	return owner
}

func (t *table[T]) countOut() {
	if t.owners--; t.owners == 0 && len(t.slots) > keptSlots {
		*t = table[T]{}
	}
}

// rebuild keeps the keys that are in use, and leaves slots for as many again.
func (t *table[T]) rebuild() {
	old, inUse := t.slots, 0
	for i := range old {
		if !old[i].list.Empty() {
			old[inUse] = old[i]
			inUse++
		}
	}
	order := bits.Len(uint(max(minSlots, 4*inUse) - 1))
	if t.slots, t.spare = t.spare, nil; len(t.slots) != 1<<order {
		t.slots = make([]slot[T], 1<<order)
	}
	t.shift, t.taken = uint8(64-order), inUse
	for _, s := range old[:inUse] {
		*t.find(s.key) = s
	}
	if len(old) == len(t.slots) {
		clear(old)
		t.spare = old
	}
}

// appendTo appends every owner, in no order.
func (t *table[T]) appendTo(owners []*T) []*T {
	for i := range t.slots {
		owners = t.slots[i].list.AppendTo(owners)
	}
	return owners
}
