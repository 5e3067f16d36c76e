package half

import (
	"encoding/binary"
	"fmt"
	"math"
)

// A Format says which of the two types some bits are.
type Format uint8

// The formats.
const (
	FormatFloat16 Format = iota
	FormatBFloat16
)

func (f Format) String() string { return [...]string{"Float16", "BFloat16"}[f] }

// Encode puts the format before the bits, so that one cannot pass for the other.
func (f Format) Encode(bits uint16) []byte {
	return binary.LittleEndian.AppendUint16([]byte{byte(f)}, bits)
}

// Decode undoes Encode.
func (f Format) Decode(bits *uint16, encoded []byte) error {
	if len(encoded) != 3 || encoded[0] != byte(f) {
		return fmt.Errorf("what was encoded is not a %v", f)
	}
	*bits = binary.LittleEndian.Uint16(encoded[1:])
	return nil
}

// Widen converts exactly.
func (f Format) Widen(dst []float32, src []uint16) {
	n := min(len(dst), len(src))
	for i := f.widenVectors(dst[:n], src[:n]); i < n; i++ {
		dst[i] = f.widen(src[i])
	}
}

// Narrow rounds to nearest, ties to even.
func (f Format) Narrow(dst []uint16, src []float32) {
	n := min(len(dst), len(src))
	for i := f.narrowVectors(dst[:n], src[:n]); i < n; i++ {
		dst[i] = f.narrow(src[i])
	}
}

// nan32 is the one NaN that a sum gives, here as in package kernel.
const nan32 = infinity32 | quiet32

// Add widens a and b, and adds them as kernel.Sum does, in one pass.
func (f Format) Add(dst []float32, a, b []uint16) {
	n := min(len(dst), len(a), len(b))
	for i := f.addVectors(dst[:n], a[:n], b[:n]); i < n; i++ {
		if dst[i] = f.widen(a[i]) + f.widen(b[i]); math.IsNaN(float64(dst[i])) {
			dst[i] = math.Float32frombits(nan32)
		}
	}
}

func (f Format) widen(bits uint16) float32 {
	if f == FormatBFloat16 {
		return BFloat16(bits).Float32()
	}
	return Float16(bits).Float32()
}

func (f Format) narrow(x float32) uint16 {
	if f == FormatBFloat16 {
		return uint16(toBFloat16(x))
	}
	return uint16(toFloat16(x))
}
