package kernel

import "encoding/binary"

// And keeps the bits set in both. A bool is a byte that holds 0 or 1, so for bools it is logical.
func And[T Bits](dst, a, b []T) { bitwise(opAnd, view[byte](dst), view[byte](a), view[byte](b)) }

// Or keeps the bits set in either.
func Or[T Bits](dst, a, b []T) { bitwise(opOr, view[byte](dst), view[byte](a), view[byte](b)) }

// Xor keeps the bits set in just one.
func Xor[T Bits](dst, a, b []T) { bitwise(opXor, view[byte](dst), view[byte](a), view[byte](b)) }

// bitwise need not know where elements end, so it takes the widest steps that fit.
func bitwise(op operation, dst, a, b []byte) {
	n := min(len(dst), len(a), len(b))
	i := vector(op, dst, a, b, n)
	for word := binary.NativeEndian; i+8 <= n; i += 8 {
		word.PutUint64(dst[i:i+8], combineBits(op, word.Uint64(a[i:i+8]), word.Uint64(b[i:i+8])))
	}
	for ; i < n; i++ {
		dst[i] = combineBits(op, a[i], b[i])
	}
}

func combineBits[T uint8 | uint64](op operation, a, b T) T {
	switch op {
	case opAnd:
		return a & b
	case opOr:
		return a | b
	default:
		return a ^ b
	}
}
