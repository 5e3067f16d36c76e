package onesided

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core/onesided"
)

// These two hints count when a window is made.
const (
	scatteredKey = "alloc_shared_noncontig"
	alignmentKey = "mpi_minimum_memory_alignment"
)

// promises are the hints by which a program gives up some freedom. None would make a window faster, so they are only kept.
var promises = []struct {
	key, initial string
	allows       func(value string) bool
}{
	{"no_locks", "false", oneOf("true", "false")},
	{"accumulate_ordering", "rar,raw,war,waw", isOrdering},
	{"accumulate_ops", "same_op_no_op", oneOf("same_op", "same_op_no_op")},
	{"mpi_accumulate_granularity", "0", isCount},
	{"same_size", "false", oneOf("true", "false")},
	{"same_disp_unit", "false", oneOf("true", "false")},
}

func oneOf(values ...string) func(string) bool {
	return func(value string) bool { return slices.Contains(values, value) }
}

func isOrdering(value string) bool {
	known := oneOf("rar", "raw", "war", "waw")
	return value == "none" || !slices.ContainsFunc(strings.Split(value, ","), func(order string) bool { return !known(order) })
}

func isCount(value string) bool {
	_, err := strconv.ParseUint(value, 10, 63)
	return err == nil
}

// alignmentIn returns 0 unless a power of two is asked for.
func alignmentIn(info *object.Info) int {
	value, _ := info.Get(alignmentKey)
	if alignment, err := strconv.ParseUint(value, 10, 32); err == nil && bits.OnesCount64(alignment) == 1 {
		return int(alignment)
	}
	return 0
}

func firstHints(config onesided.Config, given *object.Info) *object.Info {
	hints := object.NewInfo()
	for _, p := range promises {
		hints.Set(p.key, p.initial)
	}
	hints.Set(scatteredKey, strconv.FormatBool(config.Scattered))
	if config.Alignment > 0 {
		hints.Set(alignmentKey, strconv.Itoa(config.Alignment))
	}
	hints.Set("mpi_memory_alloc_kinds", "mpi,system")
	keepPromises(hints, given)
	return hints
}

func keepPromises(hints, given *object.Info) {
	for _, p := range promises {
		if value, found := given.Get(p.key); found && p.allows(value) {
			hints.Set(p.key, value)
		}
	}
}

// WinSetInfo implements MPI_Win_set_info.
func WinSetInfo(w *object.Win, info *object.Info) { keepPromises(w.Info, info) }

// WinGetInfo implements MPI_Win_get_info.
func WinGetInfo(w *object.Win) *object.Info { return object.NewInfo(w.Info.Hints()...).Publish() }
