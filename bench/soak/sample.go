package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/gorun-mpi/gorun/mpi"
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

// takeBallast makes so many requests that the rank takes its 8 MiB of ballast now, and not after the baseline.
func takeBallast(ctx context.Context, world *mpi.Comm) error {
	for range 50_000 {
		receive := mpi.Irecv[byte](world, nil, world.Rank(), 0)
		if err := mpi.WaitAll(ctx, mpi.Isend[byte](world, nil, world.Rank(), 0), receive); err != nil {
			return err
		}
	}
	return nil
}

// resetCaches brings a rank's caches to the same state before each sample. They are bounded, but
// swing by several MiB with the latest traffic, which would hide a slow leak or feign one.
func resetCaches(ctx context.Context, world *mpi.Comm) error {
	// The collectives keep their largest scratch memory.
	vector := make([]byte, 1<<collectiveBits)
	if err := mpi.Allreduce(ctx, world, vector, vector, mpi.Sum); err != nil {
		return err
	}
	// A worker that goes idle with over 8 MiB of spare buffers drops them all.
	const floodMessages, idle = 640, 50 * time.Millisecond
	piece := vector[:16<<10]
	for range floodMessages {
		if err := mpi.Send(ctx, world, piece, world.Rank(), 0); err != nil {
			return err
		}
	}
	if err := world.Barrier(ctx); err != nil {
		return err
	}
	for range floodMessages {
		if _, err := mpi.Recv(ctx, world, piece, world.Rank(), 0); err != nil {
			return err
		}
	}
	// Those receives may not have woken the worker, and it looks only on its way to sleep.
	_, err := mpi.Sendrecv(ctx, world, piece[:0], world.Rank(), 0, piece, world.Rank(), 0)
	time.Sleep(idle)
	return err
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

func writeHeapProfile(name string) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	return errors.Join(pprof.WriteHeapProfile(file), file.Close())
}

// growth says what is not level in four or more samples. The first quarter is the warm-up,
// and the second is the baseline for the last. Medians keep a passing peak out of the result.
func growth(samples []sample) (findings []string) {
	quarter := len(samples) / 4
	for g, gauge := range gauges {
		before, after := median(samples[quarter:2*quarter], g), median(samples[len(samples)-quarter:], g)
		if after-before > gauge.tolerance {
			findings = append(findings, fmt.Sprintf("grew from %d to %d %s, by more than %d", before, after, gauge.name, gauge.tolerance))
		}
	}
	return findings
}

func median(samples []sample, gauge int) int {
	var values []int
	for _, s := range samples {
		values = append(values, s[gauge])
	}
	slices.Sort(values)
	return values[len(values)/2]
}
