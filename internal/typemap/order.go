package typemap

// An Order says how the blocks of a type follow each other. Each is looser than the one before.
type Order uint8

// The orders.
const (
	Ascending   Order = iota // each begins where the one before has ended, or later
	Overlapping              // each begins where the one before has begun, or later
	Unordered
)

// Order takes time in proportion to t's description.
func (t *Type) Order() Order { return t.order(map[*Type]Order{}) }

func (t *Type) order(known map[*Type]Order) Order {
	order, found := known[t]
	if found || t.size == 0 {
		return order
	}
	// step notes that one block begins so far from another, which is so long.
	step := func(distance, length int) {
		if distance < 0 {
			order = Unordered
		} else if distance < length {
			order = max(order, Overlapping)
		}
	}
	var a arithmetic // the constructor has checked these sums
	var last bounds
	for _, b := range t.recipe.blocks {
		if b.Count == 0 || b.Type.size == 0 {
			continue
		}
		if order = max(order, b.Type.order(known)); b.Count > 1 {
			step(b.Type.extent, b.Type.high-b.Type.low)
		}
		reach := b.Type.repeated(&a, b.Displacement, b.Count, b.Type.extent)
		if last.alignment > 0 {
			step(reach.low-last.low, last.high-last.low)
		}
		last = reach
	}
	if t.recipe.count > 1 {
		step(t.recipe.stride, last.high-last.low)
	}
	known[t] = order
	return order
}
