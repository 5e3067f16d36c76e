package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/gorun-mpi/gorun/internal/half"
)

// A DType is the type of an element: a scalar, or a record of fields.
type DType struct {
	kind    byte // NumPy's letter
	size    int  // in bytes
	swapped bool // its byte order is not this machine's
	fields  []field
	name    string
}

// A field is count values that follow each other in a record. Padding is no field.
type field struct {
	DType
	offset, count int
}

// The kinds that are told apart here.
const (
	boolKind    = 'b'
	intKind     = 'i'
	uintKind    = 'u'
	floatKind   = 'f'
	complexKind = 'c'
	bytesKind   = 'S'
	unicodeKind = 'U'
	voidKind    = 'V' // raw bytes, or a record
)

var scalarNames = map[byte]string{intKind: "int", uintKind: "uint", floatKind: "float", complexKind: "complex"}

// nativeOrder and swappedOrder are NumPy's signs for this machine's byte order, and for the other.
var nativeOrder, swappedOrder = func() (string, string) {
	if binary.NativeEndian.Uint16([]byte{1, 0}) == 1 {
		return "<", ">"
	}
	return ">", "<"
}()

// String names t for an error.
func (t DType) String() string { return t.name }

// Size is that of an element, in bytes.
func (t DType) Size() int { return t.size }

// descr is what stands for t in a header. A record is so many raw bytes.
func (t DType) descr() string {
	order := nativeOrder
	if t.size == 1 || t.kind == voidKind {
		order = "|"
	}
	return fmt.Sprintf("%s%c%d", order, t.kind, t.size)
}

// TypeOf describes a Go type that has no pointers.
func TypeOf(t reflect.Type) DType {
	d := DType{kind: voidKind, size: int(t.Size())}
	switch k := t.Kind(); {
	case wraps[half.Float16](t):
		d.kind = floatKind
	case wraps[half.BFloat16](t): // NumPy has no such number
	case k == reflect.Bool:
		d.kind = boolKind
	case k <= reflect.Int64:
		d.kind = intKind
	case k <= reflect.Uintptr:
		d.kind = uintKind
	case k <= reflect.Float64:
		d.kind = floatKind
	case k <= reflect.Complex128:
		d.kind = complexKind
	case k == reflect.Array:
		d.fields = []field{{TypeOf(t.Elem()), 0, t.Len()}}
	case k == reflect.Struct:
		d.fields = []field{}
		for f := range t.Fields() {
			if f.Name != "_" {
				d.fields = append(d.fields, field{TypeOf(f.Type), int(f.Offset), 1})
			}
		}
	}
	d.name = fmt.Sprintf("%v ('%s')", t, d.descr())
	return d
}

// wraps reports a struct that is nothing but a T, as a binding's 16-bit floats are.
func wraps[T any](t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() == 1 && t.Field(0).Type == reflect.TypeFor[T]()
}

var errObjects = errors.New("it holds pickled Python objects; convert them with astype before numpy.save")

func parseDType(l *literal) (DType, error) {
	switch l.kind {
	case stringLiteral:
		return parseScalar(l.text)
	case listLiteral:
		return parseRecord(l.items)
	default:
		return DType{}, errors.New("a type is neither a string nor a list of fields")
	}
}

// scalarSyntax is a byte order, a kind, a size, and the unit of a time.
var scalarSyntax = regexp.MustCompile(`^([<>|=]?)([biufcmMSUVO])(\d{0,10})(\[\w{1,20}\])?$`)

func parseScalar(text string) (DType, error) {
	parts := scalarSyntax.FindStringSubmatch(text)
	if parts != nil && parts[2] == "O" {
		return DType{}, errObjects
	}
	if parts == nil || parts[3] == "" {
		return DType{}, fmt.Errorf("the type %.40q is unknown", text)
	}
	t := DType{kind: parts[2][0], swapped: parts[1] == swappedOrder, name: "'" + text + "'"}
	t.size, _ = strconv.Atoi(parts[3])
	switch name := scalarNames[t.kind]; {
	case name != "":
		t.name = fmt.Sprintf("%s%d (%s)", name, 8*t.size, t.name)
	case t.kind == boolKind:
		t.name = fmt.Sprintf("bool (%s)", t.name)
	case t.kind == voidKind:
		t.name = fmt.Sprintf("raw bytes (%s)", t.name)
	case t.kind == unicodeKind:
		t.size *= 4 // it counts characters
	}
	return t, nil
}

// parseRecord takes fields of the form (name, type) or (name, type, shape). Padding is raw bytes with no name.
func parseRecord(items []literal) (DType, error) {
	const longestList = 8
	record := DType{kind: voidKind, fields: []field{}}
	var names []string
	for _, item := range items {
		if item.kind != tupleLiteral || len(item.items) < 2 || len(item.items) > 3 {
			return DType{}, errors.New("a field is not a tuple of a name, a type and perhaps a shape")
		}
		t, shape, err := parseSubarray(item.items[1:])
		if err != nil {
			return DType{}, err
		}
		size, ok := product(t.size, shape)
		if !ok || size > math.MaxInt-record.size {
			return DType{}, errors.New("a record is too large")
		}
		name := item.items[0]
		if isPadding := name.kind == stringLiteral && name.text == "" && t.isRaw(); !isPadding && size > 0 {
			record.fields = append(record.fields, field{t, record.size, size / t.size})
			names = append(names, fmt.Sprintf("%d %.60v at %d", size/t.size, t, record.size))
		}
		record.size += size
	}
	if len(names) > longestList {
		names = append(names[:longestList], "and more")
	}
	record.name = fmt.Sprintf("records of %d bytes {%s}", record.size, strings.Join(names, ", "))
	return record, nil
}

// parseSubarray takes a type and perhaps a shape. In an array of arrays, the type is itself such a pair.
func parseSubarray(items []literal) (t DType, shape []int, err error) {
	if inner := &items[0]; inner.kind == tupleLiteral && len(inner.items) == 2 {
		t, shape, err = parseSubarray(inner.items)
	} else {
		t, err = parseDType(inner)
	}
	if err != nil || len(items) == 1 {
		return t, shape, err
	}
	outer, err := parseShape(&items[1])
	return t, append(outer, shape...), err
}

// isRaw reports bytes of which a file says nothing more.
func (t DType) isRaw() bool { return t.kind == voidKind && t.fields == nil }
