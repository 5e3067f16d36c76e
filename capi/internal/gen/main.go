// Command gen writes the parts of the C library that follow from its table. It runs in the folder capi.
//
//	gen DIR        writes both ABIs' headers and fronts, the dispatch, and the overlay that adds that to the build
//	gen -constants FILE   writes the constants of package abi
//
// It leaves alone a file that would not change, so that make builds nothing again without need.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"

	"github.com/gorun-mpi/gorun/capi/internal/table"
)

// facts are the two tables.
type facts struct {
	functions []table.Function
	constants []table.Constant
}

func readFacts() (f facts, err error) {
	if f.functions, err = table.Functions(); err == nil {
		f.constants, err = table.Constants()
	}
	return f, err
}

// digest changes with anything that a front and the dispatch must agree on.
func (f facts) digest() uint32 {
	hash := crc32.NewIEEE()
	for i := range f.functions {
		form := table.Form{Function: &f.functions[i], Large: true}
		fmt.Fprintln(hash, form.Prototype(form.Name))
	}
	return hash.Sum32()
}

func main() {
	constants := flag.Bool("constants", false, "write the constants of package abi")
	flag.Parse()
	if err := run(*constants, flag.Arg(0)); err != nil {
		fmt.Fprintln(os.Stderr, "gen:", err)
		os.Exit(1)
	}
}

func run(constants bool, path string) error {
	f, err := readFacts()
	switch {
	case err != nil:
		return err
	case path == "":
		return errors.New("name the place to write to")
	case !constants:
		return f.writeAll(path)
	}
	text, err := f.goConstants()
	if err != nil {
		return err
	}
	return write(path, text)
}

func (f facts) writeAll(dir string) error {
	bodies, err := findBodies("internal")
	if err != nil {
		return err
	}
	dispatch, err := f.dispatch(bodies)
	if err != nil {
		return err
	}
	types, err := os.ReadFile("front/types.h")
	if err != nil {
		return err
	}
	overlay, err := overlayOf("internal/dispatch/functions.go", filepath.Join(dir, "functions.go.txt"))
	if err != nil {
		return err
	}
	err = errors.Join(write(filepath.Join(dir, "functions.go.txt"), dispatch), write(filepath.Join(dir, "overlay.json"), overlay))
	for abi, name := range abiNames {
		own, readErr := os.ReadFile("front/" + name + ".h")
		err = errors.Join(err, readErr,
			write(filepath.Join(dir, name, "mpi.h"), f.header(table.ABI(abi), own, types)),
			write(filepath.Join(dir, name, "functions.c"), f.front(table.ABI(abi))))
	}
	return err
}

var abiNames = [...]string{table.Standard: "standard", table.MPICH: "mpich"}

// overlayOf tells the go command to read a file that is not in the tree.
func overlayOf(seen, stored string) ([]byte, error) {
	seen, err1 := filepath.Abs(seen)
	stored, err2 := filepath.Abs(stored)
	text, err3 := json.Marshal(struct{ Replace map[string]string }{map[string]string{seen: stored}})
	return text, errors.Join(err1, err2, err3)
}

func write(path string, text []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, text) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o666)
}

// A source is a file that is being written.
type source struct{ bytes.Buffer }

func (s *source) line(format string, values ...any) { fmt.Fprintf(s, format+"\n", values...) }
