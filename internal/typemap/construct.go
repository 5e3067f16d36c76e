package typemap

import "github.com/gorun-mpi/gorun/internal/datatype"

// A recipe says how a type was made, so that another process can make it again.
type recipe struct {
	constructor   constructor
	blocks        []Block
	count, stride int // of a vector
}

type constructor uint8

const (
	ofElement constructor = iota
	ofLowerMarker
	ofUpperMarker
	ofVector
	ofStruct
	ofResized
)

// A Block is Count items of a type, from a displacement in bytes on. Count is not negative.
type Block struct {
	Displacement, Count int
	Type                *Type
}

// LowerMarker and UpperMarker are MPI_LB and MPI_UB. They have no bytes, and set a bound of the type that holds them.
var (
	LowerMarker = &Type{bounds: bounds{lowerMarked: true}, recipe: recipe{constructor: ofLowerMarker}}
	UpperMarker = &Type{bounds: bounds{upperMarked: true}, recipe: recipe{constructor: ofUpperMarker}}
)

var basicTypes = func() (types [basicCount]Type) {
	for b := Byte; b < basicCount; b++ {
		t, size := &types[b], b.Size()
		t.size, t.extent, t.dense, t.element = size, size, true, Element{Value: b}
		t.bounds = bounds{high: size, upper: size, alignment: basics[b].alignment}
		t.tree, t.period = datatype.NewRun(size), &signature{basic: b, size: size, elements: 1, external: basics[b].external}
	}
	return
}()

// Of returns the type map of a basic type.
func Of(b Basic) *Type { return &basicTypes[b] }

// Pair returns the type map of a C struct of a value and an index.
func Pair(value, index Basic) *Type {
	alignment := basics[index].alignment
	t, _ := Struct([]Block{{0, 1, Of(value)}, {(value.Size() + alignment - 1) &^ (alignment - 1), 1, Of(index)}})
	t.element, t.recipe = Element{value, index}, recipe{}
	return t
}

// Contiguous returns count items of a type as one. Like every constructor, it fails only with [ErrTooLarge].
func Contiguous(count int, old *Type) (*Type, error) { return Vector(1, count, 0, old) }

// Vector returns count blocks of length items, which lie stride bytes apart.
func Vector(count, length, stride int, old *Type) (*Type, error) {
	t := &Type{element: old.element, recipe: recipe{ofVector, []Block{{0, length, old}}, count, stride}}
	var a arithmetic
	if count > 0 && length > 0 {
		t.size = a.times(count, a.times(length, old.size))
		t.include(old.repeated(&a, 0, length, old.extent).repeated(&a, 0, count, stride))
	}
	if t.extent = t.settle(&a); a.overflowed {
		return nil, ErrTooLarge
	}
	if t.size > 0 {
		t.setBytes(old.tree.Repeat(length, old.extent).Repeat(count, stride), old.period)
	}
	return t, nil
}

// Struct returns blocks one after the other, as the indexed constructors do too. It keeps the slice.
func Struct(blocks []Block) (*Type, error) {
	t := &Type{element: elementOf(blocks), recipe: recipe{constructor: ofStruct, blocks: blocks}}
	var a arithmetic
	parts := make([]datatype.Part, 0, len(blocks))
	for _, b := range blocks {
		if b.Count == 0 {
			continue
		}
		reach := b.Type.repeated(&a, b.Displacement, b.Count, b.Type.extent)
		if t.include(reach); b.Type.size > 0 {
			t.size = a.add(t.size, a.times(b.Count, b.Type.size))
			parts = append(parts, datatype.Part{Offset: reach.low, Count: b.Count, Stride: b.Type.extent, Tree: b.Type.tree})
		}
	}
	if t.extent = t.settle(&a); a.overflowed {
		return nil, ErrTooLarge
	}
	for i := range parts {
		parts[i].Offset -= t.low
	}
	if t.size > 0 {
		t.setBytes(datatype.Concat(parts), periodOf(blocks))
	}
	return t, nil
}

// elementOf returns the one element of the blocks that have bytes. If none has, the first block names it.
func elementOf(blocks []Block) (element Element) {
	found := false
	for i, b := range blocks {
		switch hasBytes := b.Count > 0 && b.Type.size > 0; {
		case i == 0, hasBytes && !found:
			element, found = b.Type.element, hasBytes
		case hasBytes && b.Type.element != element:
			return Element{}
		}
	}
	return element
}

// Resized returns a type with other bounds.
func Resized(old *Type, lowerBound, extent int) (*Type, error) {
	t := &Type{size: old.size, extent: extent, bounds: old.bounds, element: old.element}
	t.recipe = recipe{constructor: ofResized, blocks: []Block{{0, 1, old}}}
	var a arithmetic
	if t.lower, t.upper, t.lowerMarked, t.upperMarked = lowerBound, a.add(lowerBound, extent), true, true; a.overflowed {
		return nil, ErrTooLarge
	}
	if t.size > 0 {
		t.setBytes(old.tree, old.period)
	}
	return t, nil
}

func (t *Type) setBytes(tree *datatype.Tree, period *signature) {
	t.tree, t.period, t.dense = tree, period, tree.IsRun() && t.extent == t.size
}
