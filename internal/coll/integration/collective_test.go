package integration

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
)

func TestNoRankLeavesABarrierBeforeAllHaveEntered(t *testing.T) {
	const ranks = 6
	for name, options := range map[string][]mpi.Option{"shared": nil, "dissemination": nil, "leaders": {harness.WithHosts(harness.Placements["round-robin"])}} {
		var entered [ranks]atomic.Int32
		harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			if name == "shared" {
				harness.WarmUp(ctx, t, c)
			}
			harness.Force(c, &coll.Forcing{Kind: coll.Barrier, Algorithm: name})
			for late := range ranks {
				if c.Rank() == late {
					<-harness.Shortly(ctx, t).Done() // long enough for the others to fall asleep
				}
				entered[late].Add(1)
				require.NoError(t, c.Barrier(ctx))
				require.EqualValues(t, ranks, entered[late].Load(), name)
			}
		}, options...)
	}
}

func TestManyCollectivesInFlightMatchInTheOrderThatTheyStart(t *testing.T) {
	const ranks, calls = 3, 200 // enough to make a shared segment on the way, and for a root to be held back
	harness.RunEverywhere(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		results, requests := make([][]int, calls), make([]*mpi.Request, calls)
		stray := mpi.Irecv[byte](c, nil, mpi.AnySource, mpi.AnyTag)
		for i := range results {
			if results[i] = []int{i + c.Rank()}; i%90 == 89 {
				require.NoError(t, mpi.Allreduce(ctx, c, results[i], results[i], mpi.Max))
			} else {
				requests[i] = mpi.Ibcast(c, results[i], ranks-1)
			}
		}
		for i := calls - 1; i >= 0; i-- {
			require.NoError(t, harness.ErrorOf(requests[i].Wait(ctx)))
			require.Equal(t, []int{i + ranks - 1}, results[i])
		}
		assert.True(t, stray.Cancel(), "a collective's messages match no receive")
		require.NoError(t, c.Barrier(ctx))
	})
}

func TestGoroutinesWithTheirOwnDupsMakeCollectivesAtOnce(t *testing.T) {
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		var running sync.WaitGroup
		for g := range 10 { // more than there are shared segments
			c := harness.Dup(ctx, t, world)
			running.Go(func() {
				defer c.Free()
				for i := range 25 {
					x := []int{g * i}
					if assert.NoError(t, mpi.Allreduce(ctx, c, x, x, mpi.Sum)) {
						assert.Equal(t, 3*g*i, x[0])
					}
				}
			})
		}
		running.Wait()
	})
}

func TestBuffersThatMatterOnlyAtTheRootAreNotWrittenElsewhere(t *testing.T) {
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		one, all, blocks := []int{-1}, []int{-1, -1, -1}, make([][]int, 3)
		require.NoError(t, mpi.Reduce(ctx, c, []int{1}, one, mpi.Sum, 1))
		require.NoError(t, mpi.Gather(ctx, c, []int{1}, all, 1))
		require.NoError(t, mpi.Gatherv(ctx, c, []int{1}, blocks, 1))
		if c.Rank() != 1 {
			assert.Equal(t, [][]int{{-1}, {-1, -1, -1}, nil, nil, nil}, append([][]int{one, all}, blocks...))
		}
	})
}

func TestCancelledCollectiveRevokesItsCommAndNoOther(t *testing.T) {
	harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
		for _, queued := range []bool{false, true} {
			harness.Run(t, 3, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
				c, x := harness.Dup(ctx, t, world), make([]byte, harness.Long)
				prepare(ctx, t, c)
				var earlier *mpi.Request
				if queued && c.Rank() != 2 {
					earlier = c.Ibarrier()
				}
				switch c.Rank() {
				case 0:
					require.ErrorIs(t, mpi.Allreduce(harness.Shortly(ctx, t), c, x, x, mpi.Or), context.DeadlineExceeded)
				case 1:
					err := mpi.Allreduce(ctx, c, x, x, mpi.Or)
					require.ErrorIs(t, err, mpi.ErrRevoked)
					require.ErrorContains(t, err, "rank 0 cancelled a collective")
				default:
					require.ErrorIs(t, harness.ErrorOf(c.Probe(ctx, 1, 0)), mpi.ErrRevoked)
				}
				clear(x) // the race detector checks that it is ours again
				if earlier != nil {
					require.ErrorIs(t, harness.ErrorOf(earlier.Wait(ctx)), mpi.ErrRevoked)
				}
				require.ErrorIs(t, mpi.Send(ctx, c, x, 0, 0), mpi.ErrRevoked)
				require.NoError(t, world.Barrier(ctx))
			})
		}
	})
}

func TestCancelledWaitLeavesACollectiveGoing(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if c.Rank() == 1 {
			harness.AwaitSignal(ctx, t, c, 0)
		}
		r := c.Ibarrier()
		if c.Rank() == 0 {
			require.ErrorIs(t, harness.ErrorOf(r.Wait(harness.Shortly(ctx, t))), context.DeadlineExceeded)
			harness.Signal(ctx, t, c, 1)
		}
		require.NoError(t, harness.ErrorOf(r.Wait(ctx)))
	})
}
