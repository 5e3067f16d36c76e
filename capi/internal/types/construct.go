package types

import (
	"math"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/typemap"
)

// Contiguous implements MPI_Type_contiguous.
func Contiguous(call *abi.Call, count int, old *object.Datatype) (*object.Datatype, error) {
	if err := checkCounts(count); err != nil {
		return nil, err
	}
	return newRecord(call, abi.CombinerContiguous, old).counts(count).datatype(typemap.Contiguous(count, old.Map))
}

// Vector implements MPI_Type_vector.
func Vector(call *abi.Call, count, length, stride int, old *object.Datatype) (*object.Datatype, error) {
	if err := checkCounts(count, length); err != nil {
		return nil, err
	}
	r := newRecord(call, abi.CombinerVector, old).counts(count, length, stride)
	bytes, err := scale(stride, old.Map.Extent())
	if err != nil && count > 1 {
		return r.datatype(nil, err)
	}
	return r.datatype(typemap.Vector(count, length, bytes, old.Map))
}

// Hvector implements MPI_Type_create_hvector and MPI_Type_hvector.
func Hvector(call *abi.Call, count, length, stride int, old *object.Datatype) (*object.Datatype, error) {
	if err := checkCounts(count, length); err != nil {
		return nil, err
	}
	r := newRecord(call, abi.CombinerHvector, old).counts(count, length).addresses(stride)
	return r.datatype(typemap.Vector(count, length, stride, old.Map))
}

// Indexed implements MPI_Type_indexed.
func Indexed(call *abi.Call, count int, lengths, displacements []int, old *object.Datatype) (*object.Datatype, error) {
	r := newRecord(call, abi.CombinerIndexed, old).counts(count).counts(lengths...).counts(displacements...)
	return r.blocks(count, lengths, displacements, old.Map.Extent())
}

// Hindexed implements MPI_Type_create_hindexed and MPI_Type_hindexed.
func Hindexed(call *abi.Call, count int, lengths, displacements []int, old *object.Datatype) (*object.Datatype, error) {
	r := newRecord(call, abi.CombinerHindexed, old).counts(count).counts(lengths...).addresses(displacements...)
	return r.blocks(count, lengths, displacements, 1)
}

// IndexedBlock implements MPI_Type_create_indexed_block.
func IndexedBlock(call *abi.Call, count, length int, displacements []int, old *object.Datatype) (*object.Datatype, error) {
	r := newRecord(call, abi.CombinerIndexedBlock, old).counts(count, length).counts(displacements...)
	return r.blocks(count, []int{length}, displacements, old.Map.Extent())
}

// HindexedBlock implements MPI_Type_create_hindexed_block.
func HindexedBlock(call *abi.Call, count, length int, displacements []int, old *object.Datatype) (*object.Datatype, error) {
	r := newRecord(call, abi.CombinerHindexedBlock, old).counts(count, length).addresses(displacements...)
	return r.blocks(count, []int{length}, displacements, 1)
}

// Struct implements MPI_Type_create_struct and MPI_Type_struct.
func Struct(call *abi.Call, count int, lengths, displacements []int, types abi.Handles) (*object.Datatype, error) {
	r := newRecord(call, abi.CombinerStruct).counts(count).counts(lengths...).addresses(displacements...)
	for i := range count {
		t, err := object.Datatypes.Get(types.At(i))
		if err != nil {
			return nil, object.Errorf(abi.ErrType, "in block %d, %w", i, err)
		}
		r.Types = append(r.Types, t)
	}
	return r.blocks(count, lengths, displacements, 1)
}

// blocks makes a datatype of blocks whose displacements count in units. They have a length and a type each, or share one.
func (r *record) blocks(count int, lengths, displacements []int, unit int) (*object.Datatype, error) {
	if err := checkCounts(count, lengths...); err != nil {
		return nil, err
	}
	blocks := make([]typemap.Block, count)
	for i := range blocks {
		b := typemap.Block{Count: lengths[min(i, len(lengths)-1)], Type: r.Types[min(i, len(r.Types)-1)].Map}
		var err error
		if b.Displacement, err = scale(displacements[i], unit); err != nil && b.Count > 0 {
			return r.datatype(nil, err)
		}
		blocks[i] = b
	}
	return r.datatype(typemap.Struct(blocks))
}

// Resized implements MPI_Type_create_resized.
func Resized(call *abi.Call, old *object.Datatype, lowerBound, extent int) (*object.Datatype, error) {
	return newRecord(call, abi.CombinerResized, old).addresses(lowerBound, extent).datatype(typemap.Resized(old.Map, lowerBound, extent))
}

func checkCounts(count int, lengths ...int) error {
	if count < 0 {
		return object.Errorf(abi.ErrCount, "the count is %d", count)
	}
	for i, length := range lengths {
		if length < 0 {
			return object.Errorf(abi.ErrCount, "the length of block %d is %d", i, length)
		}
	}
	return nil
}

// scale multiplies numbers of either sign.
func scale(n, unit int) (int, error) {
	product := n * unit
	if unit != 0 && product/unit != n || unit == -1 && n == math.MinInt {
		return 0, typemap.ErrTooLarge
	}
	return product, nil
}
