package object

import (
	"sync/atomic"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/typemap"
)

// A Datatype is a type map with a handle. An operation that holds it may go on using it after it is freed.
type Datatype struct {
	Handle abi.Handle
	Map    *typemap.Type
	// Size is that of an item's packed bytes.
	Size int
	// Twin is the Go type that a message of these items is sent as, and Unit is its size.
	// It is byte, unless all the basic types are one that has a twin.
	Twin elem.Type
	Unit int
	// Contents is nil for a named type.
	Contents   *Contents
	Attributes Attributes
	Name       *string // nil until the program sets one

	committed bool
	// plainCounts is above each count of items that are one run from the buffer's address on. It is 0 until the type is committed.
	plainCounts uint
	// users counts the program, until it frees the type, and the calls that will pass its handle to the program's function.
	users atomic.Int32
	freed atomic.Bool
}

// Contents are the arguments that a datatype was made from, as MPI_Type_get_contents gives them.
type Contents struct {
	Combiner                         int
	Integers, Addresses, LargeCounts []int
	Types                            []*Datatype
}

// Datatypes holds the datatypes.
var Datatypes = newTable[Datatype](&abi.DatatypeKind, abi.ErrType)

// NewDatatype gives a type map a handle. It is not committed.
func NewDatatype(m *typemap.Type, contents *Contents) *Datatype {
	t := describe(m)
	t.Contents = contents
	t.users.Store(1)
	t.Handle = Datatypes.Add(t)
	return t
}

func describe(m *typemap.Type) *Datatype {
	t := &Datatype{Map: m, Size: m.Size(), Twin: elem.Byte, Unit: 1}
	if basic := m.Basic(); basic.Twin().Valid() {
		t.Twin, t.Unit = basic.Twin(), basic.Size()
	}
	return t
}

// Predefined reports whether the type is one that is never freed: a named one, or one that stands for a kind of Fortran's.
func (t *Datatype) Predefined() bool {
	if t.Contents == nil {
		return true
	}
	c := t.Contents.Combiner
	return c == abi.CombinerF90Integer || c == abi.CombinerF90Real || c == abi.CombinerF90Complex
}

// Commit lets the type describe buffers.
func (t *Datatype) Commit() {
	if t.committed { // other threads may be using it
		return
	}
	if lowerBound, _ := t.Map.TrueBounds(); t.Map.Dense() && lowerBound == 0 {
		t.plainCounts = longestBuffer / uint(t.Size)
	}
	t.committed = true
}

// Committed reports whether the type may describe buffers.
func (t *Datatype) Committed() bool { return t.committed }

// Free takes back the handle of a type that is not predefined, once no call needs it.
func (t *Datatype) Free() error {
	if t.freed.Swap(true) {
		return Datatypes.Invalid(t.Handle)
	}
	t.Release()
	return nil
}

// Retain keeps the handle valid after MPI_Type_free, for a function of the program's that will be given it.
func (t *Datatype) Retain() {
	if t.Contents != nil {
		t.users.Add(1)
	}
}

// Release undoes a Retain.
func (t *Datatype) Release() {
	if t.Contents != nil && t.users.Add(-1) == 0 {
		Datatypes.Remove(t.Handle)
	}
}

// String names the type in an error.
func (t *Datatype) String() string {
	if name := abi.DatatypeKind.NameOf(t.Handle); name != "" {
		return name
	}
	if element, one := t.Map.Element(); one {
		return "a datatype made of " + element.String()
	}
	return "a datatype that mixes basic types"
}
