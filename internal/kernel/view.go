package kernel

import "unsafe"

// view reads a slice's memory as another type, whose size divides that of From.
func view[To, From any](s []From) []To {
	var from From
	var to To
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(from)/unsafe.Sizeof(to)))
}

// nan returns the one NaN of a floating-point type.
func nan[T Number]() (x T) {
	switch unsafe.Sizeof(x) {
	case 4:
		*(*uint32)(unsafe.Pointer(&x)) = nan32
	case 8:
		*(*uint64)(unsafe.Pointer(&x)) = nan64
	}
	return x
}
