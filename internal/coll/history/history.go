// Package history records the collectives that a rank has called, and finds where two ranks' records differ.
// It has no lock, I/O or clock, and does not know which collectives there are.
package history

import (
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/internal/elem"
)

// A Record is one call in a history.
type Record[K Kind] struct {
	Position
	Signature[K]
}

// A Position is a call's place in a history.
type Position struct {
	Number uint64 // from 1
	Hash   uint64 // of this call and all before it
}

// A History is a rank's latest calls, oldest first.
type History[K Kind] []Record[K]

// MaxLead is how many calls in a row a rank may finish before the others have begun them.
const MaxLead = 64

// remembered is how many finished calls a history keeps. No rank is further ahead of another.
const remembered = 2 * MaxLead

// Add records a call that starts while call number current is running, or has run.
func (h *History[K]) Add(s *Signature[K], current uint64) Position {
	var last Position
	n := len(*h)
	if n > 0 {
		last = (*h)[n-1].Position
	}
	if n == cap(*h) {
		h.makeRoom(current)
	}
	*h = (*h)[:len(*h)+1]
	// Field by field, since a wide copy of what was just stored stalls the processor.
	r := &(*h)[len(*h)-1]
	r.Kind, r.Root, r.Type, r.Count, r.Extra = s.Kind, s.Root, s.Type, s.Count, s.Extra
	next := Position{last.Number + 1, s.Chain(last.Hash)}
	r.Position = next
	return next
}

func (h *History[K]) makeRoom(current uint64) {
	if n := len(*h); n > 0 {
		if old := int(current+1-(*h)[0].Number) - remembered; 2*old >= n {
			*h = (*h)[:copy(*h, (*h)[old:])]
		}
	}
	*h = slices.Grow(*h, 1)
}

// Find returns the call with this number, if h has it.
func (h History[K]) Find(number uint64) (Record[K], bool) {
	if len(h) == 0 || number < h[0].Number || number-h[0].Number >= uint64(len(h)) {
		return Record[K]{}, false
	}
	return h[number-h[0].Number], true
}

// UpTo returns the records that can bear on call number.
func (h History[K]) UpTo(number uint64) History[K] {
	if len(h) == 0 || number < h[0].Number {
		return nil
	}
	end := min(uint64(len(h)-1), number-h[0].Number) + 1
	return h[end-min(end, remembered) : end]
}

// Differences describes the first call on which two ranks disagree, or returns "".
// With final set neither will make another, so a missing call counts too.
func Differences[K Kind](rank int, mine History[K], peer int, theirs History[K], theirName func(elem.Type) string, final bool) string {
	for _, a := range mine {
		b, found := theirs.Find(a.Number)
		switch {
		case !found && final && (len(theirs) == 0 || a.Number > theirs[len(theirs)-1].Number):
			return fmt.Sprintf("as collective %d, rank %d called %v, but rank %d called Finalize", a.Number, rank, a.Signature, peer)
		case !found || a.Hash == b.Hash:
		case a.Signature == b.Signature:
			return fmt.Sprintf("ranks %d and %d disagreed on a collective before number %d, %v", rank, peer, a.Number, a.Signature)
		default:
			return fmt.Sprintf("as collective %d, rank %d called %v, but rank %d called %s", a.Number, rank, a.Signature, peer, b.contrast(a.Signature, theirName))
		}
	}
	return ""
}
