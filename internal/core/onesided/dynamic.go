package onesided

import (
	"slices"
	"sort"
	"sync"

	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// attachments are the memory of a Dynamic window.
type attachments struct {
	mu   sync.Mutex   // guards list, and is held during an access, so that none outlasts a Detach
	list []attachment // by address
}

type attachment struct {
	address int
	memory  []byte
}

func (a attachment) end() int { return a.address + len(a.memory) }

// after returns the index of the first attachment that begins above an address.
func (s *attachments) after(address int) int {
	return sort.Search(len(s.list), func(i int) bool { return s.list[i].address > address })
}

// Attach opens memory, which lies at an address, to the accesses of all ranks.
func (w *Window) Attach(address int, memory []byte) error {
	if w.flavor != Dynamic {
		return fail(ErrFlavor, "the window is not dynamic")
	}
	s, added := &w.attached, attachment{address, memory}
	s.mu.Lock()
	defer s.mu.Unlock()
	at := s.after(address)
	if len(memory) > 0 {
		// An empty attachment overlaps nothing.
		if other, found := s.holding(address); found {
			return overlap(added, other)
		}
		for _, other := range s.list[at:s.after(added.end()-1)] {
			if len(other.memory) > 0 {
				return overlap(added, other)
			}
		}
	}
	s.list = slices.Insert(s.list, at, added)
	return nil
}

func overlap(added, other attachment) error {
	return fail(ErrAttach, "the %d bytes at %#x overlap the %d at %#x, which are attached already", len(added.memory), added.address, len(other.memory), other.address)
}

// Detach undoes the Attach at an address.
func (w *Window) Detach(address int) error {
	if w.flavor != Dynamic {
		return fail(ErrFlavor, "the window is not dynamic")
	}
	s := &w.attached
	s.mu.Lock()
	defer s.mu.Unlock()
	at := s.after(address) - 1
	if at < 0 || s.list[at].address != address {
		return fail(ErrAttach, "no memory was attached at %#x", address)
	}
	s.list = slices.Delete(s.list, at, at+1)
	return nil
}

func (s *attachments) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.list = nil
}

// holding returns the attachment that has the byte at an address.
func (s *attachments) holding(address int) (_ attachment, found bool) {
	for _, a := range slices.Backward(s.list[:s.after(address)]) {
		if len(a.memory) > 0 {
			return a, address < a.end()
		}
	}
	return attachment{}, false
}

// cover reports whether all of some bytes are attached, if perhaps by several calls.
func (s *attachments) cover(address, length int) bool {
	for length > 0 {
		a, found := s.holding(address)
		if !found {
			return false
		}
		address, length = a.end(), length-(a.end()-address)
	}
	return true
}

// find returns the memory of an action's span, if all the bytes that it touches are attached. The gaps of a shape need not be.
func (s *attachments) find(a *action) (memory []byte, found bool) {
	first, found := s.holding(a.address)
	if !found {
		return nil, false
	}
	memory, span := first.memory[a.address-first.address:], a.span()
	switch {
	case span <= len(memory):
		return memory[:span], true
	case a.shape == nil:
		found = s.cover(a.address, span)
	default:
		low, _, _ := a.shape.Span(a.count)
		for displacement, length := range a.shape.Runs(a.skip, a.size) {
			if found = s.cover(a.address-low+displacement, length); !found {
				break
			}
		}
	}
	if _, endsWithin := s.holding(a.address + span - 1); !found || !endsWithin {
		return nil, false
	}
	return elem.SliceOf[byte](memory, span), true // it reaches into later attachments
}

func (w *Window) performAttached(a *action, operand, result *datatype.Cursor) error {
	w.attached.mu.Lock()
	defer w.attached.mu.Unlock()
	memory, found := w.attached.find(a)
	if !found {
		return fail(ErrRange, "rank %d has not attached all of the %d bytes at %#x", w.comm.Rank(), a.span(), a.address)
	}
	return w.performOn(w.comm.Rank(), memory, a, operand, result)
}
