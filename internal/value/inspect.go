package value

import (
	"fmt"
	"reflect"
)

// An inspector walks a value for what its type does not show: a type inside an
// interface that would lose a field, or a cycle, on which gob overflows the stack.
type inspector struct {
	depth  int
	onPath map[visit]bool
}

type visit struct {
	address uintptr
	length  int
	t       reflect.Type
}

// shallow is the depth down to which cycles are not looked for. Any cycle goes deeper.
const shallow = 64

func (in *inspector) inspect(v reflect.Value) error {
	if s := shapeOf(v.Type()); s.err != nil || !s.open {
		return s.err
	}
	in.depth++
	defer func() { in.depth-- }()
	if kind := v.Kind(); in.depth > shallow && (kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice) {
		here := visit{address: v.Pointer(), t: v.Type()}
		if kind == reflect.Slice {
			here.length = v.Len()
		}
		if in.onPath[here] {
			return fmt.Errorf("the value holds a cycle through a %v, which gob cannot carry", v.Type())
		}
		if in.onPath == nil {
			in.onPath = map[visit]bool{}
		}
		in.onPath[here] = true
		defer delete(in.onPath, here)
	}
	for _, part := range parts(v) {
		if err := in.inspect(part); err != nil {
			return err
		}
	}
	return nil
}

func parts(v reflect.Value) (parts []reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if !v.IsNil() {
			parts = append(parts, v.Elem())
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			parts = append(parts, v.Index(i))
		}
	case reflect.Map:
		for key, element := range v.Seq2() {
			parts = append(parts, key, element)
		}
	case reflect.Struct:
		for field, element := range v.Fields() {
			if field.IsExported() {
				parts = append(parts, element)
			}
		}
	default:
	}
	return parts
}
