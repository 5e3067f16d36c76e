package integration

import (
	"bytes"
	"context"
	"fmt"
	"math/bits"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/mpi"
)

// A trial is one collective call on elements that are made of 8-byte words, and the check of its result.
type trial[T any] struct {
	ctx               context.Context
	t                 *testing.T
	c                 *mpi.Comm
	what              string
	length, root      int
	inPlace, blocking bool
	// wait, unless it is nil, stands for Wait.
	wait func(*mpi.Request) error
	// allocate, unless it is nil, makes the buffers.
	allocate func(length int) []T
}

func (tr trial[T]) buffer(length int) []T {
	if tr.allocate != nil {
		return tr.allocate(length)
	}
	return make([]T, length)
}

func (tr trial[T]) bufferOf(values []T) []T { return append(tr.buffer(len(values))[:0], values...) }

var trialNoise = sync.OnceValue(func() []byte { return harness.RandomBytes(0, 24<<20) })

// input returns a rank's data, which must not be written to.
func (tr trial[T]) input(rank, length int) []T {
	if elem.Size[T]() == 0 {
		return make([]T, length)
	}
	return elem.Slice[T](trialNoise()[rank*8*1009:])[:length:length]
}

// unevenInput is what one rank has for another in a v form.
func (tr trial[T]) unevenInput(from, to int) []T {
	return tr.input(from*3+to, tr.length*((from+2*to+1)%3)/2)
}

func (tr trial[T]) block(all []T, rank int) []T { return all[rank*tr.length:][:tr.length] }

func (tr trial[T]) check(want, got []T) {
	if len(want) != len(got) || !bytes.Equal(elem.Bytes(want), elem.Bytes(got)) {
		tr.t.Fatalf("rank %d has the wrong result in %s", tr.c.Rank(), tr.what)
	}
}

// do makes the call in one of its two forms.
func (tr trial[T]) do(block func() error, start func() *mpi.Request) {
	if tr.wait != nil {
		block = func() error { return tr.wait(start()) }
	} else if !tr.blocking {
		block = func() error { return harness.ErrorOf(start().Wait(tr.ctx)) }
	}
	if err := block(); err != nil {
		tr.t.Fatalf("%s: %v", tr.what, err)
	}
}

func wordwise[T any](f func(a, b uint64) uint64) mpi.Op[T] {
	words := func(s []T) []uint64 { return elem.Slice[uint64](elem.Bytes(s)) }
	op := mpi.Combine(f)
	return func(dst, a, b []T) { op(words(dst), words(a), words(b)) }
}

// fingerprint is neither commutative nor associative, so its result shows the very tree.
func fingerprint(a, b uint64) uint64 { return bits.RotateLeft64(a*0x9e3779b97f4a7c15, 29) + b*3 }

// compose is associative but not commutative: each word is a map x ↦ m·x + k.
func compose(a, b uint64) uint64 {
	return (a>>32|1)*(b>>32|1)<<32 | uint64(uint32(a)*uint32(b>>32|1)+uint32(b))
}

// serialTree is the promised tree: the first ranks pair off until a power of two is left, and then all do.
func serialTree[T any](operands [][]T, op mpi.Op[T]) []T {
	for len(operands) > 1 {
		pairs := len(operands) - 1<<(bits.Len(uint(len(operands)-1))-1)
		var next [][]T
		for i := range pairs {
			next = append(next, make([]T, len(operands[0])))
			op(next[i], operands[2*i], operands[2*i+1])
		}
		operands = append(next, operands[2*pairs:]...)
	}
	return operands[0]
}

var reductions sync.Map // by ranks and bytes; working one out for each call would be most of the test

func (tr trial[T]) reduced(length int) []T {
	work, _ := reductions.LoadOrStore([3]int{tr.c.Size(), length, elem.Size[T]()}, sync.OnceValue(func() []T {
		operands := make([][]T, tr.c.Size())
		for rank := range operands {
			operands[rank] = tr.input(rank, length)
		}
		return serialTree(operands, wordwise[T](fingerprint))
	}))
	return work.(func() []T)()
}

func (tr trial[T]) reduction(kind coll.Kind) {
	ctx, c, me, op := tr.ctx, tr.c, tr.c.Rank(), wordwise[T](fingerprint)
	send, recv := tr.bufferOf(tr.input(me, tr.length)), tr.buffer(tr.length)
	if tr.inPlace {
		recv = send
	}
	want := slices.Clone(recv)
	switch kind {
	case coll.Allreduce:
		tr.do(func() error { return mpi.Allreduce(ctx, c, send, recv, op) }, func() *mpi.Request { return mpi.Iallreduce(c, send, recv, op) })
		want = tr.reduced(tr.length)
	case coll.Reduce:
		if me == tr.root {
			want = tr.reduced(tr.length)
		} else if me%2 == 0 {
			want, recv = nil, nil
		}
		tr.do(func() error { return mpi.Reduce(ctx, c, send, recv, op, tr.root) }, func() *mpi.Request { return mpi.Ireduce(c, send, recv, op, tr.root) })
	case coll.ReduceScatter:
		counts, start, end := make([]int, c.Size()), 0, 0
		for rank := range counts { // some get nothing
			from, to := tr.length*(rank&^1)/c.Size(), tr.length*min(rank&^1+2*(rank&1), c.Size())/c.Size()
			if rank == c.Size()-1 {
				to = tr.length
			}
			if counts[rank] = to - from; rank == me {
				start, end = from, to
			}
		}
		recv, want = recv[start:end], tr.reduced(tr.length)[start:end]
		tr.do(func() error { return mpi.ReduceScatter(ctx, c, send, recv, counts, op) }, func() *mpi.Request { return mpi.IreduceScatter(c, send, recv, counts, op) })
	default:
		op = wordwise[T](compose)
		scan, iscan, last := mpi.Scan[T], mpi.Iscan[T], me
		if kind == coll.Exscan {
			scan, iscan, last = mpi.Exscan[T], mpi.Iexscan[T], me-1
		}
		tr.do(func() error { return scan(ctx, c, send, recv, op) }, func() *mpi.Request { return iscan(c, send, recv, op) })
		if last >= 0 {
			copy(want, tr.input(0, tr.length))
		}
		for rank := 1; rank <= last; rank++ {
			op(want, want, tr.input(rank, tr.length))
		}
	}
	if tr.check(want, recv); !tr.inPlace {
		tr.check(tr.input(me, tr.length), send)
	}
}

func (tr trial[T]) movement(kind coll.Kind) {
	ctx, c, me, root := tr.ctx, tr.c, tr.c.Rank(), tr.root
	total := tr.length * c.Size()
	whole, all, one := tr.input(root, total), tr.buffer(total), tr.buffer(tr.length)
	hasAll := me == root || kind == coll.Allgather
	if !hasAll && kind != coll.Alltoall {
		all = nil
	} else if tr.inPlace {
		one = tr.block(all, me)
	}
	switch kind {
	case coll.Bcast:
		if me == root {
			copy(one, whole)
		}
		tr.do(func() error { return mpi.Bcast(ctx, c, one, root) }, func() *mpi.Request { return mpi.Ibcast(c, one, root) })
		tr.check(tr.block(whole, 0), one)
		return
	case coll.Scatter:
		copy(all, whole)
		tr.do(func() error { return mpi.Scatter(ctx, c, all, one, root) }, func() *mpi.Request { return mpi.Iscatter(c, all, one, root) })
	case coll.Gather:
		copy(one, tr.block(whole, me))
		tr.do(func() error { return mpi.Gather(ctx, c, one, all, root) }, func() *mpi.Request { return mpi.Igather(c, one, all, root) })
	case coll.Allgather:
		copy(one, tr.block(whole, me))
		tr.do(func() error { return mpi.Allgather(ctx, c, one, all) }, func() *mpi.Request { return mpi.Iallgather(c, one, all) })
	default:
		send := tr.bufferOf(tr.input(me, total))
		if tr.inPlace {
			all = send
		}
		tr.do(func() error { return mpi.Alltoall(ctx, c, send, all) }, func() *mpi.Request { return mpi.Ialltoall(c, send, all) })
		for rank := range c.Size() {
			tr.check(tr.block(tr.input(rank, total), me), tr.block(all, rank))
		}
		return
	}
	if tr.check(tr.block(whole, me), one); hasAll {
		tr.check(whole, all)
	}
}

func (tr trial[T]) uneven(kind coll.Kind) {
	ctx, c, me, root := tr.ctx, tr.c, tr.c.Rank(), tr.root
	to := me
	if kind == coll.Gatherv || kind == coll.Allgatherv {
		to = root
	}
	send, recv := make([][]T, c.Size()), make([][]T, c.Size())
	for rank := range send {
		send[rank] = slices.Clone(tr.unevenInput(me, rank))
		if (rank+me)%2 == 0 || !tr.blocking && tr.root%2 == 0 { // the others are allocated
			recv[rank] = make([]T, len(tr.unevenInput(rank, to)))
		}
	}
	if tr.inPlace {
		recv[me] = send[to]
	}
	switch kind {
	case coll.Gatherv:
		if me != root {
			recv = nil
		}
		tr.do(func() error { return mpi.Gatherv(ctx, c, send[root], recv, root) }, func() *mpi.Request { return mpi.Igatherv(c, send[root], recv, root) })
	case coll.Allgatherv:
		tr.do(func() error { return mpi.Allgatherv(ctx, c, send[root], recv) }, func() *mpi.Request { return mpi.Iallgatherv(c, send[root], recv) })
	case coll.Alltoallv:
		tr.do(func() error { return mpi.Alltoallv(ctx, c, send, recv) }, func() *mpi.Request { return mpi.Ialltoallv(c, send, recv) })
	default:
		one := make([]T, len(tr.unevenInput(root, me)))
		if me != root {
			send = nil
		} else if tr.inPlace {
			one = send[me]
		}
		tr.do(func() error { return mpi.Scatterv(ctx, c, send, one, root) }, func() *mpi.Request { return mpi.Iscatterv(c, send, one, root) })
		tr.check(tr.unevenInput(root, me), one)
		return
	}
	for rank := range recv {
		tr.check(tr.unevenInput(rank, to), recv[rank])
	}
}

func (tr trial[T]) run(kind coll.Kind) {
	switch {
	case kind == coll.Barrier:
		tr.do(func() error { return tr.c.Barrier(tr.ctx) }, tr.c.Ibarrier)
	case kind >= coll.Reduce && kind <= coll.ReduceScatter:
		tr.reduction(kind)
	case kind == coll.AllreduceHalf && tr.root%2 == 0:
		tryHalves[mpi.Float16](tr)
	case kind == coll.AllreduceHalf:
		tryHalves[mpi.BFloat16](tr)
	case kind <= coll.Alltoall:
		tr.movement(kind)
	default:
		tr.uneven(kind)
	}
}

// tryEveryAlgorithm forces each at each length, and returns those that it could not. Roots and forms take turns.
func tryEveryAlgorithm[T any](ctx context.Context, t *testing.T, c *mpi.Comm, lengths ...int) (unable []string) {
	defer harness.Force(c, nil)
	turn := c.Size()
	for kind := coll.Barrier; kind <= coll.Alltoallv; kind++ {
		forced := kind
		if kind == coll.Allgatherv {
			forced = coll.Allgather // which it is built on
		}
		for _, name := range coll.Algorithms(forced) {
			forcing := &coll.Forcing{Kind: forced, Algorithm: name}
			harness.Force(c, forcing)
			for _, length := range lengths {
				// One rank may work in place, or block, while another does not.
				turn++
				tr := trial[T]{ctx: ctx, t: t, c: c, length: length, root: turn % c.Size(), inPlace: (turn+c.Rank()/2)%2 == 0, blocking: (turn+c.Rank())%3 != 0}
				tr.what = fmt.Sprintf("%v by %s of %d elements of %d bytes, root %d, in place %t", kind, name, length, elem.Size[T](), tr.root, tr.inPlace)
				tr.run(kind)
			}
			if forcing.Taken == 0 && !slices.Contains(unable, name) {
				unable = append(unable, name)
			}
		}
	}
	return unable
}

var needSegment = []string{"shared", "sliced", "pair", "buffered"}

func TestEveryAlgorithmIsRightAtOneToSeventeenRanks(t *testing.T) {
	for ranks := 1; ranks <= 17; ranks++ {
		if !testsize.Full && ranks > 6 && ranks != 8 && ranks != 13 {
			continue
		}
		t.Run(fmt.Sprint(ranks), func(t *testing.T) {
			harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
				unable := needSegment
				if hasSegment := harness.WarmUp(ctx, t, c); hasSegment && ranks == 2 {
					unable = nil
				} else if hasSegment {
					unable = []string{"pair"}
				}
				require.ElementsMatch(t, unable, tryEveryAlgorithm[uint64](ctx, t, c, 0, 1, 37))
			})
		})
	}
}

func TestEveryAlgorithmTakesElementsOfAnySize(t *testing.T) {
	for _, ranks := range testsize.Pick([]int{2, 3}, []int{2, 3, 6}) {
		harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			harness.WarmUp(ctx, t, c)
			tryEveryAlgorithm[struct{}](ctx, t, c, 5)
			tryEveryAlgorithm[[3]uint64](ctx, t, c, 2, 701)
		})
	}
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		harness.WarmUp(ctx, t, c)
		tryEveryAlgorithm[[33_000]uint64](ctx, t, c, 1) // longer than a slot of the shared segment, and than a piece of a pipeline
	})
}

func TestEveryAlgorithmWorksInSeveralPieces(t *testing.T) {
	harness.Run(t, 5, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		harness.WarmUp(ctx, t, c)
		tryEveryAlgorithm[[3]uint64](ctx, t, c, 11_003)
	})
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		harness.WarmUp(ctx, t, c)
		for i, length := range []int{1, 11_003, 2, 44_001, 44_001, 10_922} {
			harness.Force(c, &coll.Forcing{Kind: coll.Allreduce, Algorithm: "pair"})
			trial[[3]uint64]{ctx, t, c, "pair", length, 0, (i+c.Rank())%2 == 0, true, nil, nil}.run(coll.Allreduce)
		}
	})
	if !testsize.Full {
		return
	}
	// These have pieces of 4 MiB.
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		for _, f := range []coll.Forcing{
			{Kind: coll.Allreduce, Algorithm: "halving"}, {Kind: coll.Allreduce, Algorithm: "doubling"}, {Kind: coll.Reduce, Algorithm: "halving"},
			{Kind: coll.ReduceScatter, Algorithm: "allreduce"}, {Kind: coll.ReduceScatter, Algorithm: "pairwise"}, {Kind: coll.Alltoall, Algorithm: "pairwise"},
		} {
			harness.Force(c, &f)
			trial[[3]uint64]{ctx, t, c, f.Algorithm, 175_001, 1, c.Rank() != 2, true, nil, nil}.run(f.Kind)
			require.Positive(t, f.Taken)
		}
	})
}

func TestEveryAlgorithmIsRightHoweverRanksArePlaced(t *testing.T) {
	for name, hostOf := range harness.Placements {
		for _, ranks := range testsize.Pick([]int{6, 11}, []int{6, 8, 11}) {
			t.Run(fmt.Sprint(name, ranks), func(t *testing.T) {
				harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
					unable := tryEveryAlgorithm[uint64](ctx, t, c, 19)
					require.Subset(t, unable, needSegment)
					// Only there does each host hold one whole subtree.
					require.Equal(t, name == "block" && ranks != 11, !slices.Contains(unable, "leaders"))
				}, harness.WithHosts(hostOf))
			})
		}
	}
}

func TestFloatSumHasTheSameBitsOnEveryTransportAndAtEveryLength(t *testing.T) {
	const ranks, longest = 7, 9000
	operands := make([][]float64, ranks)
	for rank := range operands {
		for _, n := range elem.Slice[int32](harness.RandomBytes(rank, 4*longest)) {
			operands[rank] = append(operands[rank], 1/float64(n|1))
		}
	}
	want := serialTree(operands, mpi.Sum)
	harness.RunEverywhere(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		for range 2 { // before there is a shared segment, and after
			for _, length := range []int{20, 600, longest} {
				got := make([]float64, length)
				require.NoError(t, mpi.Allreduce(ctx, c, operands[c.Rank()][:length], got, mpi.Sum))
				require.True(t, bytes.Equal(elem.Bytes(want[:length]), elem.Bytes(got)), "%d elements", length)
			}
			harness.WarmUp(ctx, t, c)
		}
	})
}
