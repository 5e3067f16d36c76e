// Package value encodes Go values with encoding/gob, and refuses those of which gob would lose a part in silence.
package value

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// An encoded value starts with the paths of its type's fields, so that the receiver can tell if it lacks one.
//
//	| paths, each followed by a space | newline | gob of a box |
//
// What stands in for a value that could not be encoded starts with a byte that no path does.
//
//	| 0 | the cause |
const failureMark = "\x00"

// A box lets gob take what it refuses at the top: an interface, an empty struct, or nil, for which V is nil.
// The array keeps a zero from being left out, as it would be in a field: a pointer to one would arrive as nil.
type box[T any] struct{ V *[1]T }

// Encode returns v's encoding, which is never empty.
func Encode[T any](v T) (encoded []byte, err error) {
	s := shapeOf(reflect.TypeFor[T]())
	if s.err != nil {
		return nil, s.err
	}
	boxed := box[T]{&[1]T{v}}
	top := reflect.ValueOf(boxed.V).Elem().Index(0)
	if s.open {
		if err := new(inspector).inspect(top); err != nil {
			return nil, err
		}
	}
	if kind := top.Kind(); (kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Map) && top.IsNil() {
		boxed.V = nil
	}
	out := bytes.NewBufferString(s.header)
	if err := gob.NewEncoder(out).Encode(boxed); err != nil {
		return nil, fmt.Errorf("cannot encode a %v: %w", reflect.TypeFor[T](), err)
	}
	return out.Bytes(), nil
}

// EncodeFailure returns what to send in place of a value that [Encode] refused. [Decode] gives the cause back.
func EncodeFailure(cause error) []byte { return []byte(failureMark + cause.Error()) }

// Decode returns the value that was encoded, if a T can hold all of it.
func Decode[T any](encoded []byte) (T, error) {
	var zero T
	if cause, failed := bytes.CutPrefix(encoded, []byte(failureMark)); failed {
		return zero, errors.New(string(cause))
	}
	t := reflect.TypeFor[T]()
	s := shapeOf(t)
	if s.err != nil {
		return zero, s.err
	}
	end := bytes.IndexByte(encoded, '\n') + 1
	if end == 0 {
		return zero, errors.New("the message is not an encoded value")
	}
	if string(encoded[:end]) != s.header {
		for path := range strings.FieldsSeq(string(encoded[:end])) {
			if !slices.Contains(s.paths, path) {
				return zero, fmt.Errorf("the value has a field %s, which a %v lacks", path, t)
			}
		}
	}
	var boxed box[T]
	if err := gob.NewDecoder(bytes.NewReader(encoded[end:])).Decode(&boxed); err != nil {
		return zero, fmt.Errorf("the value does not fit a %v: %w", t, err)
	}
	if boxed.V == nil {
		return zero, nil
	}
	return boxed.V[0], nil
}
