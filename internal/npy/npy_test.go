package npy

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/half"
)

// file makes one in version 2.0, with 64 bytes of data.
func file(text string) []byte {
	return append(append(binary.LittleEndian.AppendUint32([]byte(magic+"\x02\x00"), uint32(len(text))), text...), make([]byte, 64)...)
}

func with(descr, shape string) []byte {
	return file("{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + ", }\n")
}

func read(file []byte) (Header, error) { return Read(bytes.NewReader(file), int64(len(file))) }

func typeOf[T any]() DType { return TypeOf(reflect.TypeFor[T]()) }

func TestAHeaderIsReadAsItWasWrittenAndAlignsTheData(t *testing.T) {
	for _, shape := range [][]int{{}, {3}, {2, 0, 1 << 50}, slices.Repeat([]int{1}, 16)} {
		header := Encode(typeOf[int16](), shape)
		h, err := read(append(header, make([]byte, 6)...))
		require.NoError(t, err)
		assert.Equal(t, shape, h.Shape)
		assert.EqualValues(t, len(header), h.Offset)
		assert.Zero(t, h.Offset%64)
	}
}

func TestGoTypesHaveNumPysNames(t *testing.T) {
	type celsius float32
	for want, types := range map[string][]DType{
		"|b1": {typeOf[bool]()}, "|i1": {typeOf[int8]()}, "|u1": {typeOf[byte]()}, "<u2": {typeOf[uint16]()},
		"<i8": {typeOf[int](), typeOf[int64]()}, "<u8": {typeOf[uint](), typeOf[uintptr]()},
		"<f2": {typeOf[struct{ half.Float16 }]()}, "<f4": {typeOf[celsius]()}, "<c16": {typeOf[complex128]()},
		"|V2": {typeOf[struct{ half.BFloat16 }](), typeOf[struct{ x uint16 }](), typeOf[[2]bool]()}, "|V0": {typeOf[struct{}]()},
	} {
		for _, d := range types {
			assert.Equal(t, want, d.descr(), d)
		}
	}
}

var otherSpellings = []string{
	"{'descr': '<f8', 'fortran_order': True, 'shape': (2L, 3L), }   \n",
	"{u'descr': u'<f8', u'fortran_order': True, u'shape': (2, 3)}\n",
	`{"shape":(2,3,),"fortran_order":True,"descr":"=f8"}`,
}

func TestPython2AndOtherWritersAreUnderstood(t *testing.T) {
	for _, text := range otherSpellings {
		h, err := read(file(text))
		require.NoError(t, err, text)
		assert.Equal(t, []int{2, 3}, h.Shape)
		assert.True(t, h.FortranOrder)
		assert.Equal(t, "<f8", h.Type.descr())
	}
}

var badFiles = []struct {
	file  []byte
	cause string
}{
	{nil, "it is empty"},
	{[]byte("1.0,2.0\n3.0,4.0\n"), `not a .npy file: it begins with "1.0,2.0`},
	{[]byte("\xef\xbf\xbdNUMPY\x01\x00"), "as if it were text"},
	{file("{'descr': '<f8', 'fortran_order': False, 'shape': (), }\r"), "as if it were text"},
	{[]byte(magic[:3]), "short within its header"},
	{with("'<f8'", "()")[:30], "short within its header"},
	{with("'<f8'", "(9,)"), "takes 72 bytes, but only 64 follow"},
	{[]byte(magic + "\x04\x00...."), "version 4.0"},
	{[]byte(magic + "\x02\x00\xff\xff\xff\xff"), "claims 4294967295 bytes"},
	{file("[1]"), "a dictionary of just"},
	{with("'<f8'", "(), 'shape': (2,)"), "a dictionary of just"},
	{file("{'descr': '<f8', 'fortran_order': 0, 'shape': ()}"), "neither True nor False"},
	{file("{'descr' '<f8'}"), "expected a colon"},
	{file("{'descr"), "a string that ends"},
	{file("{} {}"), "expected the end"},
	{file(strings.Repeat("[", 1000)), "less nesting"},
	{with("'<f8'", "(3)"), "not a tuple"},
	{with("'<f8'", "(-1,)"), "from 0 up"},
	{with("'<f8'", "(1.5,)"), "expected a comma"},
	{with("'<f8'", "(99999999999999999999,)"), "an integer of 64 bits"},
	{with("'<f8'", "(4294967296, 4294967296)"), "no array can have"},
	{with("'<x8'", "()"), `the type "<x8" is unknown`},
	{with("[('a', '|O')]", "()"), "pickled Python objects"},
	{with("[('a',)]", "()"), "a field is not"},
	{with("[('a', ('<f8', 'x'), (3,))]", "()"), "a shape is not"},
	{with("[('a', '<f8', (4611686018427387904,))]", "()"), "too large"},
}

func TestABadFileNamesItsCause(t *testing.T) {
	for _, bad := range badFiles {
		_, err := read(bad.file)
		assert.ErrorContains(t, err, bad.cause)
	}
}

type record struct {
	ID uint16
	OK bool
	At [2]float32
}

func TestOnlyTheSameNumbersAtTheSameOffsetsFit(t *testing.T) {
	for _, c := range []struct {
		descr string
		asked DType
		fits  bool
	}{
		{"'>i8'", typeOf[int](), true},
		{"'<i8'", typeOf[float64](), false},
		{"'<u8'", typeOf[int64](), false},
		{"'<f4'", typeOf[float64](), false},
		{"'<M8[ns]'", typeOf[int64](), false},
		{"'|V8'", typeOf[float64](), false},
		{"'<f8'", typeOf[struct{ x float64 }](), false},
		{"'<f2'", typeOf[struct{ half.BFloat16 }](), false},
		{"'<V2'", typeOf[struct{ half.BFloat16 }](), true},
		{"'|S3'", typeOf[[3]byte](), true},
		{"'<U3'", typeOf[[3]rune](), true},
		{"'|V12'", typeOf[record](), true},
		{"[('a', ('>f8', (2,)), (3,))]", typeOf[[3][2]float64](), true},
		{"[('a', (([('x', '|u1')], (2,)), (4,)), (3,))]", typeOf[[24]byte](), true},
		{"[('a', ('<f8', (2,)), (3,))]", typeOf[[3]float64](), false},
		{"[('a', '<u2'), ('b', '|b1'), ('', '|V1'), ('x', '>f4'), (('title', 'y'), '<f4')]", typeOf[record](), true},
		{"[('a', '<u2'), ('', '|V1'), ('b', '|b1'), ('x', '<f4', (2,))]", typeOf[record](), false},
		{"[('a', '<u2'), ('b', '|b1'), ('', '|V1'), ('x', '<f8')]", typeOf[record](), false},
		{"[('a', '<u2'), ('b', '|b1'), ('x', '<f4', (2,))]", typeOf[record](), false},
	} {
		h, err := read(with(c.descr, "()"))
		require.NoError(t, err, c.descr)
		_, err = Decoder(h.Type, c.asked)
		assert.Equal(t, c.fits, err == nil, "%s into %v: %v", c.descr, c.asked, err)
	}
}

func TestAPackedRecordIsRefusedWithTheRemedy(t *testing.T) {
	h, err := read(with("[('a', '<u2'), ('b', '|b1'), ('x', '<f4', (2,))]", "()"))
	require.NoError(t, err)
	_, err = Decoder(h.Type, typeOf[record]())
	assert.ErrorContains(t, err, "align=True")
}

func TestRawBytesNeverMakeABoolThatIsNeitherTrueNorFalse(t *testing.T) {
	h, err := read(with("'|V12'", "()"))
	require.NoError(t, err)
	decode, err := Decoder(h.Type, typeOf[record]())
	require.NoError(t, err)
	data := bytes.Repeat([]byte{9}, 24)
	decode(data)
	assert.Equal(t, bytes.Repeat([]byte{9, 9, 1, 9, 9, 9, 9, 9, 9, 9, 9, 9}, 2), data)
}

func FuzzRead(f *testing.F) {
	for _, text := range otherSpellings {
		f.Add(file(text))
	}
	for _, bad := range badFiles {
		f.Add(bad.file)
	}
	f.Add(Encode(typeOf[bool](), []int{0}))
	f.Add(with("[('a', '>u2'), ('b', [('c', '|b1')]), ('', '|V1'), ('x', '>f4', (2,))]", "(5,)"))
	f.Fuzz(func(t *testing.T, file []byte) {
		h, err := read(file)
		if err != nil {
			return
		}
		size, _ := product(h.Type.size, h.Shape)
		require.LessOrEqual(t, int(h.Offset)+size, len(file))
		for _, asked := range []DType{typeOf[bool](), typeOf[complex64](), typeOf[record](), typeOf[struct{}]()} {
			if decode, _ := Decoder(h.Type, asked); decode != nil {
				decode(slices.Clone(file[h.Offset:][:size]))
			}
		}
	})
}
