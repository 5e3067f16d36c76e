package elem

import "unsafe"

// Bytes views a slice's memory. T must have no pointers.
func Bytes[T any](s []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(zero)))
}

// Slice views bytes as elements. They must be aligned for T, which must have no pointers.
func Slice[T any](b []byte) []T {
	var zero T
	if unsafe.Sizeof(zero) == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(zero)))
}

// SliceOf is Slice for count elements, which b must hold. It keeps the address even if they take no room.
func SliceOf[T any](b []byte, count int) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), count)
}

// Append adds v to the bytes of *b, if their capacity has room, and reports that. Their end must be aligned for T.
// A T of size 0 takes one byte there.
func Append[T any](b *[]byte, v T) bool {
	used := uint(len(*b))
	end := used + max(1, uint(unsafe.Sizeof(v)))
	if end > uint(cap(*b)) {
		return false
	}
	*b = (*b)[:end]
	*(*T)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(*b)), used)) = v
	return true
}

// Size is the size of a T in bytes.
func Size[T any]() int {
	var zero T
	return int(unsafe.Sizeof(zero))
}

// identity differs for each T. It is the first word of an interface, which points to its type and never moves.
func identity[T any]() uintptr {
	var boxed any = (*T)(nil)
	return *(*uintptr)(unsafe.Pointer(&boxed))
}

// Offset returns where inner begins, counted from the start of outer, and whether they share any byte.
func Offset(outer, inner []byte) (offset int, overlap bool) {
	offset = int(uintptr(unsafe.Pointer(unsafe.SliceData(inner))) - uintptr(unsafe.Pointer(unsafe.SliceData(outer))))
	return offset, len(outer) > 0 && len(inner) > 0 && offset < len(outer) && -offset < len(inner)
}

// Padding returns how many bytes of b come before the first address that is a multiple of alignment, a power of two.
func Padding(b []byte, alignment int) int {
	return int(-uintptr(unsafe.Pointer(unsafe.SliceData(b)))) & (alignment - 1)
}

// Same reports whether two slices are the same memory.
func Same(a, b []byte) bool {
	return len(a) == len(b) && unsafe.SliceData(a) == unsafe.SliceData(b)
}

// Bits returns the memory of v in the low end of a word, on a little-endian machine. T must be 8 bytes long at most.
func Bits[T any](v T) (bits uint64) {
	if unsafe.Sizeof(v) <= 8 {
		*(*T)(unsafe.Pointer(&bits)) = v
	}
	return bits
}

// FromBits undoes Bits.
func FromBits[T any](bits uint64) (v T) {
	if unsafe.Sizeof(v) <= 8 {
		v = *(*T)(unsafe.Pointer(&bits))
	}
	return v
}

// An Op is a function of three slices whose element type has no pointers, and is forgotten.
type Op struct{ call func(dst, a, b []byte) }

// OpOf forgets T. Slices of all types are passed alike, and a wrapper would cost as much as a short Op.
func OpOf[T any](op func(dst, a, b []T)) Op { return *(*Op)(unsafe.Pointer(&op)) }

// IsNil reports whether there is no function.
func (op Op) IsNil() bool { return op.call == nil }

// Apply calls the function on the first count elements of each buffer, which must hold so many.
func (op Op) Apply(dst, a, b []byte, count int) {
	op.call(dst[:count:count], a[:count:count], b[:count:count])
}
