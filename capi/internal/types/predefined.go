package types

import (
	"sync"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/extended"
	"github.com/gorun-mpi/gorun/internal/typemap"
)

// f90Types holds the types that stand for Fortran's kinds, so that the same arguments give the same handle.
var f90Types = struct {
	sync.Mutex
	byArguments map[[3]int]*object.Datatype
}{byArguments: map[[3]int]*object.Datatype{}}

func f90Type(basic typemap.Basic, combiner int, arguments ...int) *object.Datatype {
	key := [3]int{combiner}
	copy(key[1:], arguments)
	f90Types.Lock()
	defer f90Types.Unlock()
	t := f90Types.byArguments[key]
	if t == nil {
		t = object.NewDatatype(typemap.Of(basic), &object.Contents{Combiner: combiner, Integers: arguments})
		t.Commit()
		f90Types.byArguments[key] = t
	}
	return t
}

// F90Integer implements MPI_Type_create_f90_integer.
func F90Integer(digits int) (*object.Datatype, error) {
	for _, kind := range [...]struct {
		digits int
		basic  typemap.Basic
	}{{2, typemap.Int8}, {4, typemap.Int16}, {9, typemap.Int32}, {18, typemap.Int64}, {38, typemap.Int128}} {
		if digits <= kind.digits {
			return f90Type(kind.basic, abi.CombinerF90Integer, digits), nil
		}
	}
	return nil, object.Errorf(abi.ErrArg, "no integer has %d digits", digits)
}

// F90Real implements MPI_Type_create_f90_real.
func F90Real(precision, exponents int) (*object.Datatype, error) {
	return f90Float(abi.CombinerF90Real, precision, exponents)
}

// F90Complex implements MPI_Type_create_f90_complex.
func F90Complex(precision, exponents int) (*object.Datatype, error) {
	return f90Float(abi.CombinerF90Complex, precision, exponents)
}

// f90Float chooses as selected_real_kind does. Both arguments are decimal, and one may be MPI_UNDEFINED, which is negative.
func f90Float(combiner, precision, exponents int) (*object.Datatype, error) {
	if precision == abi.Undefined && exponents == abi.Undefined {
		return nil, object.Errorf(abi.ErrArg, "both the precision and the range are MPI_UNDEFINED")
	}
	for _, kind := range [...]struct {
		precision, exponents int
		real, complex        typemap.Basic
	}{
		{6, 37, typemap.Float32, typemap.Complex64},
		{15, 307, typemap.Float64, typemap.Complex128},
		{int(extended.LongDouble-1) * 3 / 10, 4931, typemap.LongDouble, typemap.LongDoubleComplex},
		{33, 4931, typemap.Float128, typemap.Complex256},
	} {
		if precision <= kind.precision && exponents <= kind.exponents {
			basic := kind.real
			if combiner == abi.CombinerF90Complex {
				basic = kind.complex
			}
			return f90Type(basic, combiner, precision, exponents), nil
		}
	}
	return nil, object.Errorf(abi.ErrArg, "no floating-point type has a precision of %d and a range of %d", precision, exponents)
}

// MatchSize implements MPI_Type_match_size.
func MatchSize(class, size int) (*object.Datatype, error) {
	var handles []abi.Handle
	switch class {
	case abi.TypeclassInteger:
		handles = []abi.Handle{abi.TypeInteger1, abi.TypeInteger2, abi.TypeInteger4, abi.TypeInteger8, abi.TypeInteger16}
	case abi.TypeclassReal:
		handles = []abi.Handle{abi.TypeReal2, abi.TypeReal4, abi.TypeReal8, abi.TypeReal16}
	case abi.TypeclassComplex:
		handles = []abi.Handle{abi.TypeComplex4, abi.TypeComplex8, abi.TypeComplex16, abi.TypeComplex32}
	case abi.TypeclassLogical:
		handles = []abi.Handle{abi.TypeLogical1, abi.TypeLogical2, abi.TypeLogical4, abi.TypeLogical8, abi.TypeLogical16}
	default:
		return nil, object.Errorf(abi.ErrArg, "%d is no class of types", abi.TypeclassValues.Out(class))
	}
	for _, h := range handles {
		if t := object.Datatypes.Lookup(h); t.Size == size {
			return t, nil
		}
	}
	return nil, object.Errorf(abi.ErrArg, "no type of %s has %d bytes", abi.TypeclassValues.Name(class), size)
}

var namedPairs = map[[2]abi.Handle]abi.Handle{
	{abi.TypeShort, abi.TypeInt}:                       abi.TypeShortInt,
	{abi.TypeInt, abi.TypeInt}:                         abi.Type2int,
	{abi.TypeLong, abi.TypeInt}:                        abi.TypeLongInt,
	{abi.TypeFloat, abi.TypeInt}:                       abi.TypeFloatInt,
	{abi.TypeDouble, abi.TypeInt}:                      abi.TypeDoubleInt,
	{abi.TypeLongDouble, abi.TypeInt}:                  abi.TypeLongDoubleInt,
	{abi.TypeInteger, abi.TypeInteger}:                 abi.Type2integer,
	{abi.TypeReal, abi.TypeReal}:                       abi.Type2real,
	{abi.TypeDoublePrecision, abi.TypeDoublePrecision}: abi.Type2doublePrecision,
}

// GetValueIndex implements MPI_Type_get_value_index. It finds only the named pairs, as the standard
// allows and MPICH does: mpi4py cannot decode any other.
func GetValueIndex(value, index *object.Datatype) *object.Datatype {
	return object.Datatypes.Lookup(namedPairs[[2]abi.Handle{value.Handle, index.Handle}])
}
