// Package history records the collectives that a rank has called, and finds where two ranks' records differ.
// It has no lock, I/O or clock, and does not know which collectives there are.
package history

import (
	"cmp"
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
	Hash   uint64 // of this call and all before it, or 0 if only its kind is remembered
}

// A History is a rank's latest calls, oldest first. It has gaps only where [History.Thin] has made them.
type History[K Kind] []Record[K]

// MaxLead is how many calls in a row a rank may finish before the others have begun them.
const MaxLead = 64

// remembered is how many records of finished calls a history keeps. No rank is further ahead of another, but for calls that are thinned.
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
	if old := h.count(current) - remembered; 2*old >= len(*h) {
		*h = (*h)[:copy(*h, (*h)[old:])]
	}
	*h = slices.Grow(*h, 1)
}

// count returns how many records there are up to call number.
func (h History[K]) count(number uint64) int {
	n, _ := slices.BinarySearchFunc(h, number+1, func(r Record[K], number uint64) int { return cmp.Compare(r.Number, number) })
	return n
}

// Thin drops the calls of a kind before call number. It is for the one kind in which a rank may run ahead without bound,
// and which would otherwise push out the records that a rank far behind will ask for.
func (h *History[K]) Thin(kind K, number uint64) {
	if len(*h) > 1 { // the first stays, to show where the gaps begin
		*h = (*h)[:1+len(slices.DeleteFunc((*h)[1:], func(r Record[K]) bool { return r.Kind == kind && r.Number < number }))]
	}
}

// Find returns the call with this number, if h has it.
func (h History[K]) Find(number uint64) (Record[K], bool) {
	if n := h.count(number); n > 0 && h[n-1].Number == number {
		return h[n-1], true
	}
	return Record[K]{}, false
}

// UpTo returns the records that can bear on call number.
func (h History[K]) UpTo(number uint64) History[K] {
	end := h.count(number)
	if end == 0 {
		return nil
	}
	return h[max(0, end-remembered):end]
}

// Recall is UpTo for another rank. If call number has been dropped as one of the thinned kind, a last record says so.
func (h History[K]) Recall(number uint64, thinned K) History[K] {
	known := h.UpTo(number)
	if n := len(known); n > 0 && known[n-1].Number < number && number < h[len(h)-1].Number {
		return append(slices.Clip(known), Record[K]{Position{Number: number}, Signature[K]{Kind: thinned, Root: None}})
	}
	return known
}

// Differences describes the first call on which two ranks disagree, or returns "".
// With final set neither will make another, so a missing call counts too.
func Differences[K Kind](rank int, mine History[K], peer int, theirs History[K], theirName func(elem.Type) string, final bool) string {
	for _, a := range mine {
		b, found := theirs.Find(a.Number)
		switch {
		case !found && final && (len(theirs) == 0 || a.Number > theirs[len(theirs)-1].Number):
			return fmt.Sprintf("as collective %d, rank %d called %v, but rank %d called Finalize", a.Number, rank, a.Signature, peer)
		case !found || a.Hash == b.Hash || b.Hash == 0 && a.Kind == b.Kind:
		case a.Signature == b.Signature:
			return fmt.Sprintf("ranks %d and %d disagreed on a collective before number %d, %v", rank, peer, a.Number, a.Signature)
		default:
			return fmt.Sprintf("as collective %d, rank %d called %v, but rank %d called %s", a.Number, rank, a.Signature, peer, b.contrast(a.Signature, theirName))
		}
	}
	return ""
}
