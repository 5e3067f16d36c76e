package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

type options struct {
	layers     []string
	tests      []string // empty means all
	conditions []string
	sizes      []int
	duration   time.Duration
	json       bool
}

const (
	defaultSizes = "8,64,512,4K,32K,256K,1M,4M"
	maxSize      = 1 << 30
)

func (o options) has(condition string) bool { return slices.Contains(o.conditions, condition) }

func (o *options) flags() *flag.FlagSet {
	var testNames []string
	for _, t := range tests {
		testNames = append(testNames, t.name)
	}
	set := flag.NewFlagSet("bench", flag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.Func("layer", "a `list` of uct, ucp and mpi (default mpi)", choice(&o.layers, allLayers))
	set.Func("test", "a `list` of "+strings.Join(testNames, ", ")+" (default all)", choice(&o.tests, testNames))
	set.Func("with", "a `list` of the conditions of a real program: "+strings.Join(conditions, ", "), choice(&o.conditions, conditions))
	set.Func("sizes", "a `list` of sizes in bytes, K or M (default "+defaultSizes+")", o.setSizes)
	set.DurationVar(&o.duration, "time", 30*time.Millisecond, "about how long to take each figure for")
	set.BoolVar(&o.json, "json", false, "print JSON, and no table")
	return set
}

func usage() string {
	var text strings.Builder
	text.WriteString("Usage: gorun -np 2 ./bench [flags]\n")
	set := new(options).flags()
	set.SetOutput(&text)
	set.PrintDefaults()
	return text.String()
}

func parseOptions(args []string) (options, error) {
	o := options{layers: []string{"mpi"}}
	set := o.flags()
	if err := errors.Join(o.setSizes(defaultSizes), set.Parse(args)); err != nil {
		return o, err
	}
	switch {
	case set.NArg() > 0:
		return o, fmt.Errorf("%q is not a flag", set.Arg(0))
	case o.duration <= 0:
		return o, errors.New("-time must be above 0")
	case !slices.ContainsFunc(o.layers, func(layer string) bool { return len(o.testsOf(layer)) > 0 }):
		return o, errors.New("that leaves no test: uct has am alone, collectives need mpi, and -with goroutines runs tag alone")
	}
	return o, nil
}

func choice(chosen *[]string, known []string) func(string) error {
	return func(text string) error {
		*chosen = nil
		for word := range strings.SplitSeq(text, ",") {
			if !slices.Contains(known, word) {
				return fmt.Errorf("want a list of %s", strings.Join(known, ", "))
			}
			if !slices.Contains(*chosen, word) {
				*chosen = append(*chosen, word)
			}
		}
		return nil
	}
}

func (o *options) setSizes(text string) error {
	o.sizes = nil
	for word := range strings.SplitSeq(text, ",") {
		digits, unit := word, 1
		if before, found := strings.CutSuffix(strings.ToUpper(word), "K"); found {
			digits, unit = before, 1<<10
		} else if before, found := strings.CutSuffix(strings.ToUpper(word), "M"); found {
			digits, unit = before, 1<<20
		}
		n, err := strconv.Atoi(digits)
		if err != nil || n < 1 || n > maxSize/unit {
			return fmt.Errorf("%q is not a size from 1 to 1024M", word)
		}
		o.sizes = append(o.sizes, n*unit)
	}
	return nil
}
