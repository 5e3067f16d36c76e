package history

import (
	"encoding/binary"

	"github.com/gorun-mpi/gorun/internal/elem"
)

// A Query asks another rank for a team's history, up to a call.
//
//	| context 8 | number 8 |
type Query struct{ Context, Number uint64 }

// Encode returns q as it is sent.
func (q Query) Encode() []byte { return appendWords(nil, q.Context, q.Number) }

// DecodeQuery undoes [Query.Encode].
func DecodeQuery(b []byte) (Query, bool) {
	if len(b) != 16 {
		return Query{}, false
	}
	return Query{word(b, 0), word(b, 1)}, true
}

// A Reply is what a rank says that it has called. One whose team is gone or broken sends no bytes instead.
//
//	reply:  | final 8 | record ...
//	record: | number 8 | hash 8 | kind 8 | root 8 | type 8 | count 8 | extra 8 |
type Reply[K Kind] struct {
	History[K]
	Final bool // it will start no more calls
}

const recordSize = 7 * 8

// Encode returns r as it is sent.
func (r Reply[K]) Encode() []byte {
	b := make([]byte, 8)
	if r.Final {
		b[0] = 1
	}
	for _, c := range r.History {
		b = appendWords(b, c.Number, c.Hash, uint64(c.Kind), uint64(c.Root), uint64(c.Type), uint64(c.Count), c.Extra)
	}
	return b
}

// DecodeReply undoes [Reply.Encode], or returns nil.
func DecodeReply[K Kind](b []byte) *Reply[K] {
	if len(b) < 8 {
		return nil
	}
	r := &Reply[K]{Final: b[0] != 0}
	for b = b[8:]; len(b) >= recordSize; b = b[recordSize:] {
		signature := Signature[K]{K(word(b, 2)), int(word(b, 3)), elem.Type(word(b, 4)), int(word(b, 5)), word(b, 6)}
		r.History = append(r.History, Record[K]{Position{word(b, 0), word(b, 1)}, signature})
	}
	return r
}

func appendWords(b []byte, words ...uint64) []byte {
	b, _ = binary.Append(b, binary.LittleEndian, words) // cannot fail on numbers
	return b
}

func word(b []byte, index int) uint64 { return binary.LittleEndian.Uint64(b[8*index:]) }
