// Package typemap holds MPI's datatypes: sequences of basic types, each at a displacement.
//
// A [Type] takes space in proportion to its description, however many elements it has. It keeps where its bytes lie
// as a [datatype.Tree], which copies them, and apart from that its signature, which says what they are.
// An item is one copy of a type. The items of a buffer lie an extent apart, and displacements count from the buffer's address.
package typemap

import (
	"errors"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/datatype"
)

// A Type is a type map. It never changes, so goroutines and other types may share it.
type Type struct {
	size, extent int
	dense        bool // the items of a buffer are one run
	bounds
	tree    *datatype.Tree // nil if size is 0
	period  *signature     // the signature is this, over and over; nil if size is 0
	element Element
	recipe  recipe
	encoded atomic.Pointer[[]byte]
}

// ErrTooLarge says that a size or a displacement does not fit in an address.
var ErrTooLarge = errors.New("its size or its bounds do not fit in 63 bits")

// Size returns the number of packed bytes in an item.
func (t *Type) Size() int { return t.size }

// Extent returns the distance from one item to the next, which may be 0 or negative.
func (t *Type) Extent() int { return t.extent }

// LowerBound returns the displacement from which the extent counts.
func (t *Type) LowerBound() int { return t.lower }

// TrueBounds returns the displacement of an item's lowest byte, and the distance from there to the end of its highest.
func (t *Type) TrueBounds() (lowerBound, extent int) { return t.low, t.high - t.low }

// Alignment returns the strictest alignment of t's basic types.
func (t *Type) Alignment() int { return max(t.alignment, 1) }

// Dense reports whether any number of items are one run, which begins at the true lower bound.
func (t *Type) Dense() bool { return t.dense }

// IsRun reports whether count items are one run.
func (t *Type) IsRun(count int) bool {
	return t.dense || count == 0 || t.size == 0 || count == 1 && t.tree.IsRun()
}

// Element returns the predefined type that t is made of, if there is just one.
func (t *Type) Element() (Element, bool) { return t.element, t.element.Value != None }
