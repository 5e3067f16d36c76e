package operator

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/extended"
	"github.com/gorun-mpi/gorun/internal/half"
	tm "github.com/gorun-mpi/gorun/internal/typemap"
)

var (
	integers = []tm.Basic{tm.Char, tm.Int8, tm.Int16, tm.Int32, tm.Int64, tm.Int128, tm.Long, tm.Uint8, tm.Uint16, tm.Uint32, tm.Uint64, tm.UnsignedLong}
	logicals = []tm.Basic{tm.Bool, tm.Logical16, tm.Logical32, tm.Logical64, tm.Logical128}
	reals    = []tm.Basic{tm.Float16, tm.BFloat16, tm.Float32, tm.Float64, tm.Float128, tm.LongDouble}
	parts    = map[tm.Basic]tm.Basic{
		tm.Complex32: tm.Float16, tm.Complex64: tm.Float32, tm.Complex128: tm.Float64, tm.Complex256: tm.Float128, tm.LongDoubleComplex: tm.LongDouble,
	}
)

// pack writes numbers as a basic type that is not complex.
func pack(b tm.Basic, numbers ...float64) (packed []byte) {
	for _, x := range numbers {
		word := make([]byte, 16)
		var wide extended.Number
		if !math.IsNaN(x) {
			wide = big.NewFloat(x)
		}
		switch b {
		case tm.Float16:
			half.FormatFloat16.Narrow(elem.Slice[uint16](word), []float32{float32(x)})
		case tm.BFloat16:
			half.FormatBFloat16.Narrow(elem.Slice[uint16](word), []float32{float32(x)})
		case tm.Float32:
			elem.Slice[float32](word)[0] = float32(x)
		case tm.Float64:
			elem.Slice[float64](word)[0] = x
		case tm.Float128:
			extended.Binary128.Store(word, wide)
		case tm.LongDouble:
			extended.LongDouble.Store(word, wide)
		default:
			copy(elem.Slice[int64](word), []int64{int64(x), int64(x) >> 63})
		}
		packed = append(packed, word[:b.Size()]...)
	}
	return packed
}

// check applies f into a third buffer and into each operand, at addresses that are aligned and that are not.
func check(t *testing.T, f Func, a, b, want []byte, about ...any) {
	t.Helper()
	for into := range 3 {
		for shift := range 2 {
			at := func(b []byte) []byte { return append(make([]byte, shift, len(b)+16), b...)[shift:] }
			operands := [][]byte{at(a), at(b), at(make([]byte, len(a)))}
			f.Apply(operands[into], operands[0], operands[1])
			wanted := [][]byte{a, b, make([]byte, len(a))}
			wanted[into] = want
			for i := range wanted {
				require.Equal(t, wanted[i], operands[i], "%v", about)
			}
		}
	}
}

func TestEachOperationTakesItsGroupsOfTypesAndNoOthers(t *testing.T) {
	a, b := []float64{6, 0, 3, 0}, []float64{3, 5, 0, 0}
	numbers, bits, truths := slices.Concat(integers, reals), append([]tm.Basic{tm.Byte}, integers...), slices.Concat(integers, logicals)
	for kind, c := range map[Kind]struct {
		types []tm.Basic
		want  []float64
	}{
		Sum: {numbers, []float64{9, 5, 3, 0}}, Prod: {numbers, []float64{18, 0, 0, 0}},
		Min: {numbers, []float64{3, 0, 0, 0}}, Max: {numbers, []float64{6, 5, 3, 0}},
		BitAnd: {bits, []float64{2, 0, 0, 0}}, BitOr: {bits, []float64{7, 5, 3, 0}}, BitXor: {bits, []float64{5, 5, 3, 0}},
		And: {truths, []float64{1, 0, 0, 0}}, Or: {truths, []float64{1, 1, 1, 0}}, Xor: {truths, []float64{0, 1, 1, 0}},
		MinLoc: {}, MaxLoc: {}, kindCount: {},
	} {
		for basic := range tm.LongDoubleComplex + 1 {
			f, ok := kind.For(tm.Element{Value: basic})
			switch part := parts[basic]; {
			case slices.Contains(c.types, basic):
				check(t, f, pack(basic, a...), pack(basic, b...), pack(basic, c.want...), kind, basic)
			case part != tm.None && kind == Sum:
				check(t, f, pack(part, 1, 2, 0, 1), pack(part, 3, 4, 0, 1), pack(part, 4, 6, 0, 2), kind, basic)
			case part != tm.None && kind == Prod:
				check(t, f, pack(part, 1, 2, 0, 1), pack(part, 3, 4, 0, 1), pack(part, -5, 10, -1, 0), kind, basic)
			default:
				assert.False(t, ok, "%d on %v", kind, basic)
			}
		}
	}
}

func TestSignsCarriesAndNaNsAreKept(t *testing.T) {
	nan, minusZero := math.NaN(), math.Copysign(0, -1)
	run := func(kind Kind, basic tm.Basic, a, b, want []float64) {
		f, _ := kind.For(tm.Element{Value: basic})
		check(t, f, pack(basic, a...), pack(basic, b...), pack(basic, want...), kind, basic)
	}
	for _, basic := range reals {
		run(Min, basic, []float64{nan, 1, 0, minusZero}, []float64{1, nan, minusZero, 0}, []float64{nan, nan, minusZero, minusZero})
		run(Max, basic, []float64{nan, -1, 0, minusZero}, []float64{1, -2, minusZero, 0}, []float64{nan, -1, 0, 0})
		run(Sum, basic, slices.Repeat([]float64{1, 2, 3}, 400), slices.Repeat([]float64{4}, 1200), slices.Repeat([]float64{5, 6, 7}, 400))
	}
	for _, basic := range []tm.Basic{tm.Int8, tm.Int16, tm.Int32, tm.Int64, tm.Long, tm.Int128} {
		run(Sum, basic, []float64{-1, -3}, []float64{1, -4}, []float64{0, -7})
		run(Prod, basic, []float64{-2, -3}, []float64{5, -4}, []float64{-10, 12})
		run(Min, basic, []float64{-2, 3}, []float64{5, -4}, []float64{-2, -4})
	}
	for _, basic := range []tm.Basic{tm.Uint8, tm.Uint16, tm.Uint32, tm.Uint64, tm.UnsignedLong} {
		run(Min, basic, []float64{-2}, []float64{5}, []float64{5})
	}
}

func TestLocationsGoToTheBetterValueAndThenTheLowerIndex(t *testing.T) {
	for _, value := range slices.Concat(integers, reals) {
		for _, index := range []tm.Basic{tm.Int32, tm.Float64} {
			pairs := func(numbers ...float64) (packed []byte) {
				for pair := range slices.Chunk(numbers, 2) {
					packed = slices.Concat(packed, pack(value, pair[0]), pack(index, pair[1]))
				}
				return packed
			}
			least, _ := MinLoc.For(tm.Element{Value: value, Index: index})
			most, _ := MaxLoc.For(tm.Element{Value: value, Index: index})
			a, b := pairs(1, 7, 2, 7, 3, 7, 3, -1), pairs(2, 5, 1, 9, 3, 5, 3, 5)
			check(t, least, a, b, pairs(1, 7, 1, 9, 3, 5, 3, -1), value)
			check(t, most, a, b, pairs(2, 5, 2, 7, 3, 5, 3, -1), value)
			if nan := math.NaN(); slices.Contains(reals, value) {
				check(t, least, pairs(nan, 7, 1, 2, nan, 3), pairs(1, 5, nan, 9, nan, 4), pairs(nan, 7, nan, 9, nan, 3), value)
			}
		}
	}
	_, ok := Sum.For(tm.Element{Value: tm.Int32, Index: tm.Int32})
	assert.False(t, ok)
}

func TestReplaceAndNoOpTakeAnything(t *testing.T) {
	a, b := []byte{1, 2, 3}, []byte{4, 5, 6}
	f, _ := Replace.For(tm.Element{})
	check(t, f, a, b, b)
	f, _ = NoOp.For(tm.Element{})
	check(t, f, a, b, a)
}

func TestUsersOperationSeesAlignedItemsAsItsTypeLaysThemOut(t *testing.T) {
	must := func(typ *tm.Type, err error) *tm.Type { require.NoError(t, err); return typ }
	word := tm.Of(tm.Uint64)
	column := must(tm.Vector(3, 1, 8*5000, word))
	for name, typ := range map[string]*tm.Type{
		"dense":       word,
		"displaced":   must(tm.Struct([]tm.Block{{Displacement: 1 << 40, Count: 2, Type: word}})),
		"gaps":        must(tm.Vector(2, 1, -24, word)),
		"backwards":   must(tm.Resized(word, 0, -16)),
		"interleaved": must(tm.Resized(column, 0, 8)),
		"sparse":      must(tm.Vector(2, 1, 1<<30, word)),
	} {
		f, free, err := User(typ, func(in, inout uintptr, count int) {
			require.Zero(t, (in|inout)%8, name)
			for displacement, length := range typ.Runs(0, count*typ.Size()) {
				x, y := wordsAt(in+uintptr(displacement), length/8), wordsAt(inout+uintptr(displacement), length/8)
				for i := range y {
					y[i] = 3*x[i] + y[i]
				}
			}
		})
		require.NoError(t, err)
		var a, b, want []byte
		items := 2 + batchSpan/max(typ.Extent(), -typ.Extent()) // more than a batch
		if name == "interleaved" {
			items = 5
		}
		for i := range uint64(items * typ.Size() / 8) {
			le := binary.LittleEndian
			a, b, want = le.AppendUint64(a, i), le.AppendUint64(b, i*i), le.AppendUint64(want, 3*i+i*i)
		}
		check(t, f, a, b, want, name)
		free()
	}
	_, _, err := User(must(tm.Vector(2, 1, 1<<60, word)), nil)
	assert.ErrorContains(t, err, "making room")
}

// wordsAt does what C does with an address.
func wordsAt(address uintptr, n int) []uint64 {
	return unsafe.Slice(*(**uint64)(unsafe.Pointer(&address)), n)
}
