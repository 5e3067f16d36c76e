package cpu

import (
	"encoding/binary"
	"math/bits"
	"sync/atomic"
	"unsafe"
)

// A word here is 1, 2, 4 or 8 bytes of shared memory, aligned to its size. Its value lies in
// the low end of a uint64, and the machine is taken to be little-endian.

// LoadWord reads a word in one access. It is no fence.
//
//go:norace
func LoadWord(p unsafe.Pointer, size int) uint64 {
	switch size {
	case 8:
		return *(*uint64)(p)
	case 4:
		return uint64(*(*uint32)(p))
	case 2:
		return uint64(*(*uint16)(p))
	default:
		return uint64(*(*uint8)(p))
	}
}

// CompareAndSwapWord replaces a word if it is old, and reports whether it was. Higher bits are ignored.
func CompareAndSwapWord(p unsafe.Pointer, size int, old, value uint64) bool {
	switch size {
	case 8:
		return (*atomic.Uint64)(p).CompareAndSwap(old, value)
	case 4:
		return (*atomic.Uint32)(p).CompareAndSwap(uint32(old), uint32(value))
	default:
		return compareAndSwapShort(p, size, old, value)
	}
}

// WordOf returns the value of up to 8 bytes, which need not be aligned.
func WordOf(b []byte) (word uint64) {
	if len(b) == 8 {
		return binary.LittleEndian.Uint64(b)
	}
	for i, x := range b {
		word |= uint64(x) << (8 * i)
	}
	return word
}

// PutWord undoes WordOf.
func PutWord(b []byte, word uint64) {
	if len(b) == 8 {
		binary.LittleEndian.PutUint64(b, word)
		return
	}
	for i := range b {
		b[i] = byte(word >> (8 * i))
	}
}

// widestWord returns the size of the longest word that b begins with.
func widestWord(b []byte) int {
	return 1 << min(bits.TrailingZeros(uint(uintptr(unsafe.Pointer(&b[0])))|8), bits.Len(uint(len(b)))-1)
}

// LoadWords copies shared memory so that no word in it is torn, which copy does not promise.
func LoadWords(dst, shared []byte) {
	for done := 0; done < len(shared); {
		size := widestWord(shared[done:])
		if size == 8 {
			done += loadLongWords(dst[done:len(shared)], shared[done:])
			continue
		}
		PutWord(dst[done:][:size], LoadWord(unsafe.Pointer(&shared[done]), size))
		done += size
	}
	AcquireFence()
}

//go:norace
func loadLongWords(dst, shared []byte) int {
	to, from := unsafe.Pointer(&dst[0]), unsafe.Slice((*uint64)(unsafe.Pointer(&shared[0])), len(shared)/8)
	for i, word := range from {
		binary.LittleEndian.PutUint64((*[8]byte)(unsafe.Add(to, 8*i))[:], word)
	}
	return 8 * len(from)
}

// CompareAndSwapWords turns shared memory from old into values, as many aligned bytes at once as the processor can.
// It stops at the first such group that it does not find as in old, and returns how many bytes came before.
// A group that would not change is passed over unseen.
func CompareAndSwapWords(shared, old, values []byte) (done int) {
	for done < len(shared) {
		rest := shared[done:]
		if whole := len(rest) &^ 15; hasPairs && whole > 0 && uintptr(unsafe.Pointer(&rest[0]))%16 == 0 {
			n := compareAndSwapPairs(&rest[0], &old[done:][:whole][0], &values[done:][:whole][0], whole)
			if done += n; n < whole {
				break
			}
			continue
		}
		size := widestWord(rest)
		from, to := WordOf(old[done:][:size]), WordOf(values[done:][:size])
		if from != to && !CompareAndSwapWord(unsafe.Pointer(&rest[0]), size, from, to) {
			break
		}
		done += size
	}
	return done
}
