package abi

import (
	"math"
	"unsafe"
)

// An Address is a pointer of the program's. It is a number, because sentinels such as InPlace point nowhere, and
// because a datatype may hold addresses to be added to Bottom.
type Address uintptr

// pointer returns a as a *T.
func pointer[T any](a Address) *T { return *(**T)(unsafe.Pointer(&a)) }

// Add returns the address so many bytes on, or back.
func (a Address) Add(bytes int) Address { return a + Address(bytes) }

// Valid reports whether a may be that of memory: it is not null, or a sentinel, or anywhere else in the first page.
func (a Address) Valid() bool { return a >= 4096 }

// Bytes views so many bytes at a. Unless there are none, a must be Valid.
func (a Address) Bytes(n int) []byte {
	if n <= 0 {
		return nil
	}
	return unsafe.Slice(pointer[byte](a), n)
}

// AddressOf returns where memory begins, even if it is empty. It will not move, but memory of Go's must be kept alive while C uses it.
func AddressOf[T any](memory []T) Address {
	if never {
		escaped = unsafe.Pointer(unsafe.SliceData(memory))
	}
	return Address(unsafe.Pointer(unsafe.SliceData(memory)))
}

// These keep what AddressOf is given off a stack, which may move.
var (
	never   bool
	escaped unsafe.Pointer //nolint:unused // only the compiler's escape analysis looks at it
)

// Int returns the number at a, which takes 8 bytes if it is wide, and otherwise 4.
func (a Address) Int(wide bool) int {
	if wide {
		return int(*pointer[int64](a))
	}
	return int(*pointer[int32](a))
}

// SetInt stores a number at a. One that does not fit becomes Undefined, as the standard has it for counts and sizes.
func (a Address) SetInt(wide bool, v int) {
	switch {
	case wide:
		*pointer[int64](a) = int64(v)
	case v < math.MinInt32 || v > math.MaxInt32:
		*pointer[int32](a) = Undefined
	default:
		*pointer[int32](a) = int32(v)
	}
}

// SetFlag stores 1 or 0 in the int at a.
func (a Address) SetFlag(v bool) { *pointer[int32](a) = int32(oneIf(v)) }

func oneIf(v bool) int {
	if v {
		return 1
	}
	return 0
}

// Text returns a copy of the C string at a.
func (a Address) Text() string {
	n := 0
	for *pointer[byte](a.Add(n)) != 0 {
		n++
	}
	return string(a.Bytes(n))
}

// SetText stores as much of s as fits in capacity bytes with the closing zero, and returns the length of that.
func (a Address) SetText(s string, capacity int) int {
	if capacity <= 0 {
		return 0
	}
	n := min(len(s), capacity-1)
	to := a.Bytes(n + 1)
	to[copy(to, s[:n])] = 0
	return n
}

// CallAt returns the frame that a front has passed.
func CallAt(a Address) *Call { return pointer[Call](a) }
