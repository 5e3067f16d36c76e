package main

import "github.com/gorun-mpi/gorun/mpi"

func barrier(b *bench, _ *layer, _, _ int) workload {
	return repeated(func(int) error { return b.group.Barrier(b.ctx) })
}

// bcast moves the root on each time, so that no rank runs ahead.
func bcast(b *bench, _ *layer, size, _ int) workload {
	data := make([]byte, size)
	return repeated(func(serial int) error {
		root := serial % b.group.Size()
		if b.group.Rank() == root {
			b.stamp(data, serial)
		}
		if err := mpi.Bcast(b.ctx, b.group, data, root); err != nil {
			return err
		}
		return b.check(data, serial)
	})
}

func allreduce(b *bench, _ *layer, size, _ int) workload {
	out, in := make([]float64, size/8), make([]float64, size/8)
	rank, ranks := b.group.Rank(), b.group.Size()
	return repeated(func(serial int) error {
		stride := b.stride(len(out))
		for i := 0; i < len(out); i += stride {
			out[i] = float64(serial + i + rank)
		}
		err := mpi.Allreduce(b.ctx, b.group, out, in, mpi.Sum)
		for i := 0; i < len(in) && err == nil; i += stride {
			err = checkNumber(in[i], float64((serial+i)*ranks+ranks*(ranks-1)/2))
		}
		return err
	})
}

func allgather(b *bench, _ *layer, size, _ int) workload {
	out, in := make([]byte, size), make([]byte, size*b.group.Size())
	return repeated(func(serial int) error {
		if err := mpi.Allgather(b.ctx, b.group, b.stamp(out, serial+b.group.Rank()), in); err != nil {
			return err
		}
		return b.checkAll(in, size, serial)
	})
}

// alltoall numbers the block from rank i to rank j by i + 2j.
func alltoall(b *bench, _ *layer, size, _ int) workload {
	rank, ranks := b.group.Rank(), b.group.Size()
	out, in := make([]byte, size*ranks), make([]byte, size*ranks)
	return repeated(func(serial int) error {
		for to := range ranks {
			b.stamp(out[to*size:(to+1)*size], serial+rank+2*to)
		}
		if err := mpi.Alltoall(b.ctx, b.group, out, in); err != nil {
			return err
		}
		return b.checkAll(in, size, serial+2*rank)
	})
}
