// Package half converts between float32 and the two 16-bit floating-point formats.
//
// Each function hands the whole vectors at the front of its slices to the processor's vector unit, if there is
// code for it, and does the rest in Go. Both give the same bits. Like copy, a function stops at the end of the
// shortest slice.
package half

import "math"

// These hold the bits of a value. A layout that has one is told apart from one that has a uint16 in its place.
type (
	// Float16 is IEEE 754's binary16: a sign, 5 bits of exponent and 10 of fraction.
	Float16 uint16
	// BFloat16 is the top half of a float32: a sign, 8 bits of exponent and 7 of fraction.
	BFloat16 uint16
)

const (
	sign32     = 1 << 31
	infinity32 = 0xff << 23
	quiet32    = 1 << 22

	sign16     = 1 << 15
	infinity16 = 0x1f << 10
	quiet16    = 1 << 9
	minNormal  = 1 << 10
	// dropped is how many more bits of fraction a float32 has than a Float16, and rebias the difference of their exponents' biases.
	dropped = 23 - 10
	rebias  = (127 - 15) << 23
)

// Float32 is exact. A NaN keeps its sign and payload, and becomes quiet.
func (h Float16) Float32() float32 {
	sign, magnitude := uint32(h&sign16)<<16, uint32(h&^sign16)
	switch {
	case magnitude < minNormal:
		magnitude = math.Float32bits(float32(magnitude) * 0x1p-24)
	case magnitude < infinity16:
		magnitude = magnitude<<dropped + rebias
	case magnitude == infinity16:
		magnitude = infinity32
	default:
		magnitude = magnitude<<dropped | infinity32 | quiet32
	}
	return math.Float32frombits(sign | magnitude)
}

// Float32 is exact.
func (h BFloat16) Float32() float32 { return math.Float32frombits(uint32(h) << 16) }

// toFloat16 rounds to nearest, ties to even. A NaN keeps its sign and the top of its payload, and becomes quiet.
func toFloat16(x float32) Float16 {
	bits := math.Float32bits(x)
	sign, magnitude := bits&sign32>>16, bits&^sign32
	switch {
	case magnitude < minNormal<<dropped+rebias:
		// The last bit of 0.5 is worth as much as that of a subnormal Float16, so the addition rounds.
		magnitude = math.Float32bits(math.Float32frombits(magnitude)+0.5) - math.Float32bits(0.5)
	case magnitude <= infinity32:
		magnitude = min(roundOff(magnitude-rebias, dropped), infinity16)
	default:
		magnitude = magnitude>>dropped&(sign16-1) | quiet16
	}
	return Float16(sign | magnitude)
}

// toBFloat16 follows the rules of toFloat16.
func toBFloat16(x float32) BFloat16 {
	bits := math.Float32bits(x)
	if bits&^sign32 > infinity32 {
		return BFloat16((bits | quiet32) >> 16)
	}
	return BFloat16(roundOff(bits, 16))
}

// roundOff drops the last n bits, ties to even. A carry out of the fraction raises the exponent, as it should.
func roundOff(bits, n uint32) uint32 { return (bits + 1<<(n-1) - 1 + bits>>n&1) >> n }
