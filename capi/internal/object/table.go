package object

import (
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
)

// A Table holds the objects of one kind by their handles. A lookup takes no lock.
type Table[T any] struct {
	// slots begins with the predefined handles. It is replaced when it grows.
	slots atomic.Pointer[[]atomic.Pointer[T]]
	// base is what a handle that is not predefined has beside its slot.
	base  abi.Handle
	kind  *abi.Kind
	class int // of the error for a bad handle

	mu   sync.Mutex // guards what follows, and all changes of slots
	free []abi.Handle
	used abi.Handle
}

// tables counts them, which gives each a base of its own.
var tables abi.Handle

func newTable[T any](kind *abi.Kind, class int) *Table[T] {
	tables++
	t := &Table[T]{base: tables << abi.SlotBits, kind: kind, class: class, used: abi.FirstSlot}
	slots := make([]atomic.Pointer[T], abi.FirstSlot)
	t.slots.Store(&slots)
	return t
}

func (t *Table[T]) slot(h abi.Handle) abi.Handle {
	if h >= abi.FirstSlot {
		h -= t.base
	}
	return h
}

// Lookup returns the object that h names, or nil.
func (t *Table[T]) Lookup(h abi.Handle) *T {
	if slots, i := *t.slots.Load(), t.slot(h); uint(i) < uint(len(slots)) {
		return slots[i].Load()
	}
	return nil
}

// Get is Lookup with an error for a handle that names nothing.
func (t *Table[T]) Get(h abi.Handle) (*T, error) {
	if object := t.Lookup(h); object != nil {
		return object, nil
	}
	return nil, t.Invalid(h)
}

// Invalid describes a handle that names nothing.
func (t *Table[T]) Invalid(h abi.Handle) error {
	if name := t.kind.NameOf(h); name != "" {
		return Errorf(t.class, "the %s is %s", t.kind.Name, name)
	}
	return Errorf(t.class, "the %s is not valid: it was freed, or never made", t.kind.Name)
}

// Define gives a predefined handle its object.
func (t *Table[T]) Define(h abi.Handle, object *T) {
	t.mu.Lock()
	defer t.mu.Unlock()
	(*t.slots.Load())[h].Store(object)
}

// Add returns a new handle for an object.
func (t *Table[T]) Add(object *T) abi.Handle {
	t.mu.Lock()
	defer t.mu.Unlock()
	var i abi.Handle
	if last := len(t.free) - 1; last >= 0 {
		i, t.free = t.free[last], t.free[:last]
	} else {
		i = t.used
		if t.used++; int(i) == len(*t.slots.Load()) {
			t.growLocked()
		}
	}
	(*t.slots.Load())[i].Store(object)
	return t.base + i
}

func (t *Table[T]) growLocked() {
	old := *t.slots.Load()
	if len(old) == 1<<abi.SlotBits {
		Fatal(Errorf(abi.ErrNoMem, "the program holds %d handles of type %s, and there are no more", len(old), t.kind.Name).Error())
	}
	slots := make([]atomic.Pointer[T], 2*len(old))
	for i := range old {
		slots[i].Store(old[i].Load())
	}
	t.slots.Store(&slots)
}

// Remove takes back a handle from Add. The object lives on for whoever holds it.
func (t *Table[T]) Remove(h abi.Handle) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := t.slot(h); i >= abi.FirstSlot && (*t.slots.Load())[i].Swap(nil) != nil {
		t.free = append(t.free, i)
	}
}

// All returns the objects that have handles now, the predefined ones too.
func (t *Table[T]) All() (all []*T) {
	slots := *t.slots.Load()
	for i := range slots {
		if object := slots[i].Load(); object != nil {
			all = append(all, object)
		}
	}
	return all
}
