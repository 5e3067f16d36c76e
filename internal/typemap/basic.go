package typemap

import (
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/half"
)

// A Basic is one of MPI's basic datatypes. Those that differ only in name, as MPI_INT and MPI_INT32_T do, are the same.
type Basic uint8

// The basic types, on a machine with 64-bit longs. The numbers are part of the encoding.
const (
	None Basic = iota
	Byte
	Char
	WideChar
	Int8
	Int16
	Int32
	Int64
	Int128
	Long // differs from Int64 in external32
	Uint8
	Uint16
	Uint32
	Uint64
	UnsignedLong
	Bool
	Logical16
	Logical32
	Logical64
	Logical128
	Float16
	BFloat16
	Float32
	Float64
	Float128
	LongDouble
	Complex32
	Complex64
	Complex128
	Complex256
	LongDoubleComplex
	basicCount
)

// basics describes each basic type. A complex number is aligned as its two parts are.
var basics = [basicCount]struct {
	name                      string
	size, alignment, external int
	twin                      elem.Type
}{
	None:              {name: "no type"},
	Byte:              {"byte", 1, 1, 1, elem.Byte},
	Char:              {"char", 1, 1, 1, elem.Byte},
	WideChar:          {"wchar_t", 4, 4, 2, elem.Of[rune]()},
	Int8:              {"int8", 1, 1, 1, elem.Of[int8]()},
	Int16:             {"int16", 2, 2, 2, elem.Of[int16]()},
	Int32:             {"int32", 4, 4, 4, elem.Of[int32]()},
	Int64:             {"int64", 8, 8, 8, elem.Of[int64]()},
	Int128:            {"int128", 16, 16, 16, elem.Invalid},
	Long:              {"long", 8, 8, 4, elem.Of[int64]()},
	Uint8:             {"uint8", 1, 1, 1, elem.Byte},
	Uint16:            {"uint16", 2, 2, 2, elem.Of[uint16]()},
	Uint32:            {"uint32", 4, 4, 4, elem.Of[uint32]()},
	Uint64:            {"uint64", 8, 8, 8, elem.Of[uint64]()},
	UnsignedLong:      {"unsigned long", 8, 8, 4, elem.Of[uint64]()},
	Bool:              {"bool", 1, 1, 1, elem.Of[bool]()},
	Logical16:         {"logical*2", 2, 2, 2, elem.Invalid},
	Logical32:         {"logical*4", 4, 4, 4, elem.Invalid},
	Logical64:         {"logical*8", 8, 8, 8, elem.Invalid},
	Logical128:        {"logical*16", 16, 16, 16, elem.Invalid},
	Float16:           {"float16", 2, 2, 2, elem.Of[half.Float16]()},
	BFloat16:          {"bfloat16", 2, 2, 2, elem.Of[half.BFloat16]()},
	Float32:           {"float", 4, 4, 4, elem.Of[float32]()},
	Float64:           {"double", 8, 8, 8, elem.Of[float64]()},
	Float128:          {"real*16", 16, 16, 16, elem.Invalid},
	LongDouble:        {"long double", 16, 16, 16, elem.Invalid},
	Complex32:         {"complex*4", 4, 2, 4, elem.Invalid},
	Complex64:         {"float complex", 8, 4, 8, elem.Of[complex64]()},
	Complex128:        {"double complex", 16, 8, 16, elem.Of[complex128]()},
	Complex256:        {"complex*32", 32, 16, 32, elem.Invalid},
	LongDoubleComplex: {"long double complex", 32, 16, 32, elem.Invalid},
}

func (b Basic) String() string { return basics[b].name }

// Size returns the number of b's bytes.
func (b Basic) Size() int { return basics[b].size }

// Twin returns the Go type that b matches, or [elem.Invalid].
func (b Basic) Twin() elem.Type { return basics[b].twin }

// An Element is what a predefined operation combines: a basic type, or a pair for MINLOC and MAXLOC.
// Packed, a pair's index follows its value with no gap.
type Element struct {
	Value Basic
	Index Basic // None, unless this is a pair
}

// Size returns the number of e's packed bytes.
func (e Element) Size() int { return e.Value.Size() + e.Index.Size() }

func (e Element) String() string {
	if e.Index == None {
		return e.Value.String()
	}
	return "pair of " + e.Value.String() + " and " + e.Index.String()
}
