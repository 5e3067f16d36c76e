package value

import (
	"encoding"
	"encoding/gob"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// A shape is what can be said of all values of a type.
type shape struct {
	// err says what gob would drop.
	err error
	// open says that values must be looked at too: they may hold interfaces, or cycles.
	open   bool
	paths  []string
	header string
}

var shapes sync.Map // reflect.Type to *shape

func shapeOf(t reflect.Type) *shape {
	cached, _ := shapes.Load(t)
	if s, ok := cached.(*shape); ok {
		return s
	}
	s := &shape{}
	if err := s.explore(t, "", nil); err != nil {
		s.err = fmt.Errorf("a %v cannot be sent whole: %w", t, err)
	}
	s.header = strings.Join(append(s.paths, "\n"), " ")
	shapes.Store(t, s)
	return s
}

func encodesItself(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[gob.GobEncoder]()) || p.Implements(reflect.TypeFor[encoding.BinaryMarshaler]())
}

// explore walks a type that lies at path, within the enclosing ones.
func (s *shape) explore(t reflect.Type, path string, enclosing []reflect.Type) error {
	if t.Kind() == reflect.Interface || slices.Contains(enclosing, t) {
		s.open = true
		return nil
	}
	if encodesItself(t) {
		return nil
	}
	enclosing = append(enclosing, t)
	switch t.Kind() {
	case reflect.Chan, reflect.Func, reflect.UnsafePointer:
		return fmt.Errorf("gob cannot carry the %v%s", t, strings.Replace(path, ".", " in its field ", 1))
	case reflect.Map:
		if err := s.explore(t.Key(), path, enclosing); err != nil {
			return err
		}
		return s.explore(t.Elem(), path, enclosing)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return s.explore(t.Elem(), path, enclosing)
	case reflect.Struct:
		return s.exploreFields(t, path, enclosing)
	default:
		return nil
	}
}

func (s *shape) exploreFields(t reflect.Type, path string, enclosing []reflect.Type) error {
	for field := range t.Fields() {
		fieldPath := path + "." + field.Name
		if !field.IsExported() {
			if field.Name == "_" || field.Type.Size() == 0 {
				continue
			}
			return fmt.Errorf("gob would drop its unexported field %s; export it, or give the type GobEncode and GobDecode", fieldPath[1:])
		}
		s.paths = append(s.paths, fieldPath[1:])
		if err := s.explore(field.Type, fieldPath, enclosing); err != nil {
			return err
		}
	}
	return nil
}
