package integration

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

// halfPeriod is the length after which a rank's operand repeats. It is a prime, so no piece can pass for another.
const halfPeriod = 1009

// halfOperand mixes small terms with large ones that often cancel. In float32 a large term swallows a small one, so the result
// shows the order of the additions, even once it is rounded. It shows the rounding of a partial sum too.
func halfOperand[H mpi.Half](rank int) []H {
	rng, values := rand.New(rand.NewPCG(3, uint64(rank))), make([]float32, halfPeriod)
	for i := range values {
		values[i] = []float32{40_000, -40_000, rng.Float32() / 256}[rng.IntN(3)]
		if i%50 == 1 {
			values[i] = []float32{float32(math.Inf(1)), float32(math.Inf(-1)), -float32(math.NaN()), float32(math.Copysign(0, -1)), 1e-7}[rng.IntN(5)]
		}
	}
	operand := make([]H, halfPeriod)
	mpi.ToHalf(operand, values)
	return operand
}

// A halfProblem is one period of each rank's operand, and of the result.
type halfProblem[H mpi.Half] struct {
	operands [][]H
	sum      []H
}

var halfProblems sync.Map // by ranks and type

func halfProblemOf[H mpi.Half](ranks int) halfProblem[H] {
	work, _ := halfProblems.LoadOrStore([2]uint64{uint64(ranks), uint64(elem.Of[H]())}, sync.OnceValue(func() halfProblem[H] {
		p, widened := halfProblem[H]{sum: make([]H, halfPeriod)}, make([][]float32, ranks)
		for rank := range ranks {
			p.operands, widened[rank] = append(p.operands, halfOperand[H](rank)), make([]float32, halfPeriod)
			mpi.FromHalf(widened[rank], p.operands[rank])
		}
		mpi.ToHalf(p.sum, serialTree(widened, mpi.Sum))
		return p
	}))
	return work.(func() halfProblem[H])()
}

// tryHalves is a trial of an AllreduceHalf. It has one half fewer than fit its buffers, to make an odd number.
func tryHalves[H mpi.Half, T any](tr trial[T]) {
	view := func(buffer []T) []H {
		all := elem.Slice[H](elem.Bytes(buffer))
		return all[min(1, len(all)):]
	}
	repeated := func(period []H, buffer []T) []T {
		for rest := view(buffer); len(rest) > 0; {
			rest = rest[copy(rest, period):]
		}
		return buffer
	}
	p := halfProblemOf[H](tr.c.Size())
	send, recv := repeated(p.operands[tr.c.Rank()], tr.buffer(tr.length)), tr.buffer(tr.length)
	if tr.inPlace {
		recv = send
	}
	tr.do(func() error { return mpi.AllreduceHalf(tr.ctx, tr.c, view(send), view(recv)) },
		func() *mpi.Request { return mpi.IallreduceHalf(tr.c, view(send), view(recv)) })
	if tr.check(repeated(p.sum, make([]T, tr.length)), recv); !tr.inPlace {
		tr.check(repeated(p.operands[tr.c.Rank()], make([]T, tr.length)), send)
	}
}

func TestTheOperandsOfHalvesShowTheOrderOfTheirSum(t *testing.T) {
	p := halfProblemOf[mpi.BFloat16](4)
	sum, term, inRankOrder := make([]float32, halfPeriod), make([]float32, halfPeriod), make([]mpi.BFloat16, halfPeriod)
	mpi.FromHalf(sum, p.operands[0])
	for _, operand := range p.operands[1:] {
		mpi.FromHalf(term, operand)
		mpi.Sum(sum, sum, term)
	}
	mpi.ToHalf(inRankOrder, sum)
	assert.NotEqual(t, p.sum[:36*4], inRankOrder[:36*4]) // so many are in the trials of every algorithm
}

func TestHalvesHaveTheSameSumOnEveryTransportAndInSeveralPieces(t *testing.T) {
	try := func(ctx context.Context, t *testing.T, c *mpi.Comm, lengths ...int) {
		for i, length := range lengths {
			trial[uint64]{ctx, t, c, fmt.Sprint(length, " words"), length, i, (i+c.Rank())%2 == 0, (i+c.Rank())%3 != 0, nil, nil}.run(coll.AllreduceHalf)
		}
	}
	harness.RunEverywhere(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) { try(ctx, t, c, 20, 2500, 30_000) })
	// The first slice ends with a piece, and the second goes on.
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		try(ctx, t, c, 1<<17+1)
		x := make([]mpi.Float16, 1<<19+1)
		mpi.ToHalf(x[1<<19:], []float32{1})
		require.NoError(t, mpi.AllreduceHalf(ctx, c, x, x))
		assert.Equal(t, "[0 2]", fmt.Sprint(x[1<<19-1:]))
	})
	if !testsize.Full {
		return
	}
	harness.Run(t, 6, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		for _, name := range []string{"pairwise", "halving", "leaders", "tree", "doubling"} {
			forcing := &coll.Forcing{Kind: coll.AllreduceHalf, Algorithm: name}
			harness.Force(c, forcing)
			try(ctx, t, c, 600_001)
			require.Positive(t, forcing.Taken, name)
		}
	}, harness.WithHosts(harness.Placements["block"]))
	harness.Run(t, 35, func(ctx context.Context, t *testing.T, c *mpi.Comm) { try(ctx, t, c, 40_000) }) // more peers than are in flight at once
}

func TestALongAllreduceHalfMovesHalfTheBytesOfFloat32(t *testing.T) {
	const length = 60_000
	for _, ranks := range []int{2, 5} {
		got := crossings(t, ranks, func(rank int) int { return rank }, allreduceHalfOf[mpi.BFloat16](length))
		assert.Equal(t, 2*(ranks-1)*2*length, got[0].bytes, "%d ranks", ranks)
	}
}

func TestAFaultEndsAnAllreduceHalf(t *testing.T) {
	harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
		for want, fault := range map[error]func(ctx context.Context, world, c *mpi.Comm){
			mpi.ErrRankFailed: func(_ context.Context, world, _ *mpi.Comm) { mpitest.Kill(world) },
			mpi.ErrRevoked: func(ctx context.Context, _, c *mpi.Comm) {
				require.ErrorIs(t, mpi.AllreduceHalf[mpi.Float16](harness.Cancelled(ctx), c, nil, nil), context.Canceled)
			},
		} {
			harness.Run(t, 3, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
				c, x := harness.Dup(ctx, t, world), make([]mpi.Float16, harness.Long/2)
				prepare(ctx, t, c)
				require.NoError(t, world.Barrier(ctx))
				switch c.Rank() {
				case 0:
					harness.Signal(ctx, t, world, 2)
					require.ErrorIs(t, mpi.AllreduceHalf(ctx, c, x, x), want)
				case 1:
					r := mpi.IallreduceHalf(c, x, x)
					harness.Signal(ctx, t, world, 2)
					require.ErrorIs(t, harness.ErrorOf(r.Wait(ctx)), want)
				default:
					harness.AwaitSignal(ctx, t, world, 0)
					harness.AwaitSignal(ctx, t, world, 1)
					fault(ctx, world, c)
				}
				clear(x) // the race detector checks that it is ours again
			})
		}
	})
}

func TestAnIallreduceHalfGoesOnWhileItsRankSleeps(t *testing.T) {
	harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
		var finished sync.WaitGroup
		finished.Add(2)
		harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			prepare(ctx, t, c)
			trial[uint64]{ctx: ctx, t: t, c: c, length: 30_000, wait: func(r *mpi.Request) error {
				if c.Rank() == 0 {
					finished.Wait()
				} else {
					defer finished.Done()
				}
				return harness.ErrorOf(r.Wait(ctx))
			}}.run(coll.AllreduceHalf)
		})
	})
}
