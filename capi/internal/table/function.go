package table

import (
	"cmp"
	_ "embed" // for the table
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

//go:embed functions.txt
var functionsText string

// A Function is a row of the table, which stands for the int form, any large-count form, and their profiling names.
type Function struct {
	Name   string
	Params []Param
	// Result is nil if the function returns an error code.
	Result   *Kind
	Variadic bool

	Anytime, Local, Wrapped, OnlyMPICH, Unsupported, Quiet, Opaque bool
}

// A Direction says which way a parameter goes.
type Direction string

// The directions.
const (
	In    Direction = ""
	Out   Direction = ">"
	InOut Direction = "&"
	Freed Direction = "~"
)

// A Param is a parameter.
type Param struct {
	Name string
	Kind *Kind
	Direction
	Array bool
	// Length names the parameter that holds an array's length, if one does, or the limit of a text.
	Length    string
	OnlyLarge bool
}

// Functions returns all the functions.
func Functions() ([]Function, error) { return parseFunctions(functionsText) }

func parseFunctions(text string) (all []Function, err error) {
	earlier := map[string][]Param{}
	for heading, words := range rows(text) {
		var f Function
		marks := map[string]*bool{
			"anytime": &f.Anytime, "local": &f.Local, "wrapped": &f.Wrapped, "mpich": &f.OnlyMPICH,
			"unsupported": &f.Unsupported, "quiet": &f.Quiet, "opaque": &f.Opaque,
		}
		for _, word := range heading {
			if marks[word] == nil {
				return nil, fmt.Errorf("@ %s means nothing", word)
			}
			*marks[word] = true
		}
		if f.Opaque {
			for _, f.Name = range words {
				all = append(all, f)
			}
			continue
		}
		f.Name = fullName(words[0])
		for _, word := range words[1:] {
			if !f.add(word, earlier) {
				return nil, fmt.Errorf("%s: %s means nothing", f.Name, word)
			}
		}
		if earlier[words[0]] = f.Params; unicode.IsUpper(rune(words[0][0])) {
			all = append(all, f)
		}
	}
	return all, nil
}

var paramForm = regexp.MustCompile(`^(\+?)([>&~]?)(\w+)(?::(\w+))?(\[(\w*)\])?$`)

// add reports whether it has understood a word of f's row.
func (f *Function) add(word string, earlier map[string][]Param) bool {
	switch {
	case word == "...":
		f.Variadic = true
		return true
	case word[0] == '=':
		f.Result = KindOf(word[1:])
		return f.Result != nil
	case word[0] == '$':
		f.Params = append(f.Params, earlier[word[1:]]...)
		return earlier[word[1:]] != nil
	}
	m := paramForm.FindStringSubmatch(word)
	if m == nil {
		return false
	}
	p := Param{OnlyLarge: m[1] != "", Direction: Direction(m[2]), Name: m[3], Kind: KindOf(m[4]), Length: m[6]}
	if m[4] == "" {
		p.Kind = cmp.Or(KindOf(p.Name), KindOf("int"))
	}
	if p.Kind == nil {
		return false
	}
	p.Array = m[5] != "" && p.Kind.Class != Text
	f.Params = append(f.Params, p)
	return !p.Array || p.Length == "" || f.Index(p.Length) >= 0
}

// Index returns the place of the parameter with this name, or -1.
func (f *Function) Index(name string) int {
	return slices.IndexFunc(f.Params, func(p Param) bool { return p.Name == name })
}

// A Form is a function as C declares it.
type Form struct {
	*Function
	Large bool
}

// Forms returns the forms that the function has in an ABI.
func (f *Function) Forms(abi ABI) []Form {
	switch {
	case f.OnlyMPICH && abi != MPICH:
		return nil
	case slices.ContainsFunc(f.Params, func(p Param) bool { return p.Kind.Large != "" }):
		return []Form{{f, false}, {f, true}}
	default:
		return []Form{{f, false}}
	}
}

// Symbol is the form's name.
func (f Form) Symbol() string {
	if f.Large {
		return f.Name + "_c"
	}
	return f.Name
}

// Has reports whether the form has this parameter of its function.
func (f Form) Has(p Param) bool { return f.Large || !p.OnlyLarge }

// Prototype declares a C function of this form's type, under any name.
func (f Form) Prototype(name string) string {
	var params []string
	for _, p := range f.Params {
		if f.Has(p) {
			params = append(params, p.declare(f.Large))
		}
	}
	if f.Variadic {
		params = append(params, "...")
	}
	return fmt.Sprintf("%s %s(%s)", cmp.Or(f.Result, KindOf("int")).C, name, cmp.Or(strings.Join(params, ", "), "void"))
}

// declare writes an array as a pointer, since compilers warn when a sentinel is passed for an array.
func (p Param) declare(large bool) string {
	switch c := p.Kind.CType(large); {
	case p.Kind.Name == "range":
		return fmt.Sprintf("%s (*%s)[3]", c, p.Name)
	case strings.HasSuffix(c, "*"):
		return c + p.Name
	case p.Direction != In:
		return c + " *" + p.Name
	case p.Array || p.Kind.Class == Status:
		return "const " + c + " *" + p.Name
	default:
		return c + " " + p.Name
	}
}
