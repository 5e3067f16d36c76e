package mpiio

import (
	"iter"
	"sort"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/typemap"
)

// A View is the bytes of a file that a rank sees. A position counts those bytes, an offset counts etypes,
// and an address counts the bytes of the whole file.
type View struct {
	// Displacement is the address from which Filetype repeats. It is not negative.
	Displacement int
	// Unit is the size of an etype in the file. It is positive.
	Unit int
	// Filetype is as it lies in the file. Unless it is empty, its extent is positive and no displacement is negative.
	Filetype *typemap.Type
	// External says that the data is in external32.
	External bool
}

// Current is the displacement that stands for where the shared pointer is.
const Current = -1

// maxAddress is beyond what a file system holds, and leaves room for sums.
const maxAddress = 1 << 61

// View returns the view that was set last.
func (f *File) View() View { return *f.view.Load() }

// SetView also resets the file pointers. It is collective. The ranks must agree on the number that stands for the representation.
func (f *File) SetView(v View, representation int, refusal error) error {
	defer f.beginCollective()()
	shared, err := f.onRoot(report{call: settingView, same: representation}, refusal, func([]report) (int, error) {
		return int(f.shared.Swap(0)), nil
	})
	if err == nil && v.Displacement == Current {
		v.Displacement, err = f.view.Load().Address(shared)
	}
	if err == nil {
		f.view.Store(&v)
		f.individual.Store(0)
	}
	return err
}

// Address returns where the etype at an offset lies.
func (v View) Address(offset int) (int, error) {
	position, err := v.place(offset, 1)
	if err != nil || v.Filetype.Size() == 0 {
		return v.Displacement, err
	}
	return v.addressOf(position), nil
}

func (v *View) addressOf(position int) int { return v.Displacement + v.Filetype.Displacement(position) }

// place returns the position of an offset, once it has checked that a file can have so many bytes from there on.
func (v *View) place(offset, size int) (position int, err error) {
	if offset < 0 {
		return 0, fail(core.BadArgument, "the offset is %d", offset)
	}
	if offset <= maxAddress/v.Unit && size <= maxAddress && v.Displacement <= maxAddress {
		position = offset * v.Unit
		low, length, ok := v.Filetype.Span(ceilDiv(position+size, max(v.Filetype.Size(), 1)))
		if ok && low <= maxAddress && length <= maxAddress-low {
			return position, nil
		}
	}
	return 0, fail(core.BadArgument, "%d bytes at offset %d of the view lie beyond the end of any file", size, offset)
}

// end returns the offset of the first etype that begins after a file of some size has ended.
func (v *View) end(size int) int {
	if size <= v.Displacement || v.Filetype.Size() == 0 {
		return 0
	}
	items := min(ceilDiv(size-v.Displacement, v.Filetype.Extent()), maxAddress/v.Filetype.Size())
	return sort.Search(items*v.Filetype.Size()/v.Unit, func(offset int) bool { return v.addressOf(offset*v.Unit) >= size })
}

// runs yields the address and length of each run of n bytes from a position on.
func (v *View) runs(position, n int) iter.Seq2[int, int] {
	return func(yield func(address, length int) bool) {
		for displacement, length := range v.Filetype.Runs(position, n) {
			if !yield(v.Displacement+displacement, length) {
				return
			}
		}
	}
}

// A footprint is where some runs lie: between the addresses low and high. The zero one has none.
type footprint struct{ low, high, runs int }

// include widens p to cover another.
func (p *footprint) include(other footprint) {
	if p.runs == 0 {
		*p = other
	} else if other.runs > 0 {
		*p = footprint{min(p.low, other.low), max(p.high, other.high), p.runs + other.runs}
	}
}

// survey also reports whether each run lies after the one before. The standard lets them overlap in a file that is only read.
func (v *View) survey(position, n int) (p footprint, ascending bool) {
	ascending = true
	for address, length := range v.runs(position, n) {
		ascending = ascending && address >= p.high
		p.include(footprint{address, address + length, 1})
	}
	return p, ascending
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
