package npy

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
)

// A run is scalars of one type that follow each other within an element.
type run struct {
	kind                byte
	swapped             bool
	size, offset, count int
}

// Decoder checks that a file's elements are those of a Go type. It returns what makes them so, in place, or nil if they need nothing.
//
// A scalar must be of the same kind and size. Raw bytes fit any struct or array of their size. A record fits one that has
// the same scalars at the same offsets: as in a message, names play no part.
func Decoder(stored, asked DType) (decode func(elements []byte), err error) {
	mismatch := fmt.Errorf("it holds %v, but the array is of %v", stored, asked)
	if stored.fields != nil && asked.fields != nil {
		mismatch = fmt.Errorf("%w; a record needs the same numbers at the same offsets, and NumPy pads it as Go does only with align=True", mismatch)
	}
	if stored.size != asked.size || stored.isScalar() != asked.isScalar() {
		return nil, mismatch
	}
	runs := asked.appendRuns(nil, 0, 1)
	if !stored.isRaw() {
		want := runs
		if runs = stored.appendRuns(nil, 0, 1); !slices.Equal(inNativeOrder(runs), want) {
			return nil, mismatch
		}
	}
	runs = slices.DeleteFunc(runs, func(r run) bool { return !r.swapped && r.kind != boolKind })
	switch {
	case len(runs) == 0:
		return nil, nil
	case runs[0].count*runs[0].size == stored.size:
		return runs[0].decode, nil
	}
	return func(elements []byte) {
		for element := range slices.Chunk(elements, stored.size) {
			for _, r := range runs {
				r.decode(element[r.offset:][:r.count*r.size])
			}
		}
	}, nil
}

func (t DType) isScalar() bool {
	return t.kind != voidKind && t.kind != bytesKind && t.kind != unicodeKind
}

// appendRuns adds the scalars of count values of t. A string is bytes, or runes.
func (t DType) appendRuns(runs []run, offset, count int) []run {
	switch {
	case t.size == 0 || count == 0:
		return runs
	case t.kind == bytesKind, t.isRaw():
		return appendRun(runs, run{uintKind, false, 1, offset, count * t.size})
	case t.kind == unicodeKind:
		return appendRun(runs, run{intKind, t.swapped, 4, offset, count * t.size / 4})
	case t.kind != voidKind:
		return appendRun(runs, run{t.kind, t.swapped && t.size > 1, t.size, offset, count})
	}
	for i := range count {
		for _, f := range t.fields {
			runs = f.appendRuns(runs, offset+i*t.size+f.offset, f.count)
		}
	}
	return runs
}

// appendRun makes the last run longer, if r goes on from it.
func appendRun(runs []run, r run) []run {
	if n := len(runs); n > 0 {
		last := &runs[n-1]
		if last.kind == r.kind && last.size == r.size && last.swapped == r.swapped && last.offset+last.count*last.size == r.offset {
			last.count += r.count
			return runs
		}
	}
	return append(runs, r)
}

func inNativeOrder(runs []run) (native []run) {
	for _, r := range runs {
		r.swapped = false
		native = appendRun(native, r)
	}
	return native
}

// decode takes bools, or scalars that are swapped.
func (r run) decode(b []byte) {
	width, order := r.size, binary.LittleEndian
	if r.kind == complexKind {
		width /= 2
	}
	switch width {
	case 1: // NumPy takes any byte but 0 for true, and Go only 1
		for i, x := range b {
			b[i] = min(x, 1)
		}
	case 2:
		for ; len(b) >= 2; b = b[2:] {
			order.PutUint16(b, bits.ReverseBytes16(order.Uint16(b)))
		}
	case 4:
		for ; len(b) >= 4; b = b[4:] {
			order.PutUint32(b, bits.ReverseBytes32(order.Uint32(b)))
		}
	case 8:
		for ; len(b) >= 8; b = b[8:] {
			order.PutUint64(b, bits.ReverseBytes64(order.Uint64(b)))
		}
	}
}
