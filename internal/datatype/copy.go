package datatype

import (
	"unsafe"

	"github.com/gorun-mpi/gorun/internal/cpu"
)

// copySteps copies some whole steps of the outermost of loops, from the bytes that packed and memory point to.
// A short run takes one or two moves of a fixed width, as an assignment of its type would.
func (way Direction) copySteps(packed, memory *byte, loops []loop, steps int) {
	p, m := unsafe.Pointer(packed), unsafe.Pointer(memory)
	switch size := loops[0].size; {
	case size >= 32:
		moveSteps[struct{ low, high [16]byte }](way, p, m, loops, steps) // an array would call memmove
	case size >= 16:
		moveSteps[[16]byte](way, p, m, loops, steps)
	case size >= 8:
		moveSteps[[8]byte](way, p, m, loops, steps)
	case size >= 4:
		moveSteps[[4]byte](way, p, m, loops, steps)
	case size >= 2:
		moveSteps[[2]byte](way, p, m, loops, steps)
	default:
		moveSteps[byte](way, p, m, loops, steps)
	}
}

// moveSteps is copySteps for runs that are no shorter than a W.
func moveSteps[W any](way Direction, packed, memory unsafe.Pointer, loops []loop, steps int) {
	outer, inner := &loops[len(loops)-1], loops[:len(loops)-1]
	if len(inner) > 0 {
		for i := range steps {
			moveSteps[W](way, unsafe.Add(packed, i*outer.size), unsafe.Add(memory, i*outer.stride), inner, inner[len(inner)-1].count)
		}
		return
	}
	dst, dstStride, src, srcStride := packed, outer.size, memory, outer.stride
	if way == Unpacking {
		dst, dstStride, src, srcStride = src, srcStride, dst, dstStride
	}
	switch size, width := outer.size, int(unsafe.Sizeof(*new(W))); {
	case size == width:
		if way == Packing {
			gather[W](packed, memory, outer.stride, steps)
		} else {
			scatter[W](packed, memory, outer.stride, steps)
		}
	case size <= 2*width: // the two moves may overlap
		dstTail, srcTail := unsafe.Add(dst, size-width), unsafe.Add(src, size-width)
		for d, s := 0, 0; steps > 0; d, s, steps = d+dstStride, s+srcStride, steps-1 {
			*(*W)(unsafe.Add(dst, d)) = *(*W)(unsafe.Add(src, s))
			*(*W)(unsafe.Add(dstTail, d)) = *(*W)(unsafe.Add(srcTail, s))
		}
	default:
		for i := range steps {
			copy(unsafe.Slice((*byte)(unsafe.Add(dst, i*dstStride)), size), unsafe.Slice((*byte)(unsafe.Add(src, i*srcStride)), size))
		}
	}
}

// gather packs n runs that are each one W, and lie stride bytes apart.
func gather[W any](packed, memory unsafe.Pointer, stride, n int) {
	width, i := int(unsafe.Sizeof(*new(W))), 0
	if width == 8 {
		i = cpu.GatherWords(packed, memory, stride, n)
	}
	for at, twice, thrice := i*stride, 2*stride, 3*stride; i+4 <= n; i, at = i+4, at+4*stride {
		to, from := (*[4]W)(unsafe.Add(packed, i*width)), unsafe.Add(memory, at)
		to[0] = *(*W)(from)
		to[1] = *(*W)(unsafe.Add(from, stride))
		to[2] = *(*W)(unsafe.Add(from, twice))
		to[3] = *(*W)(unsafe.Add(from, thrice))
	}
	for ; i < n; i++ {
		*(*W)(unsafe.Add(packed, i*width)) = *(*W)(unsafe.Add(memory, i*stride))
	}
}

// scatter is [gather] in the other direction.
func scatter[W any](packed, memory unsafe.Pointer, stride, n int) {
	width, i := int(unsafe.Sizeof(*new(W))), 0
	if width == 8 {
		i = cpu.ScatterWords(packed, memory, stride, n)
	}
	for at, twice, thrice := i*stride, 2*stride, 3*stride; i+4 <= n; i, at = i+4, at+4*stride {
		from, to := (*[4]W)(unsafe.Add(packed, i*width)), unsafe.Add(memory, at)
		*(*W)(to) = from[0]
		*(*W)(unsafe.Add(to, stride)) = from[1]
		*(*W)(unsafe.Add(to, twice)) = from[2]
		*(*W)(unsafe.Add(to, thrice)) = from[3]
	}
	for ; i < n; i++ {
		*(*W)(unsafe.Add(memory, i*stride)) = *(*W)(unsafe.Add(packed, i*width))
	}
}

// copyIndexed copies the elements of size bytes that have these indices, as copySteps does its runs.
func (way Direction) copyIndexed(packed, memory *byte, size int, indices []int) {
	p, m := unsafe.Pointer(packed), unsafe.Pointer(memory)
	switch {
	case size >= 32:
		moveIndexed[struct{ low, high [16]byte }](way, p, m, size, indices)
	case size >= 16:
		moveIndexed[[16]byte](way, p, m, size, indices)
	case size >= 8:
		moveIndexed[[8]byte](way, p, m, size, indices)
	case size >= 4:
		moveIndexed[[4]byte](way, p, m, size, indices)
	case size >= 2:
		moveIndexed[[2]byte](way, p, m, size, indices)
	default:
		moveIndexed[byte](way, p, m, size, indices)
	}
}

// moveIndexed is copyIndexed for elements that are no shorter than a W.
func moveIndexed[W any](way Direction, packed, memory unsafe.Pointer, size int, indices []int) {
	switch width := int(unsafe.Sizeof(*new(W))); {
	case size == width && way == Packing:
		for i, index := range indices {
			*(*W)(unsafe.Add(packed, i*width)) = *(*W)(unsafe.Add(memory, index*width))
		}
	case size == width:
		for i, index := range indices {
			*(*W)(unsafe.Add(memory, index*width)) = *(*W)(unsafe.Add(packed, i*width))
		}
	default:
		for i, index := range indices {
			dst, src := unsafe.Add(packed, i*size), unsafe.Add(memory, index*size)
			if way == Unpacking {
				dst, src = src, dst
			}
			if size > 2*width {
				copy(unsafe.Slice((*byte)(dst), size), unsafe.Slice((*byte)(src), size))
				continue
			}
			*(*W)(dst) = *(*W)(src)
			*(*W)(unsafe.Add(dst, size-width)) = *(*W)(unsafe.Add(src, size-width))
		}
	}
}

// copyAlike copies what loops cover at src to what they cover at dst.
func copyAlike(dst, src *byte, loops []loop) {
	d, s := unsafe.Pointer(dst), unsafe.Pointer(src)
	switch size := loops[0].size; {
	case size >= 16:
		moveAlike[[16]byte](d, s, loops)
	case size >= 8:
		moveAlike[[8]byte](d, s, loops)
	case size >= 4:
		moveAlike[[4]byte](d, s, loops)
	case size >= 2:
		moveAlike[[2]byte](d, s, loops)
	default:
		moveAlike[byte](d, s, loops)
	}
}

// moveAlike is copyAlike for runs that are no shorter than a W.
func moveAlike[W any](dst, src unsafe.Pointer, loops []loop) {
	outer, inner := loops[len(loops)-1], loops[:len(loops)-1]
	switch width, end := int(unsafe.Sizeof(*new(W))), outer.count*outer.stride; {
	case len(inner) > 0:
		for at := 0; at < end; at += outer.stride {
			moveAlike[W](unsafe.Add(dst, at), unsafe.Add(src, at), inner)
		}
	case outer.size == width:
		for at := 0; at < end; at += outer.stride {
			*(*W)(unsafe.Add(dst, at)) = *(*W)(unsafe.Add(src, at))
		}
	default:
		for at := 0; at < end; at += outer.stride {
			copy(unsafe.Slice((*byte)(unsafe.Add(dst, at)), outer.size), unsafe.Slice((*byte)(unsafe.Add(src, at)), outer.size))
		}
	}
}
