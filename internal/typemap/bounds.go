package typemap

// bounds say how far a type map reaches.
type bounds struct {
	low, high    int // of its bytes
	lower, upper int // MPI's lb and ub
	// A bound is marked if MPI_LB, MPI_UB or a resizing has set it. Otherwise it follows from the bytes.
	lowerMarked, upperMarked bool
	alignment                int // 0 if there are no bytes
}

// longestSpan leaves a tree room to step once past its end.
const longestSpan = 1 << 62

// An arithmetic remembers whether any of its results has overflowed.
type arithmetic struct{ overflowed bool }

func (a *arithmetic) add(x, y int) int {
	sum := x + y
	a.overflowed = a.overflowed || (sum > x) != (y > 0)
	return sum
}

func (a *arithmetic) sub(x, y int) int {
	difference := x - y
	a.overflowed = a.overflowed || (difference < x) != (y > 0)
	return difference
}

// times multiplies x by a count, which is not negative.
func (a *arithmetic) times(count, x int) int {
	product := count * x
	const short = 1 << 31 // spares a division
	if count >= short || x >= short || x <= -short {
		a.overflowed = a.overflowed || count != 0 && product/count != x
	}
	return product
}

// repeated returns the bounds of count copies that lie stride bytes apart, from a displacement on. count is positive.
func (b bounds) repeated(a *arithmetic, displacement, count, stride int) bounds {
	reach := a.times(count-1, stride)
	down, up := a.add(displacement, min(reach, 0)), a.add(displacement, max(reach, 0))
	b.low, b.high, b.lower, b.upper = a.add(b.low, down), a.add(b.high, up), a.add(b.lower, down), a.add(b.upper, up)
	return b
}

// include widens b to cover other.
func (b *bounds) include(other bounds) {
	switch {
	case other.alignment == 0:
	case b.alignment == 0:
		b.low, b.high, b.alignment = other.low, other.high, other.alignment
	default:
		b.low, b.high, b.alignment = min(b.low, other.low), max(b.high, other.high), max(b.alignment, other.alignment)
	}
	if other.lowerMarked && (!b.lowerMarked || other.lower < b.lower) {
		b.lower, b.lowerMarked = other.lower, true
	}
	if other.upperMarked && (!b.upperMarked || other.upper > b.upper) {
		b.upper, b.upperMarked = other.upper, true
	}
}

// settle works out the bounds that are not marked, and returns the extent. An upper bound
// that is not marked is padded, so that the next item is aligned as this one is.
func (b *bounds) settle(a *arithmetic) (extent int) {
	switch {
	case b.lowerMarked:
	case b.upperMarked && (b.alignment == 0 || b.upper < b.low):
		b.lower = b.upper
	default:
		b.lower = b.low
	}
	switch {
	case b.upperMarked:
	case b.alignment == 0 || b.high < b.lower:
		b.upper = b.lower
	default:
		b.upper = a.add(b.high, (b.lower-b.high)&(b.alignment-1))
	}
	a.overflowed = a.overflowed || a.sub(b.high, b.low) >= longestSpan
	return a.sub(b.upper, b.lower)
}
