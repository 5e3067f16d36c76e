package cpu

import "unsafe"

// MaxShort is the most that CopyShort copies.
const MaxShort = 24

// CopyShort is copy for at most MaxShort bytes that fit. It is inlined, so its caller saves no register.
func CopyShort(dst, src []byte) {
	type word = [8]byte
	dst = dst[:len(src)]
	if last := len(src) - 8; last >= 0 {
		to, from := unsafe.Pointer(&dst[0]), unsafe.Pointer(&src[0])
		*(*word)(to) = *(*word)(from)
		*(*word)(unsafe.Add(to, last>>1)) = *(*word)(unsafe.Add(from, last>>1))
		*(*word)(unsafe.Add(to, last)) = *(*word)(unsafe.Add(from, last))
		return
	}
	for i, b := range src { //nolint:staticcheck // copy would be a call
		dst[i] = b
	}
}
