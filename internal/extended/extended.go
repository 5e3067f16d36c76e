// Package extended computes with the floating-point formats that are wider than any of Go's: C's long double and
// Fortran's REAL*16. It rounds to nearest, ties to even, and so gives the bits that the processor or C's library would.
package extended

import (
	"encoding/binary"
	"math/big"
	"runtime"
)

// Size is the number of bytes of a number in either format. They are little-endian.
const Size = 16

// A Format has a sign, 15 bits of exponent, and as many bits of precision as its value.
type Format uint

// The formats.
const (
	// X87 stores its leading bit, and ends in six bytes of padding.
	X87 Format = 64
	// Binary128 is IEEE 754's.
	Binary128 Format = 113
)

// LongDouble is the format of C's long double on Linux.
var LongDouble = func() Format {
	if runtime.GOARCH == "amd64" {
		return X87
	}
	return Binary128
}()

const (
	bias        = 1<<14 - 1
	topExponent = 1<<15 - 1 // of infinities and NaNs
	signBit     = 1 << 15
	highBits    = 48 // of a Binary128's fraction, in its second word
)

var le = binary.LittleEndian

// A Number is an exact value, or nil for a NaN.
type Number = *big.Float

// Load reads a number.
func (f Format) Load(b []byte) Number {
	low, high, head := le.Uint64(b), uint64(0), le.Uint16(b[8:])
	fraction := low << 1
	if f == Binary128 {
		high, head = le.Uint64(b[8:])&(1<<highBits-1), le.Uint16(b[14:])
		if fraction = high | low; head&topExponent != 0 {
			high |= 1 << highBits
		}
	}
	x := new(big.Float).SetPrec(uint(f))
	switch exponent := int(head & topExponent); {
	case exponent != topExponent:
		x.SetMantExp(x.SetUint64(high), 64).Add(x, new(big.Float).SetUint64(low))
		x.SetMantExp(x, max(exponent, 1)-bias-int(f-1))
	case fraction != 0:
		return nil
	default:
		x.SetInf(false)
	}
	if head&signBit != 0 {
		x.Neg(x)
	}
	return x
}

// Store rounds a number and writes it.
func (f Format) Store(b []byte, x Number) {
	head, significand := f.split(x)
	var words [Size]byte
	significand.FillBytes(words[:])
	le.PutUint64(b, binary.BigEndian.Uint64(words[8:]))
	if f == X87 {
		le.PutUint64(b[8:], uint64(head))
	} else {
		le.PutUint64(b[8:], uint64(head)<<highBits|binary.BigEndian.Uint64(words[:])&(1<<highBits-1))
	}
}

// split returns a number's sign and biased exponent, and its significand with the leading bit.
func (f Format) split(x Number) (head uint16, significand *big.Int) {
	significand = new(big.Int)
	leading := int(f - 1)
	if x == nil {
		return topExponent, significand.Lsh(big.NewInt(3), uint(leading-1))
	}
	if x.Signbit() {
		head = signBit
	}
	if x.Sign() == 0 {
		return head, significand
	}
	rounded := new(big.Float).SetPrec(uint(f))
	subnormal := !x.IsInf() && x.MantExp(nil)-1+bias < 1
	if magnitude := new(big.Float).Abs(x); subnormal {
		// The last bit of the least normal number is worth as much as a subnormal one's, so the addition rounds.
		rounded.Add(magnitude, new(big.Float).SetMantExp(big.NewFloat(1), 1-bias))
	} else {
		rounded.Set(magnitude)
	}
	exponent := rounded.MantExp(rounded) - 1 + bias
	if x.IsInf() || exponent >= topExponent {
		return head | topExponent, significand.SetBit(significand, leading, 1)
	}
	rounded.SetMantExp(rounded, int(f)).Int(significand)
	if subnormal {
		exponent-- // 1, if it has rounded up to the least normal number
		significand.SetBit(significand, leading, uint(exponent))
	}
	return head | uint16(exponent), significand
}

// Convert writes a number of another format. dst may be src.
func (f Format) Convert(dst []byte, from Format, src []byte) {
	if f == from {
		copy(dst[:Size], src)
	} else {
		f.Store(dst, from.Load(src))
	}
}

// Add returns x + y.
func (f Format) Add(x, y Number) Number {
	if x == nil || y == nil || x.IsInf() && y.IsInf() && x.Signbit() != y.Signbit() {
		return nil
	}
	return f.round(new(big.Float).SetPrec(uint(f)).Add(x, y)) // a subnormal sum is exact, so nothing is rounded twice
}

// Sub returns x − y.
func (f Format) Sub(x, y Number) Number {
	if y == nil {
		return nil
	}
	return f.Add(x, new(big.Float).Neg(y))
}

// Mul returns x · y.
func (f Format) Mul(x, y Number) Number {
	if x == nil || y == nil || x.IsInf() && y.Sign() == 0 || y.IsInf() && x.Sign() == 0 {
		return nil
	}
	return f.round(new(big.Float).SetPrec(2*uint(f)).Mul(x, y))
}

// round brings x into f's precision and range.
func (f Format) round(x Number) Number {
	if exponent := x.MantExp(nil) + bias; exponent > 1 && exponent < topExponent {
		return x.SetPrec(uint(f))
	}
	var b [Size]byte
	f.Store(b[:], x)
	return f.Load(b[:])
}
