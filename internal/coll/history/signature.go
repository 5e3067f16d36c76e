package history

import (
	"fmt"
	"math/bits"
	"reflect"

	"github.com/gorun-mpi/gorun/internal/elem"
)

// A Kind says which collective was called.
type Kind interface {
	~uint8
	String() string
}

// None stands for a root or a count that a kind does not have.
const None = -1

// Untyped is the Type of a call whose Count is of bytes, whatever they hold. No elements have it.
const Untyped = elem.Type(reflect.String)

// A Signature is what all ranks must agree on in a call.
type Signature[K Kind] struct {
	Kind  K
	Root  int
	Type  elem.Type
	Count int // elements: of one block, where there are blocks
	// Extra is a [Hash] of any further arguments.
	Extra uint64
}

func (s Signature[K]) String() string { return s.describe(elem.Type.String) }

func (s Signature[K]) describe(name func(elem.Type) string) string {
	text := s.Kind.String()
	switch {
	case !s.Type.Valid() || s.Type == elem.Value || s.Type == Untyped && s.Count == None:
	case s.Type == Untyped:
		text += fmt.Sprintf(" of %d bytes", s.Count)
	case s.Count == None:
		text += " of " + name(s.Type)
	default:
		text += fmt.Sprintf(" of %d %s", s.Count, name(s.Type))
	}
	if s.Root != None {
		text += fmt.Sprintf(" with root %d", s.Root)
	}
	return text
}

// contrast describes s, given how to name its type, so that it reads differently from other.
func (s Signature[K]) contrast(other Signature[K], name func(elem.Type) string) string {
	switch text := s.describe(name); {
	case text != other.String():
		return text
	case s.Type != other.Type:
		return text + ", whose type has other fields there"
	case s.Type == Untyped:
		return text + " with another operation, datatype or layout"
	default:
		return text + " with other counts or dimensions"
	}
}

// Chain returns the hash of the calls so far, given that of those before this one. It is never 0.
func (s *Signature[K]) Chain(before uint64) uint64 {
	return Hash(Hash(before^s.Extra, uint64(s.Count))+uint64(s.Kind)<<32+uint64(s.Root), uint64(s.Type)) | 1
}

// Hash mixes two words into one.
func Hash(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xc2b2ae3d27d4eb4f)
	return high ^ low
}
