package types

import (
	"slices"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/typemap"
)

// Subarray implements MPI_Type_create_subarray. A subarray may be empty, as it may in MPICH.
func Subarray(call *abi.Call, dims int, sizes, subsizes, starts []int, order int, old *object.Datatype) (*object.Datatype, error) {
	if err := checkArray(dims, sizes, order); err != nil {
		return nil, err
	}
	ranges := make([]typemap.Range, dims)
	for i, size := range sizes {
		if subsizes[i] < 0 || starts[i] < 0 || starts[i] > size-subsizes[i] {
			return nil, object.Errorf(abi.ErrArg, "dimension %d has %d elements, and so not %d from index %d on", i, size, subsizes[i], starts[i])
		}
		ranges[i] = typemap.Range{Size: size, Start: starts[i], Length: subsizes[i]}
	}
	r := newRecord(call, abi.CombinerSubarray, old).integers(dims).counts(sizes...).counts(subsizes...).counts(starts...)
	return r.array(ranges, order)
}

// Darray implements MPI_Type_create_darray.
func Darray(call *abi.Call, size, rank, dims int, sizes, distributions, blocks, grid []int, order int, old *object.Datatype) (*object.Datatype, error) {
	if err := checkArray(dims, sizes, order); err != nil {
		return nil, err
	}
	if size < 1 {
		return nil, object.Errorf(abi.ErrArg, "the number of processes is %d", size)
	}
	if rank < 0 || rank >= size {
		return nil, object.Errorf(abi.ErrRank, "there is no rank %d among %d processes", rank, size)
	}
	// The grid of processes is in C's order, whatever the array's is.
	ranges, inner := make([]typemap.Range, dims), size
	for i, processes := range grid {
		if processes < 1 || inner%processes != 0 || i == dims-1 && inner != processes {
			return nil, object.Errorf(abi.ErrArg, "a grid of %v does not have %d processes", grid, size)
		}
		inner /= processes
		length, err := blockLength(sizes[i], distributions[i], blocks[i], processes)
		if err != nil {
			return nil, object.Errorf(abi.ErrArg, "in dimension %d, %w", i, err)
		}
		ranges[i] = typemap.Cyclic(sizes[i], length, processes, rank/inner%processes)
	}
	r := newRecord(call, abi.CombinerDarray, old).integers(size, rank, dims).counts(sizes...)
	for _, distribution := range distributions {
		r.integers(abi.DistributionValues.Out(distribution))
	}
	return r.integers(blocks...).integers(grid...).array(ranges, order)
}

// blockLength returns how many elements of a dimension are dealt to each process in turn.
func blockLength(size, distribution, block, processes int) (int, error) {
	share, byDefault := (size-1)/processes+1, block == abi.DistributeDfltDarg.Value()
	switch {
	case distribution == abi.DistributeNone:
		return size, nil
	case distribution != abi.DistributeBlock && distribution != abi.DistributeCyclic:
		return 0, object.Errorf(abi.ErrArg, "%d is no distribution", abi.DistributionValues.Out(distribution))
	case byDefault && distribution == abi.DistributeBlock:
		return share, nil
	case byDefault:
		return 1, nil
	case block < 1:
		return 0, object.Errorf(abi.ErrArg, "the size of a block is %d", block)
	case distribution == abi.DistributeBlock && block < share:
		return 0, object.Errorf(abi.ErrArg, "%d blocks of %d do not cover %d elements", processes, block, size)
	default:
		return block, nil
	}
}

func checkArray(dims int, sizes []int, order int) error {
	if dims < 1 {
		return object.Errorf(abi.ErrDims, "the array has %d dimensions", dims)
	}
	if order != abi.OrderC && order != abi.OrderFortran {
		return object.Errorf(abi.ErrArg, "the order is %d, and not MPI_ORDER_C or MPI_ORDER_FORTRAN", abi.OrderValues.Out(order))
	}
	if i := slices.IndexFunc(sizes, func(size int) bool { return size < 0 }); i >= 0 {
		return object.Errorf(abi.ErrArg, "dimension %d has %d elements", i, sizes[i])
	}
	return nil
}

// array makes a datatype of part of an array, whose order is the last of its integers.
func (r *record) array(ranges []typemap.Range, order int) (*object.Datatype, error) {
	if order == abi.OrderFortran {
		slices.Reverse(ranges)
	}
	return r.integers(abi.OrderValues.Out(order)).datatype(typemap.Subarray(ranges, r.Types[0].Map))
}
