package typemap

import (
	"slices"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// A model is a type map as the standard defines it: a list of every element and marker.
type model struct {
	entries        []entry
	lowers, uppers []int
}

type entry struct {
	basic        Basic
	displacement int
}

func (m *model) add(old model, displacement, count int) {
	_, extent := old.bounds()
	for i := range count {
		at := displacement + i*extent
		for _, e := range old.entries {
			m.entries = append(m.entries, entry{e.basic, e.displacement + at})
		}
		for _, lower := range old.lowers {
			m.lowers = append(m.lowers, lower+at)
		}
		for _, upper := range old.uppers {
			m.uppers = append(m.uppers, upper+at)
		}
	}
}

func (m model) bounds() (lower, extent int) {
	var starts, ends []int
	alignment := 1
	for _, e := range m.entries {
		starts, ends = append(starts, e.displacement), append(ends, e.displacement+e.basic.Size())
		alignment = max(alignment, basics[e.basic].alignment)
	}
	switch {
	case m.lowers != nil:
		lower = slices.Min(m.lowers)
	case m.uppers != nil:
		lower = slices.Min(append(starts, slices.Max(m.uppers)))
	case starts != nil:
		lower = slices.Min(starts)
	}
	if m.uppers != nil {
		return lower, slices.Max(m.uppers) - lower
	}
	extent = slices.Max(append(ends, lower)) - lower
	return lower, (extent + alignment - 1) / alignment * alignment
}

// bytes returns the displacement of each packed byte of count items.
func (m model) bytes(count int) (displacements []int) {
	var all model
	all.add(m, 0, count)
	for _, e := range all.entries {
		for i := range e.basic.Size() {
			displacements = append(displacements, e.displacement+i)
		}
	}
	return displacements
}

// draw makes a type and its model. Distances are often whole extents, so that runs and loops merge.
func draw(t *rapid.T, depth int) (typ *Type, m model) {
	number := func(low, high int) int { return rapid.IntRange(low, high).Draw(t, "number") }
	count := func() int { return rapid.SampledFrom([]int{2, 1, 3, 1, 2, 4, 0}).Draw(t, "count") }
	if depth == 0 {
		b := rapid.SampledFrom([]Basic{Float64, Char, Int16, Int32, Long, Complex64}).Draw(t, "basic")
		if number(0, 9) == 5 {
			return Pair(b, Int32), model{entries: []entry{{b, 0}, {Int32, max(b.Size(), 4)}}}
		}
		return Of(b), model{entries: []entry{{b, 0}}}
	}
	old, oldModel := draw(t, depth-1)
	distance := func() int {
		if number(0, 3) == 3 {
			return number(-40, 40)
		}
		return number(-4, 6) * old.Extent()
	}
	var err error
	switch kind := number(0, 5); kind {
	case 0:
		n, length, stride := count(), count(), distance()
		typ, err = Vector(n, length, stride, old)
		for i := range n {
			m.add(oldModel, i*stride, length)
		}
	case 1, 2, 3: // blocks of one length, of one type, and of any
		blocks, length := make([]Block, count()+1), count()
		for i := range blocks {
			part, partModel := old, oldModel
			if kind > 1 {
				length = count()
			}
			switch other := number(0, 7); {
			case kind < 3:
			case other == 6:
				part, partModel = LowerMarker, model{lowers: []int{0}}
			case other == 7:
				part, partModel = UpperMarker, model{uppers: []int{0}}
			case other < 4:
				part, partModel = draw(t, number(0, depth-1))
			}
			blocks[i] = Block{distance(), length, part}
			m.add(partModel, blocks[i].Displacement, length)
		}
		typ, err = Struct(blocks)
	case 4:
		lower, extent := distance(), distance()
		typ, err = Resized(old, lower, extent)
		m = model{oldModel.entries, []int{lower}, []int{lower + extent}}
	default:
		processes := number(1, 3)
		process := number(0, processes-1)
		r := Cyclic(number(0, 11), number(1, 3), processes, process)
		typ, err = Subarray([]Range{r}, old)
		for i := range r.Size {
			if i/r.Length%processes == process {
				m.add(oldModel, i*old.Extent(), 1)
			}
		}
		m.lowers, m.uppers = []int{0}, []int{r.Size * old.Extent()}
	}
	require.NoError(t, err)
	return typ, m
}
