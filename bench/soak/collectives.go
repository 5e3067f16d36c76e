package main

import (
	"context"
	"errors"

	"github.com/gorun-mpi/gorun/mpi"
)

// collectiveBits bounds a vector at 2 MiB.
const collectiveBits = 21

// buffers are those of a broadcast, a reduction, a gather and an exchange.
type buffers struct {
	*round
	whole, block message
	root         int

	broadcast, reduced, gathered []byte
	sent, exchanged              [][]byte
}

func (r *round) buffers() *buffers {
	b := &buffers{round: r, whole: r.message(collectiveBits), block: r.message(18), root: r.plan.IntN(r.size)}
	b.broadcast, b.reduced = b.whole.from(r.rank), b.whole.from(r.rank)
	b.gathered, b.exchanged = make([]byte, r.size*b.block.length), make([][]byte, r.size)
	for dest := range r.size {
		b.sent = append(b.sent, b.block.from(r.rank*r.size+dest))
	}
	return b
}

func (b *buffers) check() error {
	err := b.whole.check(b.broadcast, b.root)
	for rank := range b.size {
		err = errors.Join(err,
			b.block.check(b.gathered[rank*b.block.length:][:b.block.length], rank),
			b.block.check(b.exchanged[rank], rank*b.size+b.rank))
		if rank != b.root {
			for i, term := range b.whole.from(rank) {
				b.reduced[i] -= term
			}
		}
	}
	return errors.Join(err, b.whole.check(b.reduced, b.root))
}

func (r *round) collectives(ctx context.Context) error {
	b := r.buffers()
	before := []int{1}
	if err := errors.Join(
		mpi.Bcast(ctx, r.comm, b.broadcast, b.root),
		mpi.Allreduce(ctx, r.comm, b.reduced, b.reduced, mpi.Sum),
		mpi.Allgather(ctx, r.comm, b.block.from(r.rank), b.gathered),
		mpi.Alltoallv(ctx, r.comm, b.sent, b.exchanged),
		mpi.Scan(ctx, r.comm, before, before, mpi.Sum),
	); err != nil {
		return err
	}
	return errors.Join(b.check(), expect("the scan", before[0], r.rank+1))
}

// overlapped has the collectives under way all at once.
func (r *round) overlapped(ctx context.Context) error {
	b := r.buffers()
	if err := mpi.WaitAll(ctx,
		mpi.Ibcast(r.comm, b.broadcast, b.root),
		mpi.Iallreduce(r.comm, b.reduced, b.reduced, mpi.Sum),
		mpi.Iallgather(r.comm, b.block.from(r.rank), b.gathered),
		mpi.Ialltoallv(r.comm, b.sent, b.exchanged),
		r.comm.Ibarrier(),
	); err != nil {
		return err
	}
	return b.check()
}

// window makes one, uses it and frees it. Its first byte is a counter.
func (r *round) window(ctx context.Context) error {
	m := r.message(21)
	source, dest := r.neighbours()
	w, err := mpi.NewWindow[byte](ctx, r.comm, 1+m.length)
	if err != nil {
		return err
	}
	_, err = w.FetchAdd(ctx, 1, 0, 0)
	fetched := make([]byte, 1+m.length)
	if err := errors.Join(err,
		w.Lock(ctx, dest), w.Put(ctx, m.from(r.rank), dest, 1), w.Unlock(ctx, dest),
		w.Fence(ctx), w.Get(ctx, fetched, dest, 0),
	); err != nil {
		return errors.Join(err, w.Free(ctx))
	}
	if dest == 0 {
		err = expect("the counter", fetched[0], byte(r.size))
	}
	return errors.Join(err, m.check(w.Local()[1:], source), m.check(fetched[1:], r.rank), w.Free(ctx))
}
