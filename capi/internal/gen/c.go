package main

import (
	"fmt"
	"strings"

	"github.com/gorun-mpi/gorun/capi/internal/table"
)

// header returns an ABI's mpi.h, given its own types and those that both have.
func (f facts) header(abi table.ABI, own, common []byte) []byte {
	var s source
	s.line("/* gorun's header for MPI 5.0. It is generated. */\n#ifndef GORUN_MPI_H\n#define GORUN_MPI_H\n\n#include <stdint.h>\n")
	s.line("#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n%s\n%s", own, common)
	for _, c := range f.constants {
		switch {
		case !c.In[abi]:
		case c.C != "":
			s.line("#define %s ((%s)%#x)", c.Name, c.C, c.Value[abi])
		case c.Value[abi] < 0:
			s.line("#define %s (%d)", c.Name, c.Value[abi])
		default:
			s.line("#define %s %d", c.Name, c.Value[abi])
		}
	}
	for _, prefix := range []string{"", "P"} {
		s.line("")
		for i := range f.functions {
			for _, form := range f.functions[i].Forms(abi) {
				s.line("%s;", form.Prototype(prefix+form.Symbol()))
			}
		}
	}
	s.line("\n#ifdef __cplusplus\n}\n#endif\n#endif")
	return s.Bytes()
}

// front returns the C functions of an ABI, which front.c includes. Each is numbered from 1, by its place in the table.
func (f facts) front(abi table.ABI) []byte {
	var s source
	s.line("#define TABLE_DIGEST %#x", f.digest())
	s.line("static const char names[][48] = {") // pointers would have to be relocated
	for i := range f.functions {
		s.line("%q,", f.functions[i].Name)
	}
	s.line("};")
	for i := range f.functions {
		for _, form := range f.functions[i].Forms(abi) {
			name, number := form.Symbol(), i+1
			s.line("%s __attribute__((weak, alias(\"P%s\")));", form.Prototype(name), name)
			switch {
			case form.Local:
			case form.Wrapped:
				s.line("INLINE %s { %s }", form.Prototype("go_"+name), crossing(form, number))
			default:
				s.line("%s { %s }", form.Prototype("P"+name), crossing(form, number))
			}
		}
	}
	return s.Bytes()
}

// crossing returns the statements that take a call into Go.
func crossing(form table.Form, number int) string {
	var s strings.Builder
	s.WriteString("struct frame frame_; ")
	for i, p := range form.Params {
		value := "0"
		if form.Has(p) {
			value = "(intptr_t)" + p.Name
		}
		fmt.Fprintf(&s, "frame_.args[%d] = %s; ", i, value)
	}
	return s.String() + fmt.Sprintf("return cross(&frame_, %d, %t);", number, form.Large)
}
