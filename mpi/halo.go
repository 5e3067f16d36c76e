package mpi

import (
	"context"
	"slices"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/core/halo"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// A Halo fills the ghost cells of an array from all of a rank's neighbours on a grid, edges and corners too, in one
// round. It stands in for persistent requests or a neighbourhood collective over subarray datatypes.
//
// Its messages never meet those of other calls. Revoking the grid revokes the halo.
type Halo[T any] struct {
	grid   *Comm
	plan   *core.Plan
	shape  []int
	length int
}

// NewHalo plans the exchange for row-major arrays of this shape, which has a size for each of the grid's dimensions.
// The shape includes width ghost cells at each end of each dimension, and the cells between them are the interior.
// Beyond an edge that does not wrap, the ghosts keep their values.
//
// NewHalo is collective. Two ranks that are neighbours in one dimension may differ in that dimension alone. If they
// differ in another, or in their width or type, that gives [ErrMismatch]. A width greater than the interior gives [ErrArgument].
func NewHalo[T any](ctx context.Context, g *Cart, shape []int, width int) (*Halo[T], error) {
	const call = "NewHalo"
	if g == nil {
		return nil, noComm.misuse(call, "the grid is nil")
	}
	kind, whole := elem.Of[T](), Array(shape...)
	switch err := g.check(ctx, call); {
	case err != nil:
		return nil, err
	case !kind.Valid():
		return nil, pointerTypeError[T](g.Comm, call)
	case whole.err != nil:
		return nil, g.misuse(call, "%v", whole.err)
	case len(shape) != len(g.grid.Dims):
		return nil, g.misuse(call, "the shape %v and the grid's dims %v differ in length", shape, g.grid.Dims)
	case width < 0:
		return nil, g.misuse(call, "the width %d is negative", width)
	}
	if dim := slices.IndexFunc(shape, func(size int) bool { return width > size/3 }); dim >= 0 {
		return nil, g.misuse(call, "the width %d is greater than the interior of the shape %v in dimension %d; the shape includes the ghost cells at both ends",
			width, shape, dim)
	}
	plan, err := halo.Open(ctx, g.core(), halo.Grid{Dims: g.grid.Dims, Periodic: g.grid.Periodic},
		halo.Array{Shape: shape, Width: width, Type: kind, Unit: elem.Size[T]()})
	if err != nil {
		return nil, err
	}
	return &Halo[T]{grid: g.Comm, plan: plan, shape: slices.Clone(shape), length: whole.count}, nil
}

// Start begins to fill the ghost cells of array. Until the request is done, the program may read all but the ghosts,
// and write only cells that no neighbour gets. So it can work on the inner cells meanwhile.
//
// Each Start may take another array of the halo's shape. The ranks' Starts match in order, and several may be pending.
// A request is done once it has dealt with every neighbour. If one has died it then gives [ErrRankFailed], and the
// ghosts may be partly written.
func (h *Halo[T]) Start(array []T) *Request {
	const call = "Halo.Start"
	switch {
	case h == nil || h.plan == nil:
		return noComm.failedRequest(noComm.misuse(call, "the halo is nil, or did not come from NewHalo"))
	case len(array) != h.length:
		return h.grid.failedRequest(h.grid.misuse(call, "the array has %d elements, but the halo's shape %v has %d", len(array), h.shape, h.length))
	}
	return (*Request)(h.plan.Start(elem.Bytes(array)))
}

// Free gives the halo up on this rank alone. Pending Starts go on, and later ones give [ErrFinalized].
func (h *Halo[T]) Free() {
	if h != nil && h.plan != nil {
		h.plan.Close()
	}
}
