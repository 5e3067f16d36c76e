package integration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/coll/shared"
	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/self"
	"github.com/gorun-mpi/gorun/transport/uct/shm"
)

// directLength is in elements of 24 bytes. The usual algorithms take at least three steps for so many.
const directLength = 11_003

type triple = [3]uint64

var directKinds = []coll.Kind{coll.Bcast, coll.Reduce, coll.Allreduce, coll.ReduceScatter, coll.Allgather, coll.Alltoall, coll.AllreduceHalf}

func allocator[T any](t *testing.T, c *mpi.Comm) func(int) []T {
	return func(length int) []T {
		buffer, err := mpi.Alloc[T](c, length)
		require.NoError(t, err)
		return buffer
	}
}

// countSteps returns how many steps of the shared segment f takes.
func countSteps(c *mpi.Comm, f func()) uint64 {
	segment := enginetest.Field(harness.Core(c).Team(), "segment").Interface().(*shared.Segment)
	before := segment.Step()
	f()
	return segment.Step() - before
}

// beginVoting makes calls enough for the team to vote, and to have mapped each rank's first arena.
func beginVoting(ctx context.Context, t *testing.T, c *mpi.Comm) {
	require.True(t, harness.WarmUp(ctx, t, c))
	x := allocator[uint64](t, c)(8 << 10)
	for range shared.MaxAhead + 1 {
		require.NoError(t, mpi.Allreduce(ctx, c, x, x, mpi.Max))
	}
}

func runDirect(t *testing.T, ranks int, f harness.RankTest, options ...mpi.Option) {
	if !harness.Available("shm") {
		t.Skip("no memory is shared")
	}
	harness.Run(t, ranks, f, options...)
}

func TestCallsOnAllocatedMemoryTakeTwoStepsAndFollowTheTree(t *testing.T) {
	for _, ranks := range []int{2, 3, 6} {
		runDirect(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			beginVoting(ctx, t, c)
			for turn := range 2 * len(directKinds) {
				kind := directKinds[turn/2]
				tr := trial[triple]{ctx: ctx, t: t, c: c, length: directLength, root: turn % ranks, allocate: allocator[triple](t, c)}
				tr.inPlace = kind != coll.Alltoall && (turn+c.Rank())%2 == 0
				tr.blocking = race.Enabled || (turn+c.Rank())%3 != 0 // the detector has a request write to a copy
				tr.what = fmt.Sprintf("%v on %d ranks, in place %t", kind, ranks, tr.inPlace)
				if steps := countSteps(c, func() { tr.run(kind) }); kind != coll.Bcast || ranks > 2 {
					require.EqualValues(t, 2, steps, tr.what)
				}
			}
		})
	}
}

func TestRanksMayDifferInWhetherTheirBuffersAreAllocated(t *testing.T) {
	runDirect(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		require.True(t, harness.WarmUp(ctx, t, c))
		// These calls span the one from which the team votes.
		for turn := range 6 * len(directKinds) {
			kind := directKinds[turn%len(directKinds)]
			tr := trial[triple]{ctx: ctx, t: t, c: c, what: kind.String(), length: 3001, root: turn / 6 % 3, inPlace: turn%5 == c.Rank(), blocking: turn%4 != c.Rank()}
			if turn%7 != c.Rank() {
				tr.allocate = allocator[triple](t, c)
			}
			tr.run(kind)
		}
	})
}

func TestAlltoallIsDirectThoughOnlySomeResultsAreAllocated(t *testing.T) {
	runDirect(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		beginVoting(ctx, t, c)
		for _, block := range []int{8 << 10, 128 << 10} { // the senders copy only the shorter
			send, recv := allocator[int](t, c)(3*block), make([]int, 3*block)
			if c.Rank() != 1 {
				recv = allocator[int](t, c)(3 * block)
			}
			want := make([]int, 3*block)
			for i := range send {
				send[i], want[i] = i*3+c.Rank(), (c.Rank()*block+i%block)*3+i/block
			}
			assert.EqualValues(t, 2, countSteps(c, func() { require.NoError(t, mpi.Alltoall(ctx, c, send, recv)) }))
			assert.True(t, slices.Equal(want, recv), block)
		}
	})
}

func TestRanksAgreeWhenToVoteThoughOneHasStartedManyCalls(t *testing.T) {
	runDirect(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		require.True(t, harness.WarmUp(ctx, t, c))
		const calls, length = 3 * shared.MaxAhead, 8 << 10
		send, recv := make([]uint64, length), make([]uint64, calls*length)
		if c.Rank() == 1 {
			send = allocator[uint64](t, c)(length)
			harness.AwaitSignal(ctx, t, c, 0)
		}
		send[length-1] = 1
		var requests []*mpi.Request
		for part := range slices.Chunk(recv, length) {
			requests = append(requests, mpi.Iallreduce(c, send, part, mpi.Sum))
		}
		if c.Rank() == 0 {
			harness.Signal(ctx, t, c, 1)
		}
		require.NoError(t, mpi.WaitAll(ctx, requests...))
		for part := range slices.Chunk(recv, length) {
			require.EqualValues(t, 2, part[length-1])
		}
	})
}

func TestOrdinaryBuffersPayAStepOnlyOnceTheTeamHasUsedAllocatedOnes(t *testing.T) {
	runDirect(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		require.True(t, harness.WarmUp(ctx, t, c))
		allocator[byte](t, c)(1 << 20)
		all := make([]byte, 3<<16)
		gather := func() { require.NoError(t, mpi.Allgather(ctx, c, all[c.Rank()<<16:][:1<<16], all)) }
		for range 2 * shared.MaxAhead {
			require.EqualValues(t, 1, countSteps(c, gather))
		}
		beginVoting(ctx, t, c)
		require.EqualValues(t, 2, countSteps(c, gather))
	})
}

// unmappable is shared memory whose workers each map one segment, the team's, and no more.
type unmappable struct{ shm.Transport }

type unmappableInterface struct {
	uct.Interface
	uct.Sharer
	once *sync.Once
}

func (u unmappable) Open(config uct.Config) (uct.Interface, error) {
	iface, err := u.Transport.Open(config)
	if err != nil {
		return nil, err
	}
	return unmappableInterface{iface, iface.(uct.Sharer), new(sync.Once)}, nil
}

func (f unmappableInterface) Attach(ctx context.Context, key []byte) (segment uct.Segment, err error) {
	err = errors.New("out of descriptors")
	f.once.Do(func() { segment, err = f.Sharer.Attach(ctx, key) })
	return segment, err
}

func TestCallsGoOnAsUsualIfAnArenaCannotBeMapped(t *testing.T) {
	runDirect(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		beginVoting(ctx, t, c)
		tr := trial[triple]{ctx: ctx, t: t, c: c, length: directLength, blocking: true, allocate: allocator[triple](t, c)}
		require.Greater(t, countSteps(c, func() { tr.run(coll.Allreduce) }), uint64(2))
		tr.run(coll.Bcast)
	}, harness.WithCandidates(self.Transport{}, unmappable{}))
}

func TestSlowRankNeitherUsesNorWritesTheBuffersOfOneThatCancelled(t *testing.T) {
	const length = 64 << 10
	for name, call := range map[string]func(context.Context, *mpi.Comm, []int, []int, mpi.Op[int]) error{
		"Allreduce": mpi.Allreduce[int],
		"ReduceScatter": func(ctx context.Context, c *mpi.Comm, send, recv []int, op mpi.Op[int]) error {
			return mpi.ReduceScatter(ctx, c, send, recv[:length/2], []int{length / 2, length / 2}, op)
		},
	} {
		stalled, cancel := context.WithCancel(t.Context())
		reused, failed := make(chan struct{}), make(chan struct{})
		runDirect(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			c = harness.Dup(ctx, t, c)
			beginVoting(ctx, t, c)
			send, recv := allocator[int](t, c)(length), allocator[int](t, c)(length)
			if c.Rank() == 1 {
				defer close(failed)
				assert.ErrorIs(t, call(ctx, c, send, recv, func(dst, _, _ []int) {
					cancel()
					<-reused
					dst[0] = 1
				}), mpi.ErrRevoked, name)
				return
			}
			err := call(stalled, c, send, recv, mpi.Sum)
			close(reused)
			<-failed
			require.ErrorIs(t, err, context.Canceled, name)
			assert.NotContains(t, recv, 1, name)
			require.NoError(t, mpi.Free(c, recv))
		})
		cancel()
	}
}

func TestDeathInTheMiddleOfADirectCallFailsIt(t *testing.T) {
	runDirect(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		beginVoting(ctx, t, c)
		x, blocks := allocator[int](t, c)(64<<10), 0
		require.ErrorIs(t, mpi.Allreduce(ctx, c, x, x, func(_, _, _ []int) {
			if blocks++; c.Rank() == 1 && blocks == 20 {
				mpitest.Kill(c)
			}
		}), mpi.ErrRankFailed)
		require.NoError(t, mpi.Free(c, x))
	})
}
