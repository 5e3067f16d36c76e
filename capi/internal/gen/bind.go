package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gorun-mpi/gorun/capi/internal/table"
)

// A binder writes the statements that take one function's arguments from the frame c to its body, and its results back.
//
// The body takes the inputs and the arrays in order, after an optional *abi.Call. It returns either all the other outputs,
// or none of them, and then takes a pointer for each in its place. A last result may be an error.
type binder struct {
	facts
	fn *table.Function
	// params and results are the body's types that have not been matched yet.
	params, results []string
	returnsOutputs  bool

	// first looks up the object whose handler gets the errors, since that one is checked first.
	first, before, after source
	args, receivers      []string
}

func (f facts) bind(fn *table.Function, body *body) (string, error) {
	b := &binder{facts: f, fn: fn, params: body.params, results: body.results}
	fails := len(b.results) > 0 && b.results[len(b.results)-1] == "error"
	if fails {
		b.results = b.results[:len(b.results)-1]
	}
	b.returnsOutputs = len(b.results) > 0
	if len(b.params) > 0 && b.params[0] == "*abi.Call" {
		b.params, b.args = b.params[1:], []string{"c"}
	}
	for i, p := range fn.Params {
		if err := b.param(i, p); err != nil {
			return "", fmt.Errorf("%s: %w", p.Name, err)
		}
	}
	if len(b.params)+len(b.results) > 0 {
		return "", errors.New("the Go function has too many parameters or results")
	}
	call := fmt.Sprintf("%s.%s(%s)", body.folder, body.name, strings.Join(b.args, ", "))
	if fails {
		b.receivers = append(b.receivers, "err")
	} else {
		call += "\nvar err error"
	}
	if len(b.receivers) > 0 {
		call = strings.Join(b.receivers, ", ") + " := " + call
	}
	return fmt.Sprintf("%s%s%s\n%sreturn err\n", &b.first, &b.before, call, &b.after), nil
}

// take matches the next of the body's types, which must be one of those allowed.
func take(from *[]string, allowed ...string) (string, error) {
	if len(*from) == 0 || !slices.Contains(allowed, (*from)[0]) {
		return "", fmt.Errorf("the Go function needs %s here, but what is left is %v", strings.Join(allowed, " or "), *from)
	}
	taken := (*from)[0]
	*from = (*from)[1:]
	return taken, nil
}

// pass matches a parameter that has only one type.
func (b *binder) pass(goType, format string, values ...any) error {
	b.args = append(b.args, fmt.Sprintf(format, values...))
	_, err := take(&b.params, goType)
	return err
}

// refuse fails the call if a condition holds, as it does when a pointer is null.
func (b *binder) refuse(p table.Param, class, format string, values ...any) {
	b.before.line("if %s { return object.Null(abi.%s, %q) }", fmt.Sprintf(format, values...), class, p.Name)
}

func (b *binder) param(i int, p table.Param) error {
	switch class := p.Kind.Class; {
	case p.Kind.Name == "length":
		b.refuse(p, "ErrArg", "!c.Address(%d).Valid()", i)
		return nil // the text before it fills it
	case p.Array:
		return b.array(i, p)
	case class == table.Status:
		return b.status(i, p)
	case class == table.Text:
		return b.text(i, p)
	case class == table.String:
		b.refuse(p, p.Kind.Go, "!c.Address(%d).Valid()", i)
		return b.pass("string", "c.Address(%d).Text()", i)
	case class == table.Callback && p.Kind.Large != "":
		return b.pass("abi."+p.Kind.Go, "abi.%s{Address: c.Address(%d), Large: c.Large}", p.Kind.Go, i)
	case class == table.Callback:
		return b.pass("abi."+p.Kind.Go, "abi.%s(c.Address(%d))", p.Kind.Go, i)
	case p.Direction == table.In || p.Kind.Name == "chars":
		return b.input(i, p)
	default:
		return b.output(i, p)
	}
}

func (b *binder) input(i int, p table.Param) error {
	switch {
	case p.Kind.Class == table.Handle:
		goType, err := take(&b.params, objectType(p), "abi.Handle")
		b.handle(i, p, goType, fmt.Sprintf("%s.In(c.Int(%d))", kindOf(p), i))
		return err
	case p.Kind.Name == "data" || p.Kind.Name == "buffer":
		return b.pass("abi.Address", "abi.Address(abi.BufferValues.In(c.Int(%d)))", i)
	case p.Kind.Class == table.Address:
		return b.pass("abi.Address", "c.Address(%d)", i)
	case p.Kind.Name == "flag":
		return b.pass("bool", "c.Int(%d) != 0", i)
	default:
		return b.pass("int", "%s", b.translated(p, "In", fmt.Sprintf("c.Int(%d)", i)))
	}
}

func objectType(p table.Param) string { return "*object." + camel(p.Kind.Name) }
func kindOf(p table.Param) string     { return "abi." + camel(p.Kind.Name) + "Kind" }

// handle passes a handle as it is, or else its object. Only an Info may be null.
func (b *binder) handle(i int, p table.Param, goType, handle string) {
	if goType == "abi.Handle" {
		b.args = append(b.args, handle)
		return
	}
	to, bad := &b.before, fmt.Sprintf("a%d == nil", i)
	if p.Kind.Name == "info" && p.Direction == table.In {
		bad += fmt.Sprintf(" && h%d != abi.InfoNull", i)
	}
	if p.Direction == table.In && slices.Contains([]string{"comm", "win", "file"}, p.Kind.Name) {
		to = &b.first
	}
	to.line("h%d := %s\na%[1]d := object.%[3]ss.Lookup(h%[1]d)", i, handle, camel(p.Kind.Name))
	if b.isTypeOfBuffer(i) { // MPICH lets a program pass a null type with no items
		to.line("if a%d == nil && h%[1]d == abi.TypeNull && c.Int(%d) == 0 { a%[1]d = object.Datatypes.Lookup(abi.TypeByte) }", i, i-1)
	}
	to.line("if %s { return object.%ss.Invalid(h%d) }", bad, camel(p.Kind.Name), i)
	b.args = append(b.args, fmt.Sprint("a", i))
}

// isTypeOfBuffer reports whether a parameter is the last of a buffer, a count and a datatype.
func (b *binder) isTypeOfBuffer(i int) bool {
	p := b.fn.Params
	return i >= 2 && p[i-2].Kind.Class == table.Address && p[i-1].Kind.Name == "count" && !p[i-1].Array && p[i].Kind.Name == "datatype"
}

// translated takes a number In from the program's ABI, or Out to it.
func (b *binder) translated(p table.Param, way, value string) string {
	if !b.translates(p.Kind) {
		return value
	}
	return fmt.Sprintf("abi.%sValues.%s(%s)", camel(p.Kind.Name), way, value)
}

// wide says whether a number takes 8 bytes.
func wide(p table.Param) string {
	if p.Kind.C == "int" && p.Kind.Large != "" {
		return "c.Large"
	}
	return fmt.Sprint(p.Kind.C != "int")
}

func (b *binder) status(i int, p table.Param) error {
	b.before.line("a%d, ok%[1]d := c.Status(%[1]d)", i)
	if p.Direction == table.Out {
		b.refuse(p, "ErrArg", "!ok%d", i)
	} else {
		b.refuse(p, "ErrArg", "!ok%d || a%[1]d.Ignored()", i)
	}
	return b.pass("abi.Status", "a%d", i)
}

func (b *binder) text(i int, p table.Param) error {
	b.refuse(p, "ErrArg", "!c.Address(%d).Valid()", i)
	b.receivers = append(b.receivers, fmt.Sprint("r", i))
	store := fmt.Sprintf("c.Address(%d).SetText(r%[1]d, abi.%s.Value())", i, camel(p.Length))
	if i+1 < len(b.fn.Params) && b.fn.Params[i+1].Kind.Name == "length" {
		store = fmt.Sprintf("c.Address(%d).SetInt(false, %s)", i+1, store)
	}
	b.after.line("%s", store)
	_, err := take(&b.results, "string")
	return err
}

func (b *binder) array(i int, p table.Param) error {
	length := fmt.Sprintf("c.Int(%d)", b.fn.Index(p.Length))
	if p.Kind.Class == table.Status {
		b.before.line("a%d, ok%[1]d := c.Status(%[1]d)", i)
		b.refuse(p, "ErrArg", "!ok%d && %s > 0", i, length)
		return b.pass("abi.Statuses", "abi.Statuses(a%d)", i)
	}
	if p.Length != "" {
		b.refuse(p, "ErrArg", "!c.Address(%d).Valid() && %s > 0", i, length)
	}
	if p.Kind.Class == table.Handle {
		return b.pass("abi.Handles", "abi.Handles{Address: c.Address(%d), Kind: &%s}", i, kindOf(p))
	}
	ints := fmt.Sprintf("abi.Ints{Address: c.Address(%d), Wide: %s", i, wide(p))
	if b.translates(p.Kind) {
		ints += fmt.Sprintf(", Family: &abi.%sValues", camel(p.Kind.Name))
	}
	if p.Kind.Name == "range" {
		length = "3*" + length
	}
	if p.Length != "" && p.Direction != table.Out && len(b.params) > 0 && b.params[0] == "[]int" {
		return b.pass("[]int", "%s}.Slice(%s)", ints, length)
	}
	return b.pass("abi.Ints", "%s}", ints)
}

// A cell is the place that an output points to. load is an expression, and store a format that takes one.
type cell struct{ goType, load, store string }

func (b *binder) cellOf(i int, p table.Param) cell {
	at := fmt.Sprintf("c.Address(%d)", i)
	switch {
	case p.Kind.Class == table.Handle:
		return cell{"abi.Handle", kindOf(p) + ".Load(" + at + ")", kindOf(p) + ".Store(" + at + ", %s)"}
	case p.Kind.Name == "buffer":
		return cell{"abi.Address", "abi.Address(abi.BufferValues.In(" + at + ".Int(true)))", at + ".SetInt(true, abi.BufferValues.Out(int(%s)))"}
	case p.Kind.Class == table.Address:
		return cell{"abi.Address", "abi.Address(" + at + ".Int(true))", at + ".SetInt(true, int(%s))"}
	case p.Kind.Name == "flag":
		return cell{"bool", "false", at + ".SetFlag(%s)"}
	default:
		return cell{"int", b.translated(p, "In", at+".Int("+wide(p)+")"), at + ".SetInt(" + wide(p) + ", " + b.translated(p, "Out", "%s") + ")"}
	}
}

func (b *binder) output(i int, p table.Param) error {
	at, present := b.cellOf(i, p), "true"
	if p.OnlyLarge {
		present = "c.Large"
	}
	class := "ErrArg"
	if p.Kind.Name == "request" && p.Direction != table.Out {
		class = "ErrRequest"
	}
	b.refuse(p, class, "%s && !c.Address(%d).Valid()", present, i)
	switch {
	case p.Direction == table.Out && b.returnsOutputs:
		return b.result(i, p, at, present)
	case p.Direction != table.Out && p.Kind.Class == table.Handle && len(b.params) > 0 && b.params[0] == objectType(p):
		b.params = b.params[1:]
		b.handle(i, p, objectType(p), at.load)
		if p.Direction == table.Freed {
			b.after.line("if err == nil { "+at.store+" }", kindOf(p)+".Null")
		}
		return nil
	}
	// What the body leaves alone stays as it was, but for a flag.
	b.before.line("var a%d %s\nif %s { a%[1]d = %[4]s }", i, at.goType, present, at.load)
	if at.goType == "bool" {
		b.after.line(at.store, fmt.Sprint("a", i))
	} else {
		b.before.line("old%d := a%[1]d", i)
		b.after.line("if %s && a%d != old%[2]d { %s }", present, i, fmt.Sprintf(at.store, fmt.Sprint("a", i)))
	}
	return b.pass("*"+at.goType, "&a%d", i)
}

func (b *binder) result(i int, p table.Param, at cell, present string) error {
	allowed, value := []string{at.goType}, fmt.Sprint("r", i)
	if p.Kind.Class == table.Handle {
		allowed = append(allowed, objectType(p))
	}
	goType, err := take(&b.results, allowed...)
	b.receivers = append(b.receivers, value)
	if goType != at.goType {
		b.after.line("h%d := %s.Null\nif r%[1]d != nil { h%[1]d = r%[1]d.Handle }", i, kindOf(p))
		value = fmt.Sprint("h", i)
	}
	b.after.line("if %s { %s }", present, fmt.Sprintf(at.store, value))
	return err
}
