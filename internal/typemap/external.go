package typemap

import (
	"slices"

	"github.com/gorun-mpi/gorun/internal/extended"
)

// External32 is MPI's portable representation: big-endian and with no padding. A long has 4 bytes in it, a wchar_t 2,
// and a long double is IEEE 754's binary128. An integer that is too wide for it keeps its low bytes, as the standard advises.

// ExternalSize returns the size of an item in external32, which is no more than its [Type.Size].
func (t *Type) ExternalSize() int {
	if t.size == 0 {
		return 0
	}
	return t.size / t.period.size * t.period.external
}

// ToExternal converts a buffer's first packed bytes to external32. It stops at the first
// element that either slice does not hold whole, and returns how much of each it has used.
func (t *Type) ToExternal(external, packed []byte) (externalUsed, packedUsed int) {
	return t.convert(external, packed, func(b Basic, external, native []byte) {
		if b.isLongDouble() {
			extended.Binary128.Convert(external, extended.LongDouble, native)
		} else {
			copy(external, native)
		}
		slices.Reverse(external)
	})
}

// FromExternal is [Type.ToExternal] in the other direction.
func (t *Type) FromExternal(packed, external []byte) (packedUsed, externalUsed int) {
	externalUsed, packedUsed = t.convert(external, packed, func(b Basic, external, native []byte) {
		n := copy(native, external)
		slices.Reverse(native[:n])
		var extension byte
		if b == Long {
			extension = byte(int8(external[0]) >> 7)
		}
		for i := range native[n:] {
			native[n+i] = extension
		}
		if b.isLongDouble() {
			extended.LongDouble.Convert(native, extended.Binary128, native)
		}
	})
	return packedUsed, externalUsed
}

func (b Basic) isLongDouble() bool { return b == LongDouble || b == LongDoubleComplex }

// convert calls number with both places of each number, of which a complex element has two. The machine is little-endian.
func (t *Type) convert(external, packed []byte, number func(b Basic, external, native []byte)) (externalUsed, packedUsed int) {
	if t.size == 0 {
		return 0, 0
	}
	t.period.each(len(packed)/t.period.size+1, func(b Basic, count int) bool {
		info := &basics[b]
		n := min(count, (len(packed)-packedUsed)/info.size, (len(external)-externalUsed)/info.external)
		numbers := info.size / info.alignment
		externalSize := info.external / numbers
		for range n * numbers {
			number(b, external[externalUsed:][:externalSize], packed[packedUsed:][:info.alignment])
			externalUsed, packedUsed = externalUsed+externalSize, packedUsed+info.alignment
		}
		return n == count
	})
	return externalUsed, packedUsed
}
