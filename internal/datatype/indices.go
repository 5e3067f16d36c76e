package datatype

import (
	"slices"
	"sort"
)

// Indices are some elements of an array, in any order and of any size. They never change, so layouts may share them.
type Indices struct {
	count, largest int
	repeated       int // an index that is there twice, or -1
	// starts has every index, if ends is nil. Otherwise it has the first of each run of consecutive ones,
	// and ends counts the elements up to the end of that run.
	starts, ends []int
}

// worthACopy is how many elements the mean run must have, if runs are to be copied and not elements.
const worthACopy = 16

// NewIndices copies a list, in which no index is negative.
func NewIndices(list []int) *Indices {
	x := &Indices{count: len(list), largest: -1, repeated: -1}
	sorted, runs := list, 0
	if !slices.IsSorted(list) {
		sorted = slices.Clone(list)
		slices.Sort(sorted)
	}
	for i, index := range sorted {
		if index == x.largest {
			x.repeated = index
		}
		if x.largest = index; beginsRun(list, i) {
			runs++
		}
	}
	if runs != 1 && runs*worthACopy > len(list) {
		x.starts = slices.Clone(list)
		return x
	}
	for i, index := range list {
		if beginsRun(list, i) {
			x.starts, x.ends = append(x.starts, index), append(x.ends, i)
		}
		x.ends[len(x.ends)-1]++
	}
	return x
}

func beginsRun(list []int, i int) bool { return i == 0 || list[i]-1 != list[i-1] }

// Largest returns the largest index, or -1 if there is none.
func (x *Indices) Largest() int { return x.largest }

// Repeated returns an index that is there more than once, if there is one.
func (x *Indices) Repeated() (index int, found bool) { return x.repeated, x.repeated >= 0 }

// Runs yields the indices in order, as ranges. Two that follow each other may be adjacent.
func (x *Indices) Runs(yield func(start, count int) bool) {
	done := 0
	for i, start := range x.starts {
		count := 1
		if x.ends != nil {
			count = x.ends[i] - done
		}
		if done += count; !yield(start, count) {
			return
		}
	}
}

// SetIndexed makes l the elements of unit bytes that x names.
func (l *Layout) SetIndexed(unit int, x *Indices) {
	l.first, l.last, l.size, l.depth, l.list = 0, (x.largest+1)*unit-1, x.count*unit, 0, list{}
	switch {
	case l.size == 0:
	case len(x.starts) == 1:
		l.first = x.starts[0] * unit
	default:
		l.depth, l.loops[0], l.list.indices = 1, loop{count: x.count, size: unit}, x
	}
}

// copyRange copies between all of packed and x's elements of memory, less their first skip bytes.
func (x *Indices) copyRange(way Direction, packed, memory []byte, unit, skip int) {
	if x.ends != nil {
		x.copyRuns(way, packed, memory, unit, skip)
		return
	}
	indices := x.starts[skip/unit:]
	if skip %= unit; skip > 0 {
		n := min(len(packed), unit-skip)
		CopyRun(way, packed[:n], memory[indices[0]*unit+skip:])
		packed, indices = packed[n:], indices[1:]
	}
	whole := len(packed) / unit
	if whole > 0 {
		way.copyIndexed(&packed[0], &memory[0], unit, indices[:whole])
	}
	if rest := packed[whole*unit:]; len(rest) > 0 {
		CopyRun(way, rest, memory[indices[whole]*unit:])
	}
}

func (x *Indices) copyRuns(way Direction, packed, memory []byte, unit, skip int) {
	run, begin := sort.SearchInts(x.ends, skip/unit+1), 0
	if run > 0 {
		begin = x.ends[run-1] * unit
	}
	for ; len(packed) > 0; run++ {
		end := x.ends[run] * unit
		n := min(len(packed), end-skip)
		CopyRun(way, packed[:n], memory[x.starts[run]*unit+skip-begin:])
		packed, skip, begin = packed[n:], end, end
	}
}
