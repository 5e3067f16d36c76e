package extended

import (
	"encoding/hex"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func power(exponent int) Number { return new(big.Float).SetMantExp(big.NewFloat(1), exponent) }

func bitsOf(f Format, x Number) string {
	b := make([]byte, Size)
	f.Store(b, x)
	slices.Reverse(b)
	if f == X87 {
		b = b[6:]
	}
	return hex.EncodeToString(b)
}

func TestNumbersHaveTheirFormatsBits(t *testing.T) {
	third := new(big.Float).SetPrec(200).Quo(big.NewFloat(1), big.NewFloat(3))
	belowNormal := new(big.Float).SetPrec(200).Sub(power(-16382), power(-16500))
	for _, c := range []struct {
		x         Number
		x87, quad string
	}{
		{big.NewFloat(1), "3fff8000000000000000", "3fff0000000000000000000000000000"},
		{big.NewFloat(-2.5), "c000a000000000000000", "c0004000000000000000000000000000"},
		{third, "3ffdaaaaaaaaaaaaaaab", "3ffd5555555555555555555555555555"},
		{big.NewFloat(math.Copysign(0, -1)), "80000000000000000000", "80000000000000000000000000000000"},
		{power(-16445), "00000000000000000001", "00000000000000000002000000000000"},
		{power(-16446), "00000000000000000000", "00000000000000000001000000000000"},
		{belowNormal, "00018000000000000000", "00010000000000000000000000000000"},
		{power(16383), "7ffe8000000000000000", "7ffe0000000000000000000000000000"},
		{power(16384), "7fff8000000000000000", "7fff0000000000000000000000000000"},
		{big.NewFloat(math.Inf(-1)), "ffff8000000000000000", "ffff0000000000000000000000000000"},
		{nil, "7fffc000000000000000", "7fff8000000000000000000000000000"},
	} {
		assert.Equal(t, c.x87, bitsOf(X87, c.x))
		assert.Equal(t, c.quad, bitsOf(Binary128, c.x))
	}
}

func TestStoreUndoesLoad(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := rapid.SliceOfN(rapid.Byte(), Size, Size).Draw(t, "bytes")
		le.PutUint16(b[14:], rapid.Uint16Max(topExponent-1).Draw(t, "exponent"))
		again := make([]byte, Size)
		Binary128.Store(again, Binary128.Load(b))
		require.Equal(t, b, again)

		X87.Convert(b, Binary128, b)
		Binary128.Convert(again, X87, b)
		X87.Convert(again, Binary128, again)
		require.Equal(t, b, again)
	})
}

func TestArithmeticRoundsOverflowsAndGivesNaNs(t *testing.T) {
	one, zero, infinity := big.NewFloat(1), new(big.Float), big.NewFloat(math.Inf(1))
	for _, f := range []Format{X87, Binary128} {
		last := power(1 - int(f))
		assert.Zero(t, f.Sub(f.Add(one, last), one).Cmp(last))
		assert.Zero(t, f.Add(one, power(-int(f))).Cmp(one), "a tie goes to the even")
		assert.True(t, f.Add(power(16383), power(16383)).IsInf())
		assert.Zero(t, f.Mul(power(-16000), power(-16000)).Sign())
		assert.Nil(t, f.Sub(infinity, infinity))
		assert.Nil(t, f.Mul(zero, infinity))
		assert.Nil(t, f.Add(nil, one))
	}
}
