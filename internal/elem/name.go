package elem

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Composite reports whether t is an array or a struct, whose name only a process that uses it knows.
func (t Type) Composite() bool { return t&composite != 0 }

// String names t as this process knows it.
func (t Type) String() string {
	switch {
	case t == Byte:
		return "byte"
	case t == Value:
		return "encoded value"
	case !t.Composite():
		return reflect.Kind(t).String()
	}
	if name, known := Names()[t]; known {
		return name
	}
	return fmt.Sprintf("%d-byte array or struct", t&sizeMask)
}

// Names returns the names of the arrays and structs that this process has used. Those that
// share a layout cannot be told apart, so their name is a list: "main.point or main.size".
func Names() map[Type]string {
	const longestList = 3
	lists := map[Type][]string{}
	for goType, e := range entries.Range {
		if t := e.(*entry).Type; t.Composite() {
			lists[t] = append(lists[t], goType.(reflect.Type).String())
		}
	}
	names := make(map[Type]string, len(lists))
	for t, list := range lists {
		slices.Sort(list)
		if list = slices.Compact(list); len(list) > longestList {
			list = append(list[:longestList], "the like")
		}
		names[t] = strings.Join(list, " or ")
	}
	return names
}
