// Package types implements datatypes, packing and operations. The mechanisms are in internal/typemap and internal/operator.
package types

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
)

// Commit implements MPI_Type_commit.
func Commit(t *object.Datatype) { t.Commit() }

// Dup implements MPI_Type_dup.
func Dup(old *object.Datatype) (*object.Datatype, error) {
	t := object.NewDatatype(old.Map, &object.Contents{Combiner: abi.CombinerDup, Types: []*object.Datatype{old}})
	if old.Committed() {
		t.Commit()
	}
	if err := old.Attributes.CopyTo(&t.Attributes, old.Handle, t.Handle); err != nil {
		_ = t.Free() // it is new
		return nil, err
	}
	return t, nil
}

// Copy returns a datatype for the program to keep, as MPI_Type_get_contents and MPI_File_get_view must. Unless t is
// predefined, that is a new one with t's contents, which is committed and has no attributes.
func Copy(t *object.Datatype) *object.Datatype {
	if t.Predefined() {
		return t
	}
	t = object.NewDatatype(t.Map, t.Contents)
	t.Commit()
	return t
}

// Free implements MPI_Type_free.
func Free(t *object.Datatype) error {
	if t.Predefined() {
		return object.Errorf(abi.ErrType, "%v is predefined, and cannot be freed", t)
	}
	if err := t.Attributes.DeleteAll(t.Handle); err != nil {
		return err
	}
	return t.Free()
}

// Size implements MPI_Type_size and MPI_Type_size_x.
func Size(t *object.Datatype) int { return t.Size }

// GetExtent implements MPI_Type_get_extent and MPI_Type_get_extent_x.
func GetExtent(t *object.Datatype) (lowerBound, extent int) {
	return t.Map.LowerBound(), t.Map.Extent()
}

// GetTrueExtent implements MPI_Type_get_true_extent and MPI_Type_get_true_extent_x.
func GetTrueExtent(t *object.Datatype) (lowerBound, extent int) { return t.Map.TrueBounds() }

// Extent implements MPI_Type_extent.
func Extent(t *object.Datatype) int { return t.Map.Extent() }

// LowerBound implements MPI_Type_lb.
func LowerBound(t *object.Datatype) int { return t.Map.LowerBound() }

// UpperBound implements MPI_Type_ub.
func UpperBound(t *object.Datatype) int { return t.Map.LowerBound() + t.Map.Extent() }
