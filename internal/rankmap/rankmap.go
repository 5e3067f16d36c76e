// Package rankmap maps ranks to numbers and back, in constant space if the numbers are evenly spaced.
package rankmap

import (
	"cmp"
	"iter"
	"slices"
)

// A Map takes the ranks 0 to Len()-1 to distinct numbers. It never changes, so copies share its memory.
type Map struct {
	size, first, stride int
	// list holds the numbers if they are not evenly spaced, and sorted then holds the ranks in the order of their numbers.
	list, sorted []int
}

// Range takes each of size ranks to itself.
func Range(size int) Map { return Map{size: size, stride: 1} }

// Of takes rank r to numbers[r]. It may keep the slice.
func Of(numbers []int) Map {
	m := Range(len(numbers))
	if m.size > 0 {
		m.first = numbers[0]
	}
	if m.size > 1 {
		m.stride = numbers[1] - m.first
	}
	for rank, number := range numbers {
		if number != m.first+rank*m.stride {
			m.list = numbers
		}
	}
	for rank := range m.list {
		m.sorted = append(m.sorted, rank)
	}
	slices.SortFunc(m.sorted, func(a, b int) int { return cmp.Compare(numbers[a], numbers[b]) })
	return m
}

// Len returns how many ranks there are.
func (m *Map) Len() int { return m.size }

// At returns the number of a rank, which must be in range. It is inlined.
func (m *Map) At(rank int) int {
	if m.list != nil {
		return m.list[rank]
	}
	return m.first + rank*m.stride
}

// From yields the numbers of the ranks from this one on.
func (m *Map) From(rank int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for r := rank; r < m.size; r++ {
			if !yield(m.At(r)) {
				return
			}
		}
	}
}

// Rank returns the rank that has this number, if one does.
func (m *Map) Rank(number int) (rank int, found bool) {
	if m.list != nil {
		i, _ := slices.BinarySearchFunc(m.sorted, number, func(rank, number int) int { return cmp.Compare(m.list[rank], number) })
		rank = m.sorted[min(i, m.size-1)]
	} else if m.size > 0 {
		rank = (number - m.first) / m.stride
	}
	return rank, uint(rank) < uint(m.size) && m.At(rank) == number
}
