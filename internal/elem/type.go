// Package elem names the types that can be sent as raw memory, and views slices of them as bytes.
package elem

import (
	"fmt"
	"hash/fnv"
	"io"
	"reflect"
	"sync"
)

// A Type identifies a layout, the same in every program: names play no part in it.
// A number or a bool is its reflect.Kind. An array or struct is a hash, over its size:
//
//	| 1 | hash 39 | size 24 |
type Type uint64

const (
	// Invalid stands for every type that holds a pointer.
	Invalid Type = 0
	// Byte is the type that can receive any other.
	Byte = Type(reflect.Uint8)
	// Value marks a message that holds an encoded Go value.
	Value = Type(reflect.Interface)

	composite Type = 1 << 63
	sizeMask  Type = 1<<24 - 1
)

// Of returns the Type of T.
func Of[T any]() Type {
	t := reflect.TypeFor[T]()
	if kind := t.Kind(); kind <= reflect.Complex128 {
		return Type(kind)
	}
	return ofComposite(t)
}

var composites sync.Map // reflect.Type to Type

func ofComposite(t reflect.Type) Type {
	cached, _ := composites.Load(t)
	if known, ok := cached.(Type); ok {
		return known
	}
	result := Invalid
	if hash := fnv.New64a(); describe(hash, t) {
		sum := hash.Sum64()
		result = composite | Type(sum^sum<<40)&^sizeMask | min(Type(t.Size()), sizeMask)
	}
	composites.Store(t, result)
	return result
}

// describe writes out a layout, and reports whether it is free of pointers.
func describe(w io.Writer, t reflect.Type) bool {
	_, _ = fmt.Fprintf(w, "(%d %d", t.Kind(), t.Size())
	plain := t.Kind() <= reflect.Complex128
	switch t.Kind() {
	case reflect.Array:
		_, _ = fmt.Fprintf(w, " %d", t.Len())
		plain = describe(w, t.Elem())
	case reflect.Struct:
		plain = true
		for field := range t.Fields() {
			_, _ = fmt.Fprintf(w, " %d", field.Offset)
			plain = plain && describe(w, field.Type)
		}
	default:
	}
	_, _ = fmt.Fprint(w, ")")
	return plain
}

// Valid reports whether the type can be sent as raw memory.
func (t Type) Valid() bool { return t != Invalid }

func (t Type) String() string {
	switch {
	case t == Byte:
		return "byte"
	case t == Value:
		return "encoded value"
	case t&composite == 0:
		return reflect.Kind(t).String()
	default:
		return fmt.Sprintf("%d-byte array or struct (layout %04x)", t&sizeMask, uint16(t>>24))
	}
}
