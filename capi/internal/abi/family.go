package abi

import (
	"math"
	"math/bits"
	"slices"
)

// A constant is one that both ABIs have.
type constant struct {
	name            string
	standard, mpich int
}

// A Limit is a number that each ABI fixes for itself.
type Limit struct{ standard, mpich int }

// Value returns the one that the program was built with.
func (l Limit) Value() int {
	if isMPICH {
		return l.mpich
	}
	return l.standard
}

// A Family translates numbers of one meaning, such as ranks. It permutes all numbers, so that one which means
// nothing in the program's ABI means nothing in the standard's either. Nearly all of those stay as they are.
type Family struct {
	// Only numbers from low to low+span can change. For the standard ABI that is just the least number.
	low       int
	span      uint
	isBits    bool
	constants []constant
}

func newFamily(isBits bool, constants []constant) Family {
	return Family{low: math.MinInt, isBits: isBits, constants: constants}
}

// useMPICH turns translation on.
func (f *Family) useMPICH() {
	low, high := math.MaxInt, math.MinInt
	for _, c := range f.constants {
		low, high = min(low, c.standard, c.mpich), max(high, c.standard, c.mpich)
	}
	if f.isBits {
		high = math.MaxInt32
	}
	f.low, f.span = low, uint(high-low)
}

// In takes a number from the program.
func (f *Family) In(v int) int {
	if uint(v-f.low) > f.span {
		return v
	}
	return f.translate(v, true)
}

// Out gives a number to the program.
func (f *Family) Out(v int) int {
	if uint(v-f.low) > f.span {
		return v
	}
	return f.translate(v, false)
}

func (f *Family) translate(v int, in bool) (result int) {
	if !f.isBits {
		return f.permute(v, in)
	}
	for rest := uint(v); rest != 0; rest &= rest - 1 {
		result |= f.permute(1<<bits.TrailingZeros(rest), in)
	}
	return result
}

func (f *Family) permute(v int, in bool) int {
	if other, found := f.counterpart(v, in); found {
		return other
	}
	// If v is what some constant turns into, it takes the number that this has left free.
	for {
		other, found := f.counterpart(v, !in)
		if !found {
			return v
		}
		v = other
	}
}

func (f *Family) counterpart(v int, in bool) (other int, found bool) {
	for i := range f.constants {
		if c := &f.constants[i]; in && c.mpich == v {
			return c.standard, true
		} else if !in && c.standard == v {
			return c.mpich, true
		}
	}
	return 0, false
}

// Name returns that of the constant with this standard value, or "".
func (f *Family) Name(v int) string { return nameOf(f.constants, v) }

func nameOf(constants []constant, v int) string {
	if i := slices.IndexFunc(constants, func(c constant) bool { return c.standard == v }); i >= 0 {
		return constants[i].name
	}
	return ""
}
