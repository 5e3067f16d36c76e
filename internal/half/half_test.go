package half

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/kernel"
)

var exhaustive = flag.Bool("exhaustive", false, "round every float32, which takes a minute")

// A definition is a format as IEEE 754 gives it.
type definition struct {
	Format
	fraction, bias int
}

func eachFormat(t *testing.T, f func(t *testing.T, d definition)) {
	t.Run("Float16", func(t *testing.T) { f(t, definition{FormatFloat16, 10, 15}) })
	t.Run("BFloat16", func(t *testing.T) { f(t, definition{FormatBFloat16, 7, 127}) })
}

func (d definition) infinity() uint16 { return uint16(2*d.bias+1) << d.fraction }

func (d definition) isNaN(h uint16) bool { return h&^sign16 > d.infinity() }

// magnitude takes the infinity for the next power of two, as rounding does.
func (d definition) magnitude(h uint16) float64 {
	exponent, fraction := int(h&^sign16>>d.fraction), float64(h&(1<<d.fraction-1))
	if exponent > 0 {
		fraction += float64(int(1) << d.fraction)
	}
	return math.Ldexp(fraction, max(exponent, 1)-d.bias-d.fraction)
}

func everyHalf() []uint16 {
	all := make([]uint16, 1<<16)
	for i := range all {
		all[i] = uint16(i)
	}
	return all
}

func bitsOf(values []float32) []uint32 {
	bits := make([]uint32, len(values))
	for i, x := range values {
		bits[i] = math.Float32bits(x)
	}
	return bits
}

// rounded narrows src with the vector code, and checks that the loop in Go gives the same.
func (d definition) rounded(t *testing.T, src []float32) []uint16 {
	got := make([]uint16, len(src))
	d.Narrow(got, src)
	for i, x := range src {
		if plain := d.narrow(x); got[i] != plain {
			t.Fatalf("%#x gives %#x in a vector, and %#x alone", math.Float32bits(x), got[i], plain)
		}
	}
	return got
}

func TestEveryHalfWidensToItsValueAndComesBack(t *testing.T) {
	eachFormat(t, func(t *testing.T, d definition) {
		all, wide := everyHalf(), make([]float32, 1<<16)
		d.Widen(wide, all)
		back := d.rounded(t, wide)
		for _, h := range all {
			got, want, quiet := float64(wide[h]), d.magnitude(h), uint16(0)
			if h&^sign16 == d.infinity() {
				want = math.Inf(1)
			}
			right := math.Abs(got) == want
			if d.isNaN(h) {
				right, quiet = math.IsNaN(got), 1<<(d.fraction-1)
			}
			bits := math.Float32bits(wide[h])
			if !right || bits>>31 != uint32(h>>15) || bits != math.Float32bits(d.widen(h)) || back[h] != h|quiet {
				t.Fatalf("%#x widens to %#x in a vector and %v alone, and comes back as %#x", h, bits, d.widen(h), back[h])
			}
		}
	})
}

// This takes in the subnormals, the tie with zero, and the tie with the infinity.
func TestBetweenAnyTwoHalvesTheNearerWinsAndATieGoesToTheEvenOne(t *testing.T) {
	eachFormat(t, func(t *testing.T, d definition) {
		var src []float32
		var want []uint16
		for low := range d.infinity() {
			tie := math.Float32bits(float32((d.magnitude(low) + d.magnitude(low+1)) / 2))
			for i, h := range []uint16{low, low + low&1, low + 1} {
				x := math.Float32frombits(tie - 1 + uint32(i))
				src, want = append(src, x, -x), append(want, h, h|sign16)
			}
		}
		for i, h := range d.rounded(t, src) {
			if h != want[i] {
				t.Fatalf("%v gives %#x, not %#x", src[i], h, want[i])
			}
		}
	})
}

func TestExtremesOverflowOrVanishAndNaNsStayNaNs(t *testing.T) {
	eachFormat(t, func(t *testing.T, d definition) {
		const huge, tiny = math.MaxFloat32, math.SmallestNonzeroFloat32
		inf := d.infinity()
		assert.Equal(t, []uint16{inf, inf | sign16, inf, inf | sign16, 0, sign16, 0, sign16},
			d.rounded(t, []float32{huge, -huge, float32(math.Inf(1)), float32(math.Inf(-1)), tiny, -tiny, 9 * tiny, -9 * tiny}))

		var nans []float32
		for bit := range 23 { // a payload that is all dropped must not leave an infinity, nor a full one carry into the sign
			for _, payload := range []uint32{1 << bit, 2<<bit - 1} {
				nans = append(nans, math.Float32frombits(infinity32|payload), math.Float32frombits(sign32|infinity32|payload))
			}
		}
		for i, h := range d.rounded(t, nans) {
			assert.True(t, d.isNaN(h) && int(h>>15) == i%2, "%#x gives %#x", math.Float32bits(nans[i]), h)
		}
	})
}

func TestVectorsRoundAsTheLoopInGoDoes(t *testing.T) {
	stride := uint64(65_521)
	if *exhaustive {
		stride = 1
	}
	eachFormat(t, func(t *testing.T, d definition) {
		src := make([]float32, 1<<16+24) // longer than a step
		for next := uint64(0); next < 1<<32; {
			for i := range src {
				src[i], next = math.Float32frombits(uint32(next)), next+stride
			}
			d.rounded(t, src)
		}
	})
}

func TestAddGivesTheBitsOfWideningAndSumming(t *testing.T) {
	eachFormat(t, func(t *testing.T, d definition) {
		a, shuffled, negated := everyHalf(), everyHalf(), everyHalf()
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(a), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
		for i := range negated {
			negated[i] ^= sign16
		}
		for _, b := range [][]uint16{a, shuffled, negated} {
			want, got := make([]float32, len(a)), make([]float32, len(a))
			d.Widen(want, a)
			d.Widen(got, b)
			kernel.Sum(want, want, got)
			d.Add(got, a, b)
			require.True(t, slices.Equal(bitsOf(want), bitsOf(got)))
			for i := range got {
				d.Add(got[i:i+1], a[i:], b[i:])
			}
			require.True(t, slices.Equal(bitsOf(want), bitsOf(got)))
		}
	})
}

func TestEveryLengthAndAlignmentWritesJustTheShortestSlice(t *testing.T) {
	const room, untouched = 64, 77
	eachFormat(t, func(t *testing.T, d definition) {
		floats, halves := make([]float32, room), make([]uint16, room)
		for i := range floats {
			floats[i] = float32(i + 1)
			halves[i] = d.narrow(floats[i])
		}
		for length := range 36 {
			for offset := range 16 {
				from, to := span{offset, offset + length}, span{offset * 7 % 16, room}
				if offset%2 == 0 { // the source is the longer
					from.end, to.end = room, to.start+length
				}
				wide, sums, narrow := slices.Repeat([]float32{untouched}, room), slices.Repeat([]float32{untouched}, room), slices.Repeat([]uint16{untouched}, room)
				wantWide, wantSums, wantNarrow := slices.Clone(wide), slices.Clone(sums), slices.Clone(narrow)
				for i := range length {
					x := floats[from.start+i]
					wantWide[to.start+i], wantSums[to.start+i], wantNarrow[to.start+i] = x, x+floats[i], halves[from.start+i]
				}
				d.Widen(wide[to.start:to.end], halves[from.start:from.end])
				d.Add(sums[to.start:to.end], halves[from.start:from.end], halves)
				d.Narrow(narrow[to.start:to.end], floats[from.start:from.end])
				require.True(t, slices.Equal(wantWide, wide) && slices.Equal(wantSums, sums) && slices.Equal(wantNarrow, narrow), "%v to %v", from, to)
			}
		}
	})
}

type span struct{ start, end int }

func FuzzDecodeTakesOnlyWhatEncodeMade(f *testing.F) {
	f.Add(FormatFloat16.Encode(0x1234))
	f.Add(FormatBFloat16.Encode(0x1234))
	f.Add([]byte{0})
	f.Fuzz(func(t *testing.T, encoded []byte) {
		if bits := uint16(0); FormatFloat16.Decode(&bits, encoded) == nil {
			require.Equal(t, encoded, FormatFloat16.Encode(bits))
		}
	})
}
