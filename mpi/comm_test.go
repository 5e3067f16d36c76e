package mpi_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/mpi"
)

func worldRanks(c *mpi.Comm) (ranks []int) {
	for rank := range c.Size() {
		ranks = append(ranks, c.WorldRank(rank))
	}
	return ranks
}

// checkMembers also checks that c joins the ranks that it says it does.
func checkMembers(ctx context.Context, t *testing.T, world, c *mpi.Comm, want ...int) {
	t.Helper()
	require.Equal(t, want, worldRanks(c))
	got := make([]int, c.Size())
	require.NoError(t, mpi.Allgather(ctx, c, []int{world.Rank()}, got))
	require.Equal(t, want, got)
	send(ctx, t, c, (c.Rank()+1)%c.Size(), 0, world.Rank())
	status, err := mpi.Recv(ctx, c, got, mpi.AnySource, 0)
	require.NoError(t, err)
	require.Equal(t, got[0], c.WorldRank(status.Source))
}

func TestDupsKeepTheirMessagesApart(t *testing.T) {
	runEverywhere(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		first := dup(ctx, t, world)
		comms := []*mpi.Comm{world, first, dup(ctx, t, world), dup(ctx, t, first)}
		for i, c := range comms {
			send(ctx, t, c, 1-c.Rank(), 0, i)
		}
		for i, c := range slices.Backward(comms) {
			assert.Equal(t, []int{i}, receive[int](ctx, t, c, mpi.AnySource, mpi.AnyTag))
		}
	})
}

func TestSplitOrdersByKeyAndThenByRank(t *testing.T) {
	run(t, 7, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		me := world.Rank()
		color := []int{math.MaxInt, 0, math.MaxInt, mpi.Undefined, math.MaxInt, 0, math.MaxInt}[me]
		c, err := world.Split(ctx, color, []int{5, 1, math.MaxInt, 0, math.MinInt, 0, 5}[me])
		require.NoError(t, err)
		switch color {
		case mpi.Undefined:
			assert.Nil(t, c)
		case 0:
			checkMembers(ctx, t, world, c, 5, 1)
			assert.Equal(t, []int{mpi.Undefined, mpi.Undefined, mpi.ProcNull}, []int{c.WorldRank(2), c.WorldRank(-1), c.WorldRank(mpi.ProcNull)})
		default:
			checkMembers(ctx, t, world, c, 4, 0, 6, 2)
			half, err := c.Split(ctx, c.Rank()%2, 0)
			require.NoError(t, err)
			checkMembers(ctx, t, world, half, [][]int{{4, 6}, {0, 2}}[c.Rank()%2]...)
		}
		checkMembers(ctx, t, world, dup(ctx, t, world), 0, 1, 2, 3, 4, 5, 6)
	})
}

func TestSplitHostGathersEachHostsRanks(t *testing.T) {
	run(t, 5, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		c, err := world.SplitHost(ctx)
		require.NoError(t, err)
		checkMembers(ctx, t, world, c, [][]int{{0, 3}, {1, 4}, {2}}[world.Rank()%3]...)
	}, mpi.WithHosts(placements["round-robin"]))
}

func TestFreeLetsPostedOperationsCompleteAndStopsTheRest(t *testing.T) {
	runEverywhere(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		c, sum := dup(ctx, t, world), []int{1}
		if c.Rank() == 1 {
			awaitSignal(ctx, t, world, 0)
			require.NoError(t, c.SendActive(ctx, nil, 0, 0))
			send(ctx, t, c, 0, 0, 7)
			assert.Len(t, receive[byte](ctx, t, c, 0, 0), long)
			require.NoError(t, mpi.Allreduce(ctx, c, sum, sum, mpi.Sum))
			require.ErrorIs(t, mpi.Ssend(ctx, c, sum, 0, 0), mpi.ErrFinalized)
			return
		}
		got := []int{0}
		c.Handle(0, func(int, []byte) { t.Error("a handler started after Free") })
		requests := []*mpi.Request{mpi.Irecv(c, got, 1, 0), mpi.Isend(c, make([]byte, long), 1, 0), mpi.Iallreduce(c, sum, sum, mpi.Sum)}
		c.Free()
		c.Free()
		signal(ctx, t, world, 1)
		require.NoError(t, mpi.WaitAll(ctx, requests...))
		assert.Equal(t, []int{7, 2}, append(got, sum...))
	})
}

func TestEveryCallFailsAfterFreeOrRevokeOrFinalize(t *testing.T) {
	run(t, 1, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		freed, revoked, kept := dup(ctx, t, world), dup(ctx, t, world), dup(ctx, t, world)
		revoked.Revoke()
		allAre(t, everyCall(ctx, revoked), mpi.ErrRevoked)
		freed.Free()
		for _, c := range []*mpi.Comm{freed, kept, world} {
			if c == kept {
				require.NoError(t, world.Finalize(ctx))
			}
			errs := everyCall(ctx, c)
			errs["Agree"], errs["Shrink"] = errorOf(c.Agree(ctx, true)), errorOf(c.Shrink(ctx))
			allAre(t, errs, mpi.ErrFinalized)
			c.Handle(0, nil)
			c.Revoke()
			c.Free()
			assert.Equal(t, []int{0, 1}, []int{c.Rank(), c.Size()})
		}
	})
}

func TestRevokeEndsWhatIsPendingOnEveryRankAndOnNoOtherComm(t *testing.T) {
	runEverywhere(t, 3, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		c := dup(ctx, t, world)
		child, next := dup(ctx, t, c), (c.Rank()+1)%3
		buffers := [][]byte{make([]byte, long), make([]byte, long), make([]byte, long)}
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
			require.ErrorIs(t, errorOf(r.Wait(ctx)), mpi.ErrRevoked)
			clear(buffers[i])
		}
		require.ErrorContains(t, c.Barrier(ctx), "rank 1 called Revoke")
		send[byte](ctx, t, child, (c.Rank()+2)%3, 0)
		require.NoError(t, errorOf(spared.Wait(ctx)))
		require.NoError(t, child.Barrier(ctx))
	})
}

func TestRevokeSparesACallThatTheRevokerHasFinishedAndOutrunsItsFinalize(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		for revoker := range 5 {
			run(t, 5, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
				c := dup(ctx, t, world)
				if world.Rank() == revoker {
					world.Revoke()
				} else {
					require.ErrorIs(t, errorOf(mpi.Recv[int](ctx, world, nil, (world.Rank()+4)%5, 0)), mpi.ErrRevoked)
				}
				require.Equal(t, 5, c.Size())
			}, s.options...)
		}
	})
}
