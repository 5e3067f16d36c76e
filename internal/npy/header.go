// Package npy reads and writes the header of NumPy's .npy format, and says whether a file's elements are those of a
// Go type. It knows nothing of ranks, and does not touch the data but to decode it.
//
//	| \x93NUMPY 6 | major 1 | minor 1 | length 2, or 4 from version 2 on | text | data |
//
// The text is a Python dictionary, such as {'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), }.
package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

const (
	magic     = "\x93NUMPY"
	alignment = 64
	// MaxHeader bounds a header's text, in bytes. Only a record of tens of thousands of fields comes near it.
	MaxHeader = 1 << 20
)

// A Header describes the array in a file.
type Header struct {
	Type         DType
	Shape        []int
	FortranOrder bool
	// Offset is where the data begins.
	Offset int64
}

// Encode returns the header of an array in C order, in version 1.0, which every NumPy reads.
func Encode(t DType, shape []int) []byte {
	const prefix = len(magic) + 4
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': %s, }", t.descr(), tuple(shape))
	text += strings.Repeat(" ", -(prefix+len(text)+1)&(alignment-1)) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(text))), text...)
}

// tuple writes a shape as Python does.
func tuple(shape []int) string {
	if len(shape) == 1 {
		return fmt.Sprintf("(%d,)", shape[0])
	}
	return "(" + strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", ", ") + ")"
}

// Read returns the header of a file of size bytes, once it has checked that the data is all there.
// Like NumPy, it takes no notice of what follows the data.
func Read(file io.ReaderAt, size int64) (Header, error) {
	text, offset, err := readText(file, size)
	if err != nil {
		return Header{}, err
	}
	h, err := parseHeader(text)
	if errors.Is(err, errObjects) {
		return Header{}, err
	}
	if err != nil {
		return Header{}, fmt.Errorf("its header is bad: %w", err)
	}
	h.Offset = offset
	switch need, ok := product(h.Type.size, h.Shape); {
	case !ok:
		return Header{}, fmt.Errorf("its header is bad: no array can have the shape %v", h.Shape)
	case int64(need) > size-offset:
		return Header{}, fmt.Errorf("it is cut short: %v of shape %v takes %d bytes, but only %d follow the header", h.Type, h.Shape, need, size-offset)
	}
	return h, nil
}

// readText returns the header's text, and where it ends.
func readText(file io.ReaderAt, size int64) (text string, end int64, err error) {
	prefix := make([]byte, len(magic)+6)
	n, err := file.ReadAt(prefix, 0)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return "", 0, err
	case n == 0:
		return "", 0, errors.New("it is empty")
	case !strings.HasPrefix(magic, string(prefix[:min(n, len(magic))])):
		return "", 0, otherFormat(prefix[:n])
	case n < len(prefix):
		return "", 0, errShortHeader
	}
	start, length := int64(len(prefix)), int64(binary.LittleEndian.Uint32(prefix[8:]))
	switch major, minor := prefix[6], prefix[7]; {
	case major < 1 || major > 3 || minor != 0:
		return "", 0, fmt.Errorf("it is in version %d.%d of the .npy format, and only 1.0, 2.0 and 3.0 are known", major, minor)
	case major == 1:
		start, length = start-2, length&math.MaxUint16
	}
	switch {
	case length > MaxHeader:
		return "", 0, fmt.Errorf("its header claims %d bytes, and the limit is %d", length, MaxHeader)
	case start+length > size:
		return "", 0, errShortHeader
	}
	buf := make([]byte, length)
	_, err = io.ReadFull(io.NewSectionReader(file, start, length), buf)
	return string(buf), start + length, err
}

var errShortHeader = errors.New("it is cut short within its header")

// otherFormats are what people mistake for a .npy file, by how they begin.
var otherFormats = []struct{ start, cause string }{
	{"PK", "it is a zip archive, such as the .npz of numpy.savez; unzip it, or use numpy.save"},
	{"\x1f\x8b", "it is compressed with gzip; decompress it first"},
	{"BZh", "it is compressed with bzip2; decompress it first"},
	{"\xfd7zXZ", "it is compressed with xz; decompress it first"},
	{"\x28\xb5\x2f\xfd", "it is compressed with zstd; decompress it first"},
	{"\x80\x02", pickled}, {"\x80\x03", pickled}, {"\x80\x04", pickled}, {"\x80\x05", pickled},
	{"\x89HDF", "it is an HDF5 file, not a .npy file"},
	{"version http", "it is a Git LFS pointer, not a .npy file; run git lfs pull"},
	{"\xef\xbf\xbdNUMPY", recoded}, {"\xc2\x93NUMPY", recoded}, {"\xe2\x80\x9cNUMPY", recoded},
}

const (
	pickled = "it is a Python pickle, not a .npy file; use numpy.save"
	recoded = "it is a .npy file that was converted as if it were text; copy it again, as binary"
)

func otherFormat(start []byte) error {
	for _, f := range otherFormats {
		if bytes.HasPrefix(start, []byte(f.start)) {
			return errors.New(f.cause)
		}
	}
	return fmt.Errorf("it is not a .npy file: it begins with %q, not %q", start, magic)
}

func parseHeader(text string) (h Header, err error) {
	dict, err := parseLiteral(text)
	if err != nil {
		return h, err
	}
	descr, order, shape := dict.get("descr"), dict.get("fortran_order"), dict.get("shape")
	switch {
	case descr == nil || order == nil || shape == nil || len(dict.items) != 2*3:
		return h, errors.New("it must be a dictionary of just descr, fortran_order and shape")
	case order.kind != boolLiteral:
		return h, errors.New("fortran_order is neither True nor False")
	case strings.HasSuffix(text, "\r"): // the \n has become \r\n, and has shifted the data
		return h, errors.New(recoded)
	}
	h.FortranOrder = order.text == "True"
	if h.Shape, err = parseShape(shape); err != nil {
		return h, err
	}
	h.Type, err = parseDType(descr)
	return h, err
}

func parseShape(l *literal) ([]int, error) {
	if l.kind != tupleLiteral || slices.ContainsFunc(l.items, func(l literal) bool { return l.kind != intLiteral || l.number < 0 }) {
		return nil, errors.New("a shape is not a tuple of integers from 0 up")
	}
	shape := make([]int, len(l.items))
	for i, item := range l.items {
		shape[i] = item.number
	}
	return shape, nil
}

// product multiplies n by each of shape, and reports whether that fits an int.
func product(n int, shape []int) (int, bool) {
	if slices.Contains(shape, 0) {
		return 0, true
	}
	for _, size := range shape {
		if n > math.MaxInt/size {
			return 0, false
		}
		n *= size
	}
	return n, true
}
