package coll

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/internal/elem"
)

// A record is one call in a rank's history. On the wire it is seven little-endian words:
//
//	| number | hash | kind | root | type | count | extra |
type record struct {
	turn
	Signature
}

// A turn is a call's place in a history.
type turn struct {
	number uint64 // from 1
	hash   uint64 // of this call and all before it
}

const recordSize = 7 * 8

func appendRecords(b []byte, records []record) []byte {
	for _, r := range records {
		for _, word := range [...]uint64{r.number, r.hash, uint64(r.Kind), uint64(r.Root), uint64(r.Type), uint64(r.Count), r.Extra} {
			b = binary.LittleEndian.AppendUint64(b, word)
		}
	}
	return b
}

func decodeRecords(b []byte) []record {
	records := make([]record, len(b)/recordSize)
	for i := range records {
		word := func(k int) uint64 { return binary.LittleEndian.Uint64(b[i*recordSize+8*k:]) }
		records[i] = record{turn{word(0), word(1)}, Signature{Kind(word(2)), int(word(3)), elem.Type(word(4)), int(word(5)), word(6)}}
	}
	return records
}

// A history is a rank's latest calls, oldest first.
type history []record

// remembered is how many finished calls a history keeps. No rank is further ahead of another.
const remembered = 2 * maxUnsynchronized

// add records a call that starts while call number current is running, or has run.
func (h *history) add(s *Signature, current uint64) turn {
	var last turn
	n := len(*h)
	if n > 0 {
		last = (*h)[n-1].turn
	}
	if n == cap(*h) {
		h.makeRoom(current)
	}
	*h = (*h)[:len(*h)+1]
	// Field by field, since a wide copy of what was just stored stalls the processor.
	r := &(*h)[len(*h)-1]
	r.Kind, r.Root, r.Type, r.Count, r.Extra = s.Kind, s.Root, s.Type, s.Count, s.Extra
	next := turn{last.number + 1, s.Chain(last.hash)}
	r.turn = next
	return next
}

func (h *history) makeRoom(current uint64) {
	if n := len(*h); n > 0 {
		if old := int(current+1-(*h)[0].number) - remembered; 2*old >= n {
			*h = (*h)[:copy(*h, (*h)[old:])]
		}
	}
	*h = slices.Grow(*h, 1)
}

func (h history) find(number uint64) (record, bool) {
	if len(h) == 0 || number < h[0].number || number-h[0].number >= uint64(len(h)) {
		return record{}, false
	}
	return h[number-h[0].number], true
}

// upTo returns the records that can bear on call number.
func (h history) upTo(number uint64) history {
	if len(h) == 0 || number < h[0].number {
		return nil
	}
	end := min(uint64(len(h)-1), number-h[0].number) + 1
	return h[end-min(end, remembered) : end]
}

// differences describes the first call on which two ranks disagree, or returns "".
// With final set neither will make another, so a missing call counts too.
func differences(rank int, mine history, peer int, theirs history, theirName func(elem.Type) string, final bool) string {
	for _, a := range mine {
		b, found := theirs.find(a.number)
		switch {
		case !found && final && (len(theirs) == 0 || a.number > theirs[len(theirs)-1].number):
			return fmt.Sprintf("as collective %d, rank %d called %v, but rank %d called Finalize", a.number, rank, a.Signature, peer)
		case !found || a.hash == b.hash:
		case a.Signature == b.Signature:
			return fmt.Sprintf("ranks %d and %d disagreed on a collective before number %d, %v", rank, peer, a.number, a.Signature)
		default:
			return fmt.Sprintf("as collective %d, rank %d called %v, but rank %d called %s", a.number, rank, a.Signature, peer, b.contrast(a.Signature, theirName))
		}
	}
	return ""
}

// contrast describes s, given how to name its type, so that it reads differently from other.
func (s Signature) contrast(other Signature, name func(elem.Type) string) string {
	switch text := s.describe(name); {
	case text != other.String():
		return text
	case s.Type != other.Type:
		return text + ", whose type has other fields there"
	default:
		return text + " with other counts or dimensions"
	}
}
