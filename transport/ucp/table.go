package ucp

import "math/bits"

// A table maps keys to lists, by open addressing. Go's map would take more lookups
// for a message, each several times as long.
type table[T any] struct {
	slots []slot[T] // a power of two of them, at most half in use
	used  int
	shift uint8
}

// A slot is free when its list is empty.
type slot[T any] struct {
	key  key
	list list[T]
}

const (
	minSlots = 8
	// An empty table keeps up to this many slots, so that bursts do not allocate.
	keptSlots = 8192
)

func (t *table[T]) home(k key) int {
	const goldenRatio = 0x9e3779b97f4a7c15
	return int(uint64(k) * goldenRatio >> (t.shift & 63))
}

// find returns the index of k's slot, or of the free slot where it belongs.
func (t *table[T]) find(k key) int {
	i := t.home(k)
	for t.slots[i].key != k && !t.slots[i].list.empty() {
		i = (i + 1) & (len(t.slots) - 1)
	}
	return i
}

// first returns the oldest owner under k, or nil.
func (t *table[T]) first(k key) *T {
	if t.used == 0 {
		return nil
	}
	return t.slots[t.find(k)].list.first()
}

func (t *table[T]) push(k key, n *node[T]) {
	if 2*t.used >= len(t.slots) {
		t.grow()
	}
	s := &t.slots[t.find(k)]
	if s.list.empty() {
		s.key = k
		t.used++
	}
	s.list.push(n)
}

func (t *table[T]) remove(k key, n *node[T]) {
	i := t.find(k)
	t.slots[i].list.remove(n)
	if t.slots[i].list.empty() {
		t.vacate(i)
	}
}

// take removes and returns the oldest owner under k, or returns nil. The table must have slots.
func (t *table[T]) take(k key) *T {
	i := t.find(k)
	l := &t.slots[i].list
	n := l.head
	if n == nil {
		return nil
	}
	if l.remove(n); l.empty() {
		t.vacate(i)
	}
	return n.owner
}

// vacate shifts later slots back over the hole, so that no search stops short at it.
func (t *table[T]) vacate(hole int) {
	t.used--
	mask := len(t.slots) - 1
	for i := (hole + 1) & mask; !t.slots[i].list.empty(); i = (i + 1) & mask {
		if (i-t.home(t.slots[i].key))&mask >= (i-hole)&mask {
			t.slots[hole], t.slots[i] = t.slots[i], slot[T]{}
			hole = i
		}
	}
	if t.used == 0 && len(t.slots) > keptSlots {
		t.slots = nil
	}
}

func (t *table[T]) grow() {
	old := t.slots
	t.slots = make([]slot[T], max(minSlots, 2*len(old)))
	t.shift = uint8(64 - bits.TrailingZeros(uint(len(t.slots))))
	for _, s := range old {
		if !s.list.empty() {
			t.slots[t.find(s.key)] = s
		}
	}
}

// snapshot appends every owner, in no order.
func (t *table[T]) snapshot(owners []*T) []*T {
	for i := range t.slots {
		owners = t.slots[i].list.snapshot(owners)
	}
	return owners
}
