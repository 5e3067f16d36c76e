package core_test

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func subset(ctx context.Context, t *testing.T, c *mpi.Comm, ranks ...int) *mpi.Comm {
	t.Helper()
	sub, err := c.Subset(ctx, ranks)
	require.NoError(t, err)
	return sub
}

func TestSubsetNeedsOnlyItsMembersAndTakesNoTurn(t *testing.T) {
	harness.RunEverywhere(t, 5, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		wildcard := mpi.Irecv(world, make([]byte, 64), mpi.AnySource, mpi.AnyTag)
		var barrier *mpi.Request
		if world.Rank() < 2 {
			barrier = world.Ibarrier()
		}
		if members := []int{4, 1, 3}; slices.Contains(members, world.Rank()) {
			harness.CheckMembers(ctx, t, world, subset(ctx, t, world, members...), members...)
		}
		harness.CheckMembers(ctx, t, world, subset(ctx, t, world, world.Rank()), world.Rank())
		if barrier == nil {
			barrier = world.Ibarrier()
		}
		require.NoError(t, mpi.WaitAll(ctx, barrier))
		assert.True(t, wildcard.Cancel(), "it has matched nothing")
	})
}

func TestSubsetIsAFullCommunicator(t *testing.T) {
	harness.Run(t, 4, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		if world.Rank() == 1 {
			return
		}
		sub := subset(ctx, t, world, 3, 0, 2)
		reversed, err := sub.Split(ctx, 0, -sub.Rank())
		require.NoError(t, err)
		harness.CheckMembers(ctx, t, world, reversed, 2, 0, 3)
		harness.CheckMembers(ctx, t, world, subset(ctx, t, sub, 1, 2, 0), 0, 2, 3)
		all, err := sub.Agree(ctx, sub.Rank() > 0)
		require.NoError(t, err)
		assert.False(t, all)
		shrunk, err := sub.Shrink(ctx)
		require.NoError(t, err)
		harness.CheckMembers(ctx, t, world, shrunk, 3, 0, 2)
		w, err := mpi.NewWindow[int](ctx, sub, 1)
		require.NoError(t, err)
		require.NoError(t, w.Put(ctx, []int{sub.Rank()}, (sub.Rank()+1)%3, 0))
		require.NoError(t, w.Fence(ctx))
		assert.Equal(t, []int{(sub.Rank() + 2) % 3}, w.Local())
		require.NoError(t, w.Free(ctx))
		sub.Free()
		require.ErrorIs(t, harness.ErrorOf(sub.Subset(ctx, []int{0, 1, 2})), mpi.ErrFinalized)
	}, harness.WithHosts(harness.Placements["round-robin"]))
}

// Each member sends as soon as it has the communicator, so a context that opened late would lose a message.
func TestSubsetsWithOneListMatchInOrderWhileOthersRunAtOnce(t *testing.T) {
	lists := [][]int{{0, 1, 2, 3, 4}, {4, 3, 2, 1, 0}, {0, 1}, {1, 0}, {2, 4, 1}}
	harness.Run(t, 5, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		var running sync.WaitGroup
		defer running.Wait()
		for which, list := range lists {
			if !slices.Contains(list, world.Rank()) {
				continue
			}
			running.Go(func() {
				for turn := range testsize.Pick(5, 200) {
					sub := subset(ctx, t, world, list...)
					harness.Send(ctx, t, sub, (sub.Rank()+len(list)-1)%len(list), 0, which, turn)
					assert.Equal(t, []int{which, turn}, harness.Receive[int](ctx, t, sub, mpi.AnySource, 0))
					sub.Free()
				}
			})
		}
	})
}

func TestSubsetRefusesABadListAndDoesNotCountIt(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		for text, list := range map[string][]int{
			"rank 1 is named more than once": {1, 0, 1}, "lacks this rank": {1}, "only the ranks": nil,
			"no rank 2": {0, 2}, "no rank -2": {0, mpi.ProcNull},
		} {
			if world.Rank() == 0 {
				_, err := world.Subset(ctx, list)
				require.ErrorIs(t, err, mpi.ErrArgument)
				require.ErrorContains(t, err, text)
			}
		}
		require.ErrorIs(t, harness.ErrorOf((*mpi.Comm)(nil).Subset(ctx, []int{0})), mpi.ErrArgument)
		harness.CheckMembers(ctx, t, world, subset(ctx, t, world, 0, 1), 0, 1)
	})
}

func TestCancelledSubsetFailsItsMatchAndLeavesTheNextCallSound(t *testing.T) {
	members := []int{0, 1, 2}
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		for _, ended := range []func() context.Context{
			func() context.Context { return harness.Cancelled(ctx) }, func() context.Context { return harness.Shortly(ctx, t) },
		} {
			if world.Rank() == 0 {
				brief := ended()
				_, err := world.Subset(brief, members)
				require.ErrorIs(t, err, brief.Err())
				harness.Signal(ctx, t, world, 2)
			} else {
				if world.Rank() == 2 { // it is late, while rank 1 is waiting
					harness.AwaitSignal(ctx, t, world, 0)
				}
				sub, err := world.Subset(ctx, members)
				if err == nil {
					_, err = mpi.Recv(ctx, sub, []int{0}, 0, 0)
				}
				require.ErrorIs(t, err, mpi.ErrRevoked)
				require.ErrorContains(t, err, "world rank 0 gave up its Subset")
			}
			harness.CheckMembers(ctx, t, world, subset(ctx, t, world, members...), members...)
			require.NoError(t, world.Barrier(ctx))
		}
	})
}

// Rank 0 has done all of its part by the time that it gives up, so rank 1 may well get the communicator.
func TestSubsetThatOneMemberGaveUpIsRevokedOnTheOthers(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		if world.Rank() == 0 {
			require.ErrorIs(t, harness.ErrorOf(world.Subset(harness.Shortly(ctx, t), []int{0, 1})), context.DeadlineExceeded)
			harness.Signal(ctx, t, world, 1)
		} else {
			harness.AwaitSignal(ctx, t, world, 0)
			sub, err := world.Subset(ctx, []int{0, 1})
			if err == nil {
				_, err = mpi.Recv(ctx, sub, []int{0}, 0, 0)
			}
			require.ErrorIs(t, err, mpi.ErrRevoked)
		}
		require.NoError(t, world.Barrier(ctx))
	})
}

func TestSubsetFailsForAMembersDeathAlone(t *testing.T) {
	harness.Run(t, 6, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		if world.Rank() == 5 {
			mpitest.Kill(world)
			return
		}
		require.ErrorIs(t, harness.ErrorOf(world.Subset(ctx, []int{0, 1, 2, 5, 3, 4})), mpi.ErrRankFailed)
		assert.Equal(t, []int{5}, world.Failed())
		require.ErrorIs(t, world.Barrier(ctx), mpi.ErrRankFailed)
		harness.CheckMembers(ctx, t, world, subset(ctx, t, world, 0, 1, 2, 3, 4), 0, 1, 2, 3, 4)
	})
}

func TestSubsetDoesNotWaitOnARevokedParentOrForAFinalizedMember(t *testing.T) {
	harness.Run(t, 4, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		parent, all := harness.Dup(ctx, t, world), []int{0, 1, 2, 3}
		if world.Rank() == 3 {
			<-harness.Shortly(ctx, t).Done()
			parent.Revoke()
			require.NoError(t, world.Barrier(ctx))
			return
		}
		require.ErrorIs(t, harness.ErrorOf(parent.Subset(ctx, all)), mpi.ErrRevoked)
		require.NoError(t, world.Barrier(ctx))
		_, err := world.Subset(ctx, all)
		require.ErrorIs(t, err, mpi.ErrFinalized)
		require.ErrorContains(t, err, "rank 3 has entered Finalize")
	})
}

func TestSubsetsWithOneListAndDifferentTagsRunAtOnce(t *testing.T) {
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		var calls sync.WaitGroup
		for i := range 4 {
			tag := (i + world.Rank()) % 4
			calls.Go(func() {
				sub, err := harness.Core(world).TaggedSubset(ctx, []int{2, 0, 1}, uint64(tag))
				if assert.NoError(t, err) {
					tags := make([]int, 3)
					assert.NoError(t, mpi.Allgather(ctx, (*mpi.Comm)(sub), []int{tag}, tags))
					assert.Equal(t, []int{tag, tag, tag}, tags)
				}
			})
		}
		calls.Wait()
	})
}
