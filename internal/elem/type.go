// Package elem names the types that can be sent as raw memory, and views slices of them as bytes.
package elem

import (
	"fmt"
	"hash/fnv"
	"io"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/half"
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
	if t := Recent[T](); t.Valid() {
		return t
	}
	return lookUp(reflect.TypeFor[T](), identity[T]())
}

// Recent is Of if that was asked of T lately, and otherwise Invalid. It is inlined.
func Recent[T any]() Type {
	id := identity[T]()
	if e := recent[id/32%recentTypes].Load(); e != nil && e.identity == id {
		return e.Type
	}
	return Invalid
}

type entry struct {
	Type
	identity uintptr
}

const recentTypes = 1024

var (
	recent  [recentTypes]atomic.Pointer[entry]
	entries sync.Map // reflect.Type to *entry
)

func lookUp(t reflect.Type, id uintptr) Type {
	cached, found := entries.Load(t)
	if !found {
		cached, _ = entries.LoadOrStore(t, &entry{classify(t), id})
	}
	e := cached.(*entry)
	recent[id/32%recentTypes].Store(e)
	return e.Type
}

func classify(t reflect.Type) Type {
	if t.Kind() <= reflect.Complex128 {
		return Type(t.Kind())
	}
	hash := fnv.New64a()
	if !describe(hash, t) {
		return Invalid
	}
	sum := hash.Sum64()
	return composite | Type(sum^sum<<40)&^sizeMask | min(Type(t.Size()), sizeMask)
}

// describe writes out a layout, and reports whether it is free of pointers.
func describe(w io.Writer, t reflect.Type) bool {
	_, _ = fmt.Fprintf(w, "(%d %d", t.Kind(), t.Size())
	plain := t.Kind() <= reflect.Complex128
	switch t.Kind() {
	case reflect.Uint16:
		if t == reflect.TypeFor[half.Float16]() || t == reflect.TypeFor[half.BFloat16]() { // numbers that have no Kind
			_, _ = fmt.Fprint(w, " ", t.Name())
		}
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
