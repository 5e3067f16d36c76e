package typemap

import (
	"encoding/binary"
	"errors"
	"math"
)

// A type is encoded as the calls that make it, each after those of the types that it uses, which it names by
// their places in that list. So a type that is used many times is there once. Every field is a signed varint.
//
//	| element | value | index |
//	| lower marker |
//	| upper marker |
//	| vector  | count | length | stride | type |
//	| struct  | blocks | displacement, less the last | count | type | ...
//	| resized | lower bound | extent | type |

// ErrMalformed says that some bytes are not an encoded type.
var ErrMalformed = errors.New("malformed datatype")

// Encoded returns the bytes from which [Decode] makes t again. They are worked out once, and must not be changed.
func (t *Type) Encoded() []byte {
	if known := t.encoded.Load(); known != nil {
		return *known
	}
	e := encoder{places: map[*Type]int{}}
	e.add(t)
	t.encoded.Store(&e.bytes)
	return e.bytes
}

type encoder struct {
	bytes  []byte
	places map[*Type]int
}

func (e *encoder) put(fields ...int) {
	for _, field := range fields {
		e.bytes = binary.AppendVarint(e.bytes, int64(field))
	}
}

func (e *encoder) add(t *Type) {
	if _, found := e.places[t]; found {
		return
	}
	r := &t.recipe
	for _, b := range r.blocks {
		e.add(b.Type)
	}
	e.places[t] = len(e.places)
	switch e.put(int(r.constructor)); r.constructor {
	case ofElement:
		e.put(int(t.element.Value), int(t.element.Index))
	case ofVector:
		e.put(r.count, r.blocks[0].Count, r.stride, e.places[r.blocks[0].Type])
	case ofStruct:
		e.put(len(r.blocks))
		last := 0
		for _, b := range r.blocks {
			e.put(b.Displacement-last, b.Count, e.places[b.Type])
			last = b.Displacement
		}
	case ofResized:
		e.put(t.lower, t.extent, e.places[r.blocks[0].Type])
	case ofLowerMarker, ofUpperMarker:
	}
}

// Decode undoes [Type.Encoded]. It takes time and space in proportion to the bytes, and does not keep them.
func Decode(encoded []byte) (*Type, error) {
	d := decoder{rest: encoded}
	for {
		t, err := d.next()
		if err != nil || d.malformed {
			return nil, ErrMalformed
		}
		if len(d.rest) == 0 {
			return t, nil
		}
		d.types = append(d.types, t)
	}
}

// A decoder gives harmless values once its bytes are malformed.
type decoder struct {
	rest      []byte
	types     []*Type
	malformed bool
}

func (d *decoder) field() int {
	value, n := binary.Varint(d.rest)
	if n <= 0 {
		d.malformed = true
		return 0
	}
	d.rest = d.rest[n:]
	return int(value)
}

func (d *decoder) count() int { return d.upTo(math.MaxInt) }

func (d *decoder) upTo(limit int) int {
	value := d.field()
	if value < 0 || value > limit {
		d.malformed = true
		return 0
	}
	return value
}

func (d *decoder) earlier() *Type {
	if place := d.upTo(len(d.types) - 1); !d.malformed {
		return d.types[place]
	}
	return Of(Byte)
}

func (d *decoder) next() (*Type, error) {
	switch constructor(d.upTo(int(ofResized))) {
	case ofLowerMarker:
		return LowerMarker, nil
	case ofUpperMarker:
		return UpperMarker, nil
	case ofVector:
		return Vector(d.count(), d.count(), d.field(), d.earlier())
	case ofStruct:
		blocks, last := make([]Block, d.upTo(len(d.rest)/3)), 0
		for i := range blocks {
			last += d.field()
			blocks[i] = Block{last, d.count(), d.earlier()}
		}
		return Struct(blocks)
	case ofResized:
		lowerBound, extent := d.field(), d.field()
		return Resized(d.earlier(), lowerBound, extent)
	default:
		switch value, index := Basic(d.upTo(int(basicCount-1))), Basic(d.upTo(int(basicCount-1))); {
		case value == None:
			return nil, ErrMalformed
		case index == None:
			return Of(value), nil
		default:
			return Pair(value, index), nil
		}
	}
}
