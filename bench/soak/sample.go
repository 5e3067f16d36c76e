package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
)

// The things that a rank holds.
const (
	heap = iota
	resident
	virtual
	mappings
	goroutines
	descriptors
	gaugeCount
)

// gauges names them, and says by how much each may grow and still count as level.
var gauges = [gaugeCount]struct {
	name      string
	tolerance int
}{
	heap:        {"KiB live", 1 << 10},
	resident:    {"KiB resident", 8 << 10},
	virtual:     {"KiB virtual", 160 << 10}, // Go and malloc each reserve 64 MiB at a time
	mappings:    {"mappings", 16},
	goroutines:  {"goroutines", 0},
	descriptors: {"descriptors", 0},
}

// A sample is what a rank holds at one moment.
type sample [gaugeCount]int

func (s sample) String() string {
	var parts []string
	for g, value := range s {
		parts = append(parts, fmt.Sprint(value, " ", gauges[g].name))
	}
	return strings.Join(parts, ", ")
}

func takeSample() (s sample, err error) {
	runtime.GC() // a sync.Pool empties in two collections
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	statm, statmErr := os.ReadFile("/proc/self/statm")
	maps, mapsErr := os.ReadFile("/proc/self/maps")
	open, openErr := os.ReadDir("/proc/self/fd")
	if err := errors.Join(statmErr, mapsErr, openErr); err != nil {
		return s, err
	}
	if _, err := fmt.Sscan(string(statm), &s[virtual], &s[resident]); err != nil {
		return s, fmt.Errorf("/proc/self/statm: %w", err)
	}
	s[virtual] *= os.Getpagesize() >> 10
	s[resident] *= os.Getpagesize() >> 10
	s[heap] = int(stats.HeapAlloc >> 10)
	s[mappings] = bytes.Count(maps, []byte("\n"))
	s[goroutines] = runtime.NumGoroutine()
	s[descriptors] = len(open)
	return s, nil
}

// growth says what is not level in four or more samples. The first quarter is the warm-up,
// and the second is the baseline for the last. Medians keep a passing peak out of the verdict.
func growth(samples []sample) (complaints []string) {
	quarter := len(samples) / 4
	for g, gauge := range gauges {
		before, after := median(samples[quarter:2*quarter], g), median(samples[len(samples)-quarter:], g)
		if after-before > gauge.tolerance {
			complaints = append(complaints, fmt.Sprintf("grew from %d to %d %s, by more than %d", before, after, gauge.name, gauge.tolerance))
		}
	}
	return complaints
}

func median(samples []sample, gauge int) int {
	var values []int
	for _, s := range samples {
		values = append(values, s[gauge])
	}
	slices.Sort(values)
	return values[len(values)/2]
}
