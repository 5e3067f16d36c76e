package typemap

// Substitute returns t as it would be if it had been made from other types. with maps each type that t's constructors
// were given to the one that takes its place. Displacements and bounds pass through move.
func (t *Type) Substitute(with map[*Type]*Type, move func(bytes int) int) (*Type, error) {
	if other, found := with[t]; found {
		return other, nil
	}
	r := &t.recipe
	blocks := make([]Block, len(r.blocks))
	for i, b := range r.blocks {
		part, err := b.Type.Substitute(with, move)
		if err != nil {
			return nil, err
		}
		blocks[i] = Block{move(b.Displacement), b.Count, part}
	}
	switch r.constructor {
	case ofVector:
		return Vector(r.count, blocks[0].Count, move(r.stride), blocks[0].Type)
	case ofStruct:
		return Struct(blocks)
	case ofResized:
		return Resized(blocks[0].Type, move(t.lower), move(t.extent))
	default:
		return t, nil
	}
}
