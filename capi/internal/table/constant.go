package table

import (
	_ "embed" // for the table
	"fmt"
	"strconv"
	"strings"
)

//go:embed constants.txt
var constantsText string

// A Constant is one of either ABI, or of both.
type Constant struct {
	Name, Family string
	// C is its type, unless that is int.
	C string
	// In says which ABIs have it. The library uses the standard's Value even if that one does not.
	In    [2]bool
	Value [2]int64
}

// Constants returns all the constants, family by family.
func Constants() ([]Constant, error) { return parseConstants(constantsText) }

func parseConstants(text string) (all []Constant, err error) {
	for heading, words := range rows(text) {
		if len(heading) != 1 || len(words) < 3 {
			return nil, fmt.Errorf("constant %s needs a family and two values", words[0])
		}
		c := Constant{Name: fullName(words[0]), Family: heading[0], C: strings.Join(words[3:], " ")}
		if kind := KindOf(c.Family); kind != nil && kind.C != "int" {
			c.C = kind.C
		}
		for abi, word := range words[1:3] {
			if word == "-" {
				continue
			}
			number := strings.Trim(word, "()")
			c.In[abi] = number == word
			if c.Value[abi], err = strconv.ParseInt(number, 0, 64); err != nil {
				return nil, fmt.Errorf("constant %s: %w", c.Name, err)
			}
		}
		all = append(all, c)
	}
	return all, nil
}
