package typemap

import (
	"encoding/hex"
	"math"
	"math/bits"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// forAll checks a property of random types, half of which have been encoded and decoded.
func forAll(t *testing.T, property func(t *rapid.T, typ *Type, m model)) {
	rapid.Check(t, func(t *rapid.T) {
		typ, m := draw(t, rapid.SampledFrom([]int{2, 3, 1}).Draw(t, "depth"))
		if rapid.Bool().Draw(t, "decoded") {
			typ = must(Decode(typ.Encoded()))
		}
		property(t, typ, m)
	})
}

func must(t *Type, err error) *Type {
	if err != nil {
		panic(err)
	}
	return t
}

func TestBoundsAreTheStandards(t *testing.T) {
	forAll(t, func(t *rapid.T, typ *Type, m model) {
		lower, extent := m.bounds()
		bytes := m.bytes(1)
		require.Equal(t, []int{lower, extent, len(bytes)}, []int{typ.LowerBound(), typ.Extent(), typ.Size()})
		if low, span := typ.TrueBounds(); len(bytes) > 0 {
			require.Equal(t, []int{slices.Min(bytes), slices.Max(bytes) + 1}, []int{low, low + span})
		}
	})
}

// checkCopies packs and unpacks count items in pieces, given the displacement of each byte.
func checkCopies(t require.TestingT, typ *Type, count int, bytes []int, piece int) {
	low, length, ok := typ.Span(count)
	require.True(t, ok)
	memory, want, wantMemory := make([]byte, length), make([]byte, len(bytes)), make([]byte, length)
	for i := range memory {
		memory[i] = byte(i%251 + 1)
	}
	for i, displacement := range bytes {
		want[i], wantMemory[displacement-low] = memory[displacement-low], memory[displacement-low]
	}
	var r datatype.Region
	typ.SetRegion(&r, memory, count)
	require.Equal(t, string(want), string(slices.Concat(r.Runs()...)))
	packed, cursor := make([]byte, len(bytes)), r.CursorWith(new(datatype.Layout))
	require.Equal(t, len(bytes), cursor.Len())
	for part := range slices.Chunk(packed, piece) {
		cursor.Pack(part)
	}
	require.Equal(t, want, packed)
	clear(memory)
	cursor = r.Cursor()
	for part := range slices.Chunk(packed, piece) {
		cursor.Unpack(part)
	}
	require.Equal(t, wantMemory, memory)
}

func TestAnyRangeOfItemsIsPackedAndUnpacked(t *testing.T) {
	forAll(t, func(t *rapid.T, typ *Type, m model) {
		count := rapid.IntRange(0, 3).Draw(t, "items")
		checkCopies(t, typ, count, m.bytes(count), rapid.IntRange(1, 100).Draw(t, "piece"))
		checkCopies(t, typ, count, m.bytes(count), math.MaxInt32)
	})
}

func TestACursorUsesOnlyAllocationsThatHoldItsBytes(t *testing.T) {
	forAll(t, func(t *rapid.T, typ *Type, m model) {
		low, length, _ := typ.Span(2)
		var r datatype.Region
		typ.SetRegion(&r, make([]byte, length), 2)
		start := rapid.IntRange(0, length).Draw(t, "start")
		end := rapid.IntRange(start, length).Draw(t, "end")
		want := slices.ContainsFunc(m.bytes(2), func(at int) bool { return at-low >= start && at-low < end })
		cursor := r.Cursor()
		require.Equal(t, want, cursor.Uses(r.Memory[start:end]))
	})
}

func TestLoopsMayNestDeeperThanALayoutsDo(t *testing.T) {
	typ, memory := Of(Byte), []byte{0}
	for depth := range datatype.MaxDims + 2 {
		stride := 2 + depth%2
		typ = must(Vector(2, 1, stride, typ))
		for range stride {
			memory = append(memory, byte(len(memory)))
		}
		var r datatype.Region
		typ.SetRegion(&r, slices.Repeat(memory, 2), 2)
		// Each bit of a byte's place in its item stands for a step of one loop.
		for _, place := range []uint{0, 1 << depth, 2<<depth - 1} {
			got, cursor := []byte{0}, r.Cursor()
			cursor.Advance(typ.Size() + int(place))
			cursor.Pack(got)
			require.Equal(t, 2*bits.OnesCount(place)+bits.OnesCount(place&0xaaaaa), int(got[0]))
		}
	}
}

func TestRunsAreTheLongestFromAnyPosition(t *testing.T) {
	forAll(t, func(t *rapid.T, typ *Type, m model) {
		bytes := m.bytes(3)
		skip := rapid.IntRange(0, len(bytes)).Draw(t, "skip")
		n := len(bytes) - skip - rapid.IntRange(0, len(bytes)-skip).Draw(t, "left")
		var want, got [][2]int
		for i, displacement := range bytes[skip:][:n] {
			if i == 0 || displacement != bytes[skip+i-1]+1 {
				want = append(want, [2]int{displacement, 0})
			}
			want[len(want)-1][1]++
		}
		most := len(want) - rapid.IntRange(0, max(len(want)-1, 0)).Draw(t, "unwanted")
		for displacement, length := range typ.Runs(skip, n) {
			if got = append(got, [2]int{displacement, length}); len(got) == most && most < len(want) {
				break
			}
		}
		require.Equal(t, want[:most], got)
		if n > 0 {
			require.Equal(t, bytes[skip], typ.Displacement(skip))
		}
	})
}

func TestSignatureCountsElements(t *testing.T) {
	forAll(t, func(t *rapid.T, typ *Type, m model) {
		bytes, kinds := 0, map[Basic]bool{}
		for i, e := range slices.Repeat(m.entries, 2) {
			elements, whole := typ.ElementsIn(bytes)
			_, wholeAfterAByte := typ.ElementsIn(bytes + 1)
			if size, _ := typ.BytesOf(i); elements != i || !whole || wholeAfterAByte != (e.basic.Size() == 1) || size != bytes {
				t.Fatalf("element %d is at %d, not element %d at %d", i, bytes, elements, size)
			}
			bytes, kinds[e.basic] = bytes+e.basic.Size(), true
		}
		require.Equal(t, len(kinds) == 1, kinds[typ.Basic()])
		if e, one := typ.Element(); one && bytes > 0 {
			require.Equal(t, m.entries[0].basic, e.Value)
			require.Zero(t, typ.Size()%e.Size())
			require.True(t, e.Index != None || len(kinds) == 1)
		}
	})
}

func TestSimpleTypesGetTheLayoutsOfGosBlocks(t *testing.T) {
	double := Of(Float64)
	for name, c := range map[string]struct {
		typ  *Type
		axes []datatype.Axis
	}{
		"column":   {must(Vector(100, 1, 800, double)), []datatype.Axis{{Count: 100, Stride: 100}}},
		"no gaps":  {must(Vector(10, 3, 24, double)), []datatype.Axis{{Count: 30, Stride: 1}}},
		"indexed":  {must(Struct([]Block{{8, 1, double}, {32, 1, double}, {56, 1, double}})), []datatype.Axis{{Count: 3, Stride: 3}}},
		"struct":   {must(Struct([]Block{{0, 2, Of(Int32)}, {8, 3, double}})), []datatype.Axis{{Count: 4, Stride: 1}}},
		"subarray": {must(Subarray([]Range{{5, 1, 2, 0}, {6, 0, 6, 0}, {7, 3, 1, 0}}, double)), []datatype.Axis{{Count: 12, Stride: 7}}},
	} {
		var got, want datatype.Region
		_, length, _ := c.typ.Span(1)
		memory := make([]byte, length)
		assert.Zero(t, testing.AllocsPerRun(1, func() { c.typ.SetRegion(&got, memory, 1) }), name)
		want.Layout.SetStrided(8, 0, c.axes)
		assert.Equal(t, want.Layout, got.Layout, name)
	}
}

func TestHugeTypesTakeLittleSpaceAndOverflowIsAnError(t *testing.T) {
	typ := Pair(Int16, Int32)
	for range 40 {
		typ = must(Struct([]Block{{0, 1, typ}, {typ.Extent(), 1, Of(Char)}, {typ.Extent() + 4, 1, typ}}))
	}
	assert.Less(t, len(typ.Encoded()), 2000)
	typ = must(Decode(typ.Encoded()))
	elements, _ := typ.ElementsIn(typ.Size())
	assert.Equal(t, 3<<40-1, elements)
	assert.Equal(t, typ.Extent()-1, typ.Displacement(typ.Size()-1))

	_, err := Contiguous(1<<30, typ)
	require.ErrorIs(t, err, ErrTooLarge)
	_, err = Vector(3, 1, math.MinInt, Of(Byte))
	require.ErrorIs(t, err, ErrTooLarge)
	_, err = Resized(typ, 1, math.MaxInt)
	require.ErrorIs(t, err, ErrTooLarge)
	_, err = typ.BytesOf(math.MaxInt / 2)
	require.ErrorIs(t, err, ErrTooLarge)
	_, _, ok := typ.Span(1 << 30)
	assert.False(t, ok)
}

func TestExternal32IsBigEndianWithTheStandardsSizes(t *testing.T) {
	var blocks []Block
	for _, b := range []Basic{Int16, Long, UnsignedLong, WideChar, Complex64, Char, LongDouble} {
		blocks = append(blocks, Block{32 * len(blocks), 1, Of(b)})
	}
	typ := must(Struct(blocks))
	const longDouble = "c0004000000000000000000000000000"
	external, _ := hex.DecodeString("0102" + "fffffffe" + "fffffffe" + "20ac" + "3f800000c0000000" + "41" + longDouble)
	require.Len(t, external, typ.ExternalSize())
	external = slices.Repeat(external, 2)
	packed, again := make([]byte, 2*typ.Size()), make([]byte, len(external))
	packedUsed, externalUsed := typ.FromExternal(packed, external)
	assert.Equal(t, []int{len(packed), len(external)}, []int{packedUsed, externalUsed})
	want := slices.Concat(elem.Bytes([]int16{0x102}), elem.Bytes([]int64{-2, 1<<32 - 2}), elem.Bytes([]rune{'€'}), elem.Bytes([]complex64{1 - 2i}), []byte("A"))
	assert.Equal(t, want, packed[typ.Size():][:len(want)])
	typ.ToExternal(again, packed)
	assert.Equal(t, external, again)
	externalUsed, packedUsed = typ.ToExternal(again[:9], packed)
	assert.Equal(t, []int{6, 10}, []int{externalUsed, packedUsed})
}

func FuzzDecodedTypesStayWithinTheirSpan(f *testing.F) {
	vector := must(Vector(3, 2, -40, Pair(Float64, Int32)))
	f.Add(vector.Encoded())
	f.Add(must(Resized(must(Struct([]Block{{3, 2, vector}, {0, 1, UpperMarker}, {9, 4, Of(Char)}})), -1, 7)).Encoded())
	f.Add([]byte{byte(2 * ofVector), 2, 2, 2, 0})
	f.Fuzz(func(t *testing.T, encoded []byte) {
		typ, err := Decode(encoded)
		if err != nil {
			return
		}
		require.Equal(t, typ.bounds, must(Decode(typ.Encoded())).bounds)
		if _, length, ok := typ.Span(2); ok && length < 1<<16 && typ.Size() < 1<<12 {
			var bytes []int
			for displacement, length := range typ.Runs(0, 2*typ.Size()) {
				for i := range length {
					bytes = append(bytes, displacement+i)
				}
			}
			checkCopies(t, typ, 2, bytes, 7)
		}
	})
}
