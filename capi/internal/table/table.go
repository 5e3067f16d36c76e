// Package table holds the facts of the two ABIs: their functions, in functions.txt, and their constants, in constants.txt.
// The head of each file describes its form.
package table

import (
	"iter"
	"strings"
)

// An ABI is one of the two.
type ABI uint8

// The ABIs.
const (
	Standard ABI = iota
	MPICH
)

// rows yields the words of each row, with those of the last line above it that began with @.
func rows(text string) iter.Seq2[[]string, []string] {
	return func(yield func(heading, words []string) bool) {
		var heading []string
		for line := range strings.Lines(text) {
			switch words := strings.Fields(line); {
			case len(words) == 0 || strings.HasPrefix(words[0], "#"):
			case words[0] == "@":
				heading = words[1:]
			case !yield(heading, words):
				return
			}
		}
	}
}

// fullName gives a name the prefix that the tables leave out.
func fullName(name string) string {
	if strings.HasPrefix(name, "MPI") {
		return name
	}
	return "MPI_" + name
}
