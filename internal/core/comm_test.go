package core_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/mpi"
)

func TestDupsKeepTheirMessagesApart(t *testing.T) {
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		first := harness.Dup(ctx, t, world)
		comms := []*mpi.Comm{world, first, harness.Dup(ctx, t, world), harness.Dup(ctx, t, first)}
		for i, c := range comms {
			harness.Send(ctx, t, c, 1-c.Rank(), 0, i)
		}
		for i, c := range slices.Backward(comms) {
			assert.Equal(t, []int{i}, harness.Receive[int](ctx, t, c, mpi.AnySource, mpi.AnyTag))
		}
	})
}

func TestSplitOrdersByKeyAndThenByRank(t *testing.T) {
	harness.Run(t, 7, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		me := world.Rank()
		color := []int{math.MaxInt, 0, math.MaxInt, mpi.Undefined, math.MaxInt, 0, math.MaxInt}[me]
		c, err := world.Split(ctx, color, []int{5, 1, math.MaxInt, 0, math.MinInt, 0, 5}[me])
		require.NoError(t, err)
		switch color {
		case mpi.Undefined:
			assert.Nil(t, c)
		case 0:
			harness.CheckMembers(ctx, t, world, c, 5, 1)
			assert.Equal(t, []int{mpi.Undefined, mpi.Undefined, mpi.ProcNull}, []int{c.WorldRank(2), c.WorldRank(-1), c.WorldRank(mpi.ProcNull)})
		default:
			harness.CheckMembers(ctx, t, world, c, 4, 0, 6, 2)
			half, err := c.Split(ctx, c.Rank()%2, 0)
			require.NoError(t, err)
			harness.CheckMembers(ctx, t, world, half, [][]int{{4, 6}, {0, 2}}[c.Rank()%2]...)
		}
		harness.CheckMembers(ctx, t, world, harness.Dup(ctx, t, world), 0, 1, 2, 3, 4, 5, 6)
	})
}

func TestSplitHostGathersEachHostsRanks(t *testing.T) {
	harness.Run(t, 5, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		c, err := world.SplitHost(ctx)
		require.NoError(t, err)
		harness.CheckMembers(ctx, t, world, c, [][]int{{0, 3}, {1, 4}, {2}}[world.Rank()%3]...)
	}, harness.WithHosts(harness.Placements["round-robin"]))
}

func TestFreeLetsPostedOperationsCompleteAndStopsTheRest(t *testing.T) {
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		c, sum := harness.Dup(ctx, t, world), []int{1}
		if c.Rank() == 1 {
			harness.AwaitSignal(ctx, t, world, 0)
			require.NoError(t, c.SendActive(ctx, nil, 0, 0))
			harness.Send(ctx, t, c, 0, 0, 7)
			assert.Len(t, harness.Receive[byte](ctx, t, c, 0, 0), harness.Long)
			require.NoError(t, mpi.Allreduce(ctx, c, sum, sum, mpi.Sum))
			require.ErrorIs(t, mpi.Ssend(ctx, c, sum, 0, 0), mpi.ErrFinalized)
			return
		}
		got := []int{0}
		c.Handle(0, func(int, []byte) { t.Error("a handler started after Free") })
		requests := []*mpi.Request{mpi.Irecv(c, got, 1, 0), mpi.Isend(c, make([]byte, harness.Long), 1, 0), mpi.Iallreduce(c, sum, sum, mpi.Sum)}
		c.Free()
		c.Free()
		harness.Signal(ctx, t, world, 1)
		require.NoError(t, mpi.WaitAll(ctx, requests...))
		assert.Equal(t, []int{7, 2}, append(got, sum...))
	})
}

func TestRevokeEndsWhatIsPendingOnEveryRankAndOnNoOtherComm(t *testing.T) {
	harness.RunEverywhere(t, 3, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		c := harness.Dup(ctx, t, world)
		child, next := harness.Dup(ctx, t, c), (c.Rank()+1)%3
		buffers := [][]byte{make([]byte, harness.Long), make([]byte, harness.Long), make([]byte, harness.Long)}
		requests := []*mpi.Request{mpi.Irecv(c, buffers[0], mpi.AnySource, 1), mpi.Isend(c, buffers[1], next, 2)}
		if c.Rank() != 1 {
			requests = append(requests, mpi.Iallreduce(c, buffers[2], buffers[2], mpi.Or))
		}
		spared := mpi.Irecv[byte](child, nil, next, 0)
		require.NoError(t, world.Barrier(ctx))
		if c.Rank() == 1 {
			c.Revoke()
		}
		for i, r := range requests {
			require.ErrorIs(t, harness.ErrorOf(r.Wait(ctx)), mpi.ErrRevoked)
			clear(buffers[i])
		}
		require.ErrorContains(t, c.Barrier(ctx), "rank 1 called Revoke")
		harness.Send[byte](ctx, t, child, (c.Rank()+2)%3, 0)
		require.NoError(t, harness.ErrorOf(spared.Wait(ctx)))
		require.NoError(t, child.Barrier(ctx))
	})
}

func TestRevokeSparesACallThatTheRevokerHasFinishedAndOutrunsItsFinalize(t *testing.T) {
	harness.EachSetup(t, func(t *testing.T, s harness.Setup) {
		for revoker := range testsize.Pick(2, 5) {
			harness.Run(t, 5, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
				c := harness.Dup(ctx, t, world)
				if world.Rank() == revoker {
					world.Revoke()
				} else {
					require.ErrorIs(t, harness.ErrorOf(mpi.Recv[int](ctx, world, nil, (world.Rank()+4)%5, 0)), mpi.ErrRevoked)
				}
				require.Equal(t, 5, c.Size())
			}, s.Options...)
		}
	})
}

func TestEachPartOfASplitHasAContextOfItsOwn(t *testing.T) {
	harness.Run(t, 4, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		half, err := world.Split(ctx, world.Rank()%2, 0)
		require.NoError(t, err)
		host, err := world.SplitHost(ctx)
		require.NoError(t, err)
		grid, err := world.Cart(ctx, []int{2, 2}, nil)
		require.NoError(t, err)
		column, err := grid.Sub(ctx, []bool{true, false})
		require.NoError(t, err)
		for _, c := range []*mpi.Comm{half, host, column.Comm} {
			all := make([]uint64, 4)
			require.NoError(t, mpi.Allgather(ctx, world, []uint64{harness.Core(c).TeamContext()}, all))
			require.Equal(t, all[:2], all[2:])
			require.NotEqual(t, all[0], all[1])
		}
	}, harness.WithHosts(func(rank int) int { return rank % 2 }))
}
