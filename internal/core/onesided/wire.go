package onesided

import (
	"encoding/binary"

	"github.com/gorun-mpi/gorun/internal/operator"
	"github.com/gorun-mpi/gorun/internal/typemap"
)

// A batch is an active message: a byte that is 1 if it wants an answer, and then records. Numbers are little-endian.
//
//	| verb 1 | slot 1 | op 1 | value 1 | index 1 | size 3 | address 8 | count 8 | skip 8 | expected | operand |
//
// Each origin has a few slots at the owner, in which it keeps the shapes that it has used last. A record with slot 0 has no shape, and no
// count or skip. A record that defines a slot has the encoded datatype as its operand, and the length of that as its address.
//
// An answer is a tagged message: an outcome of one byte, and then the results of the batch, or the words of the first failure since the last answer.
const (
	batchID = 0

	headerSize, shapeSize = 16, 16
	slots                 = 16
	// batchSize keeps a batch and its answer eager.
	batchSize = 60 << 10
	// longestComplaint bounds the words of a failure.
	longestComplaint = 256
)

type outcome byte

const (
	done outcome = iota
	outOfRange
	rankFailed
	refused
)

// shapes are one origin's slots.
type shapes [slots]*typemap.Type

// appendHeader appends all of a record but its operand.
func (a *action) appendHeader(b []byte, slot int) []byte {
	le := binary.LittleEndian
	b = le.AppendUint64(b, uint64(a.verb)|uint64(slot)<<8|uint64(a.op)<<16|uint64(a.element.Value)<<24|uint64(a.element.Index)<<32|uint64(a.size)<<40)
	b = le.AppendUint64(b, uint64(a.address))
	if a.shape != nil {
		b = le.AppendUint64(le.AppendUint64(b, uint64(a.count)), uint64(a.skip))
	}
	return append(b, a.expected...)
}

func appendDefinition(b []byte, slot int, shape *typemap.Type) []byte {
	encoded := shape.Encoded()
	a := action{verb: define, address: len(encoded)}
	return append(a.appendHeader(b, slot), encoded...)
}

// decode takes the first record, and carries it out if it is a definition. Any other can be performed if its span is in range.
func (s *shapes) decode(a *action, b []byte) (operand, rest []byte, ok bool) {
	if len(b) < headerSize || Verb(b[0]) > define || b[1] >= slots {
		return nil, nil, false
	}
	le, slot := binary.LittleEndian, b[1]
	*a = action{
		verb: Verb(b[0]), op: operator.Kind(b[2]), element: typemap.Element{Value: typemap.Basic(b[3]), Index: typemap.Basic(b[4])},
		size: int(le.Uint64(b) >> 40), address: int(le.Uint64(b[8:])),
	}
	if b = b[headerSize:]; a.verb == define {
		if uint(a.address) > uint(len(b)) {
			return nil, nil, false
		}
		var err error
		s[slot], err = typemap.Decode(b[:a.address])
		return nil, b[a.address:], err == nil
	}
	if slot != 0 {
		if a.shape = s[slot]; a.shape == nil || len(b) < shapeSize {
			return nil, nil, false
		}
		a.count, a.skip, b = int(le.Uint64(b)), int(le.Uint64(b[8:])), b[shapeSize:]
	}
	if a.verb == CompareAndSwap && len(b) >= a.size {
		a.expected, b = b[:a.size], b[a.size:]
	}
	if !a.isValid() || a.hasOperand() && len(b) < a.size {
		return nil, nil, false
	}
	if a.hasOperand() {
		operand, b = b[:a.size], b[a.size:]
	}
	return operand, b, true
}

func (a *action) isValid() bool {
	if a.size == 0 || a.size > batchSize || max(a.element.Value, a.element.Index) > typemap.LongDoubleComplex {
		return false
	}
	if a.shape != nil {
		if a.count < 0 || a.skip < 0 {
			return false
		}
		if _, _, fits := a.shape.Span(a.count); !fits || a.size > a.count*a.shape.Size()-a.skip {
			return false
		}
	}
	if a.verb < Accumulate {
		return true
	}
	combine, defined := a.op.For(a.element)
	return defined && a.size%combine.Unit == 0
}
