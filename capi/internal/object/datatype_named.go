package object

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/internal/typemap"
)

// The named datatypes. Fortran's have the sizes that gfortran gives them.
func init() {
	define := func(m *typemap.Type, handles ...abi.Handle) {
		for _, h := range handles {
			t := describe(m)
			t.Handle = h
			t.Commit()
			Datatypes.Define(h, t)
		}
	}
	for basic, handles := range [...][]abi.Handle{
		typemap.Byte:              {abi.TypeByte, abi.TypePacked},
		typemap.Char:              {abi.TypeChar, abi.TypeCharacter},
		typemap.WideChar:          {abi.TypeWchar},
		typemap.Int8:              {abi.TypeSignedChar, abi.TypeInt8T, abi.TypeInteger1},
		typemap.Int16:             {abi.TypeShort, abi.TypeInt16T, abi.TypeInteger2},
		typemap.Int32:             {abi.TypeInt, abi.TypeInt32T, abi.TypeInteger, abi.TypeInteger4},
		typemap.Int64:             {abi.TypeLongLong, abi.TypeInt64T, abi.TypeInteger8, abi.TypeAint, abi.TypeOffset, abi.TypeCount},
		typemap.Int128:            {abi.TypeInteger16},
		typemap.Long:              {abi.TypeLong},
		typemap.Uint8:             {abi.TypeUnsignedChar, abi.TypeUint8T},
		typemap.Uint16:            {abi.TypeUnsignedShort, abi.TypeUint16T},
		typemap.Uint32:            {abi.TypeUnsigned, abi.TypeUint32T},
		typemap.Uint64:            {abi.TypeUnsignedLongLong, abi.TypeUint64T},
		typemap.UnsignedLong:      {abi.TypeUnsignedLong},
		typemap.Bool:              {abi.TypeCBool, abi.TypeCxxBool, abi.TypeLogical1},
		typemap.Logical16:         {abi.TypeLogical2},
		typemap.Logical32:         {abi.TypeLogical, abi.TypeLogical4},
		typemap.Logical64:         {abi.TypeLogical8},
		typemap.Logical128:        {abi.TypeLogical16},
		typemap.Float16:           {abi.TypeReal2, abi.TypeCFloat16},
		typemap.BFloat16:          {abi.TypeBfloat16},
		typemap.Float32:           {abi.TypeFloat, abi.TypeReal, abi.TypeReal4},
		typemap.Float64:           {abi.TypeDouble, abi.TypeDoublePrecision, abi.TypeReal8},
		typemap.Float128:          {abi.TypeReal16},
		typemap.LongDouble:        {abi.TypeLongDouble},
		typemap.Complex32:         {abi.TypeComplex4},
		typemap.Complex64:         {abi.TypeCFloatComplex, abi.TypeCxxFloatComplex, abi.TypeComplex, abi.TypeComplex8},
		typemap.Complex128:        {abi.TypeCDoubleComplex, abi.TypeCxxDoubleComplex, abi.TypeDoubleComplex, abi.TypeComplex16},
		typemap.Complex256:        {abi.TypeComplex32},
		typemap.LongDoubleComplex: {abi.TypeCLongDoubleComplex, abi.TypeCxxLongDoubleComplex},
	} {
		define(typemap.Of(typemap.Basic(basic)), handles...)
	}
	define(typemap.Pair(typemap.Int16, typemap.Int32), abi.TypeShortInt)
	define(typemap.Pair(typemap.Int32, typemap.Int32), abi.Type2int, abi.Type2integer)
	define(typemap.Pair(typemap.Long, typemap.Int32), abi.TypeLongInt)
	define(typemap.Pair(typemap.Float32, typemap.Int32), abi.TypeFloatInt)
	define(typemap.Pair(typemap.Float64, typemap.Int32), abi.TypeDoubleInt)
	define(typemap.Pair(typemap.LongDouble, typemap.Int32), abi.TypeLongDoubleInt)
	define(typemap.Pair(typemap.Float32, typemap.Float32), abi.Type2real)
	define(typemap.Pair(typemap.Float64, typemap.Float64), abi.Type2doublePrecision)
	define(typemap.LowerMarker, abi.TypeLB)
	define(typemap.UpperMarker, abi.TypeUB)
}
