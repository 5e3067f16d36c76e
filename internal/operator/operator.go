// Package operator holds MPI's reduction operations, predefined and the user's, as functions of packed operands.
package operator

import (
	"runtime"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/extended"
	"github.com/gorun-mpi/gorun/internal/half"
	"github.com/gorun-mpi/gorun/internal/kernel"
	"github.com/gorun-mpi/gorun/internal/typemap"
)

// A Func sets dst[i] = a[i] ∘ b[i], where each is Unit packed bytes. It is what a collective's call takes.
// dst may be a or b, but must not overlap them otherwise. They need not be aligned.
type Func struct {
	Op   elem.Op
	Unit int
}

// Apply combines as many units as dst holds.
func (f Func) Apply(dst, a, b []byte) {
	if len(dst) > 0 {
		f.Op.Apply(dst, a[:len(dst)], b[:len(dst)], len(dst)/f.Unit)
	}
}

// A Kind is a predefined operation.
type Kind uint8

// The kinds. A window's memory is operand a, so Replace gives b and NoOp gives a.
const (
	Sum Kind = iota
	Prod
	Min
	Max
	BitAnd
	BitOr
	BitXor
	And
	Or
	Xor
	MinLoc
	MaxLoc
	Replace
	NoOp
	kindCount
)

func (k Kind) String() string {
	return "MPI_" + [...]string{
		"SUM", "PROD", "MIN", "MAX", "BAND", "BOR", "BXOR", "LAND", "LOR", "LXOR", "MINLOC", "MAXLOC", "REPLACE", "NO_OP",
	}[k]
}

// For returns the operation on an element, if MPI defines it. A Kind that is none of the constants has none.
// It allocates only for pairs. Replace and NoOp work on bytes, and so take the zero Element too.
func (k Kind) For(e typemap.Element) (Func, bool) {
	var op elem.Op
	switch {
	case k == Replace:
		return Func{elem.OpOf(replace), 1}, true
	case k == NoOp:
		return Func{elem.OpOf(keep), 1}, true
	case k >= kindCount || int(e.Value) >= len(table) || int(e.Index) >= len(table):
	case e.Index == typemap.None:
		op = table[e.Value].ops[k]
	case k == MinLoc || k == MaxLoc:
		op = location(k, e)
	}
	return Func{op, e.Size()}, !op.IsNil()
}

// ForBasic is the fast path of For, and is inlined. Unless k is a reduction of a basic type, its Op is nil. k and e must be valid.
func (k Kind) ForBasic(e typemap.Element) Func {
	if e.Index != typemap.None {
		return Func{}
	}
	return Func{table[e.Value].ops[k], e.Value.Size()}
}

func replace(dst, _, b []byte) { copy(dst, b) }

func keep(dst, a, _ []byte) {
	if !elem.Same(dst, a) {
		copy(dst, a)
	}
}

// A row has the operations on a basic type, and its order if it has one.
type row struct {
	ops     [kindCount]elem.Op
	compare comparison
}

// table follows the standard's groups of types. Like other libraries, it also takes a char as an integer, and any
// integer as a truth value.
var table = [...]row{
	typemap.Byte:              withBitwise[uint8](row{}),
	typemap.Char:              char(),
	typemap.Int8:              integer[int8](),
	typemap.Int16:             integer[int16](),
	typemap.Int32:             integer[int32](),
	typemap.Int64:             integer[int64](),
	typemap.Int128:            integer128(),
	typemap.Long:              integer[int64](),
	typemap.Uint8:             integer[uint8](),
	typemap.Uint16:            integer[uint16](),
	typemap.Uint32:            integer[uint32](),
	typemap.Uint64:            integer[uint64](),
	typemap.UnsignedLong:      integer[uint64](),
	typemap.Bool:              withLogical(row{}, uint8(1)),
	typemap.Logical16:         withLogical(row{}, uint16(1)),
	typemap.Logical32:         withLogical(row{}, uint32(1)),
	typemap.Logical64:         withLogical(row{}, uint64(1)),
	typemap.Logical128:        withLogical(row{}, int128{low: 1}),
	typemap.Float16:           halfReal(half.FormatFloat16),
	typemap.BFloat16:          halfReal(half.FormatBFloat16),
	typemap.Float32:           ordered[float32](),
	typemap.Float64:           ordered[float64](),
	typemap.Float128:          extendedReal(extended.Binary128),
	typemap.LongDouble:        extendedReal(extended.LongDouble),
	typemap.Complex32:         halfComplex(),
	typemap.Complex64:         number[complex64](),
	typemap.Complex128:        number[complex128](),
	typemap.Complex256:        extendedComplex(extended.Binary128),
	typemap.LongDoubleComplex: extendedComplex(extended.LongDouble),
}

func number[T kernel.Number]() (r row) {
	r.ops[Sum], r.ops[Prod] = elem.OpOf(kernel.Sum[T]), elem.OpOf(kernel.Prod[T])
	return r
}

func ordered[T kernel.Real]() row {
	r := number[T]()
	r.ops[Min], r.ops[Max], r.compare = elem.OpOf(kernel.Min[T]), elem.OpOf(kernel.Max[T]), compare[T]
	return r
}

func integer[T kernel.Integer]() row { return withLogical(withBitwise[T](ordered[T]()), T(1)) }

// char has a sign, except on Linux for ARM.
func char() row {
	if runtime.GOARCH == "arm64" && runtime.GOOS == "linux" {
		return integer[uint8]()
	}
	return integer[int8]()
}

func withBitwise[T kernel.Integer](r row) row {
	r.ops[BitAnd], r.ops[BitOr], r.ops[BitXor] = elem.OpOf(kernel.And[T]), elem.OpOf(kernel.Or[T]), elem.OpOf(kernel.Xor[T])
	return r
}

// withLogical adds the operations that take all but zero as true, and give zero or one.
func withLogical[T comparable](r row, one T) row {
	// Each bit of a truth table is the result for so many true operands.
	for kind, truth := range map[Kind]uint{And: 0b100, Or: 0b110, Xor: 0b010} {
		r.ops[kind] = elem.OpOf(func(dst, a, b []T) {
			results := [2]T{1: one}
			for i := range dst {
				dst[i] = results[truth>>(bit(a[i] != results[0])+bit(b[i] != results[0]))&1]
			}
		})
	}
	return r
}

func bit(b bool) uint {
	if b {
		return 1
	}
	return 0
}

// each makes an operation from a function of two elements.
func each[T any](f func(a, b T) T) elem.Op {
	return elem.OpOf(func(dst, a, b []T) {
		for i := range dst {
			dst[i] = f(a[i], b[i])
		}
	})
}

// ofBytes makes an operation on units from one that takes all their bytes.
func ofBytes(unit int, f func(dst, a, b []byte)) elem.Op {
	return elem.OpOf(func(dst, a, b []byte) {
		n := len(dst) * unit
		f(elem.SliceOf[byte](dst, n), elem.SliceOf[byte](a, n), elem.SliceOf[byte](b, n))
	})
}
