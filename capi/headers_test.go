//go:build ctest

package capi

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/capi/internal/table"
)

var abis = []struct {
	table.ABI
	name, header, theirs, ours string
}{
	{table.Standard, "standard", "mpi_abi.h", "lib/libmpi_abi.so.1", "lib/libmpi_abi.so.1"},
	{table.MPICH, "mpich", "mpi.h", "lib/libmpi.so.12", "lib/mpich/libmpi.so.12"},
}

func writeSource(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

// A declaration that differs from an earlier one does not compile.
func TestSignaturesAreThoseOfMPICHsHeaders(t *testing.T) {
	functions, err := table.Functions()
	require.NoError(t, err)
	for _, abi := range abis {
		text := fmt.Sprintf("#include <%s>\n", abi.header)
		for i := range functions {
			for _, form := range functions[i].Forms(abi.ABI) {
				if !form.Opaque {
					text += form.Prototype("("+form.Symbol()+")") + ";\n"
				}
			}
		}
		succeed(t, "cc", "-fsyntax-only", "-w", "-I"+mpich+"/include", writeSource(t, "declare.c", text))
	}
}

func TestConstantsAndLayoutsAreThoseOfMPICHsHeaders(t *testing.T) {
	constants, err := table.Constants()
	require.NoError(t, err)
	for _, abi := range abis {
		values := []string{"sizeof(MPI_Status)", "offsetof(MPI_Status, MPI_SOURCE)", "offsetof(MPI_Status, MPI_TAG)", "offsetof(MPI_Status, MPI_ERROR)",
			"sizeof(MPI_Comm)", "sizeof(MPI_File)", "sizeof(MPI_Aint)", "sizeof(MPI_Count)", "sizeof(MPI_Offset)"}
		for _, c := range constants {
			if c.In[abi.ABI] && (abi.ABI == table.MPICH || !strings.HasPrefix(c.Name, "MPIX_ERR")) {
				values = append(values, c.Name)
			}
		}
		text := "#include <stddef.h>\n#include <stdio.h>\nint main(void) {\n"
		for _, value := range values {
			text += fmt.Sprintf("printf(\"%s %%ld\\n\", (long)(%[1]s));\n", value)
		}
		source := writeSource(t, "print.c", text+"}")
		printWith := func(header string) string {
			succeed(t, "cc", "-include", header, "-I"+filepath.Dir(header), "-o", source+".out", source)
			return succeed(t, source+".out")
		}
		assert.Equal(t, printWith(filepath.Join(mpich, "include", abi.header)), printWith(absolute(t, "../bin/c/"+abi.name+"/mpi.h")))
	}
}

func TestOurHeaderHasEveryNameOfTheStandardABI(t *testing.T) {
	namesIn := func(path string) map[string]bool {
		text, names := succeed(t, "cc", "-E", "-dD", "-P", "-x", "c", path), map[string]bool{}
		for _, name := range regexp.MustCompile(`\bP?MPI_\w+`).FindAllString(text, -1) {
			names[name] = true
		}
		return names
	}
	ours := namesIn(installed("include/mpi.h"))
	ownMacros := regexp.MustCompile(`^MPI_(H_ABI|ABI_(Aint|Count|Offset))$`)
	for name := range namesIn(mpich + "/include/mpi_abi.h") {
		assert.True(t, ours[name] || ownMacros.MatchString(name), name)
	}
}

// symbolsOf returns the dynamic symbols that a library defines, or else those that it needs.
func symbolsOf(t *testing.T, path string, defined bool) map[string]bool {
	file, err := elf.Open(path)
	require.NoError(t, err)
	defer file.Close()
	symbols, err := file.DynamicSymbols()
	require.NoError(t, err)
	names := map[string]bool{}
	for _, s := range symbols {
		if defined == (s.Section != elf.SHN_UNDEF) {
			names[s.Name] = true
		}
	}
	return names
}

func TestOurLibraryStandsInForAllOfMPICHs(t *testing.T) {
	theirs, ours := symbolsOf(t, filepath.Join(mpich, abis[1].theirs), true), symbolsOf(t, installed(abis[1].ours), true)
	needed := symbolsOf(t, mpich+"/lib/libmpifort.so.12", false)
	for name := range symbolsOf(t, mpich+"/lib/libmpicxx.so.12", false) {
		needed[name] = true
	}
	public := regexp.MustCompile(`^P?MPIX?_`)
	for name := range theirs {
		assert.True(t, ours[name] || !public.MatchString(name) && !needed[name], name)
	}
}
