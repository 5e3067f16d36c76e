package core_test

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func repair(ctx context.Context, t *testing.T, c *mpi.Comm) *mpi.Comm {
	t.Helper()
	repaired, err := c.Repair(ctx)
	require.NoError(t, err)
	return repaired
}

// awaitDeaths returns once this rank knows of so many in c.
func awaitDeaths(ctx context.Context, t *testing.T, c *mpi.Comm, count int) {
	harness.Until(ctx, t, func() bool { return len(c.Failed()) == count })
}

// checkWorld checks that c has these world ranks, and that they can reach each other.
func checkWorld(ctx context.Context, t *testing.T, c *mpi.Comm, want ...int) {
	t.Helper()
	require.Equal(t, want, harness.WorldRanks(c))
	mine, got := make([]int, c.Size()), make([]int, c.Size())
	for i := range mine {
		mine[i] = c.WorldRank(c.Rank())
	}
	require.NoError(t, mpi.Alltoall(ctx, c, mine, got))
	require.Equal(t, want, got)
}

func TestRepairPutsANewProcessInEachDeadRanksPlace(t *testing.T) {
	harness.RunEverywhere(t, 4, func(ctx context.Context, t *testing.T, first *mpi.Comm) {
		world := first
		if !first.Newcomer() {
			if first.Rank()%2 == 0 {
				mpitest.Kill(first)
			}
			awaitDeaths(ctx, t, first, 2)
			first.Revoke()
			world = repair(ctx, t, first)
			assert.Equal(t, []int{0, 2}, first.Failed())
			_, err := first.Repair(ctx)
			require.ErrorIs(t, err, mpi.ErrArgument)
		}
		assert.Equal(t, world.Rank()%2 == 0, world.Newcomer())
		assert.Empty(t, world.Failed())
		checkWorld(ctx, t, world, 0, 1, 2, 3)
		harness.WarmUp(ctx, t, world)
		if world.Rank() < 2 { // the others leave it to the first world that they had
			require.NoError(t, world.Finalize(ctx))
		}
	})
}

func TestRepairWithNobodyDeadGivesAFreshWorld(t *testing.T) {
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, first *mpi.Comm) {
		first.Revoke()
		world := repair(ctx, t, first)
		checkWorld(ctx, t, world, 0, 1, 2)
		require.NoError(t, world.Finalize(ctx))
	})
}

func TestRepairKeepsTheOrderOfAnyCommunicatorThatHoldsAllTheLiving(t *testing.T) {
	harness.Run(t, 4, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		if !world.Newcomer() {
			reversed, err := world.Split(ctx, min(world.Rank(), 1), -world.Rank())
			require.NoError(t, err)
			_, err = world.Agree(ctx, true)
			require.NoError(t, err)
			_, err = reversed.Repair(ctx)
			require.ErrorIs(t, err, mpi.ErrArgument)
			_, err = reversed.Grow(ctx)
			require.ErrorIs(t, err, mpi.ErrArgument)
			if _, err = world.Agree(ctx, true); world.Rank() < 2 {
				mpitest.Kill(world)
			}
			require.NoError(t, err)
			awaitDeaths(ctx, t, world, 2)
			world = repair(ctx, t, reversed)
		}
		checkWorld(ctx, t, world, 3, 2, 1)
	})
}

func TestRepairAgainstShrinkIsAMismatch(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		_, err := []func(context.Context) (*mpi.Comm, error){world.Repair, world.Shrink}[world.Rank()](ctx)
		require.ErrorIs(t, err, mpi.ErrMismatch)
	})
}

func TestACancelledRepairRevokesItsWorldAndFinalizeStillIncludesTheNewcomer(t *testing.T) {
	cancelled := make(chan struct{})
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		switch {
		case world.Newcomer():
		case world.Rank() == 2:
			mpitest.Kill(world)
		case world.Rank() == 0:
			awaitDeaths(ctx, t, world, 1)
			_, err := world.Repair(harness.Shortly(ctx, t))
			close(cancelled)
			require.ErrorIs(t, err, context.DeadlineExceeded)
			return
		default:
			<-cancelled
			world = repair(ctx, t, world)
		}
		_, err := mpi.Recv[int](ctx, world, nil, mpi.AnySource, 0)
		require.ErrorIs(t, err, mpi.ErrRevoked)
	})
}

// An openJob is a job in this process that has a limit on replacements, and takes joiners.
type openJob struct {
	*bootstrap.InProcessJob
	ctx   context.Context
	t     *testing.T
	main  harness.RankTest
	ranks sync.WaitGroup
	// stillborn counts the replacements that are yet to die before Init.
	stillborn atomic.Int32
}

func (j *openJob) run(t *testing.T, size, replacements int, main harness.RankTest) {
	ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
	defer cancel()
	j.ctx, j.t, j.main = ctx, t, main
	var first []bootstrap.Job
	j.InProcessJob, first = bootstrap.NewInProcessJob(size, func(int, int, string) {}, replacements, j.start)
	for _, job := range first {
		j.start(job)
	}
	j.ranks.Wait()
}

func (j *openJob) start(job bootstrap.Job) {
	j.ranks.Go(func() {
		defer job.Close()
		if job.Self().Newcomer && j.stillborn.Add(-1) >= 0 {
			return
		}
		world, err := mpi.Init(bootstrap.WithJob(j.ctx, job), harness.WithWarnings(io.Discard))
		if assert.NoError(j.t, err) {
			j.main(j.ctx, j.t, world)
			assert.NoError(j.t, world.Finalize(j.ctx))
		}
	})
}

// join returns once the joiners wait.
func (j *openJob) join(count int) {
	joiners := j.Offer(count)
	for _, job := range joiners {
		j.start(job)
	}
	harness.Until(j.ctx, j.t, joiners[0].JoinersWait)
}

func TestWithTooFewReplacementsRepairStartsNoneAndShrinkWorks(t *testing.T) {
	new(openJob).run(t, 4, 1, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		require.False(t, world.Newcomer())
		if world.Rank() > 1 {
			world.Abort(1)
		}
		awaitDeaths(ctx, t, world, 2)
		_, err := world.Repair(ctx)
		require.ErrorIs(t, err, mpi.ErrRankFailed)
		require.ErrorContains(t, err, "ranks 2-3 died, and the job has 1 replacements left")
		smaller, err := world.Shrink(ctx)
		require.NoError(t, err)
		checkWorld(ctx, t, smaller, 0, 1)
	})
}

func TestAReplacementThatDiesBeforeInitIsReplacedOrElseComesInDead(t *testing.T) {
	for replacements, dead := range map[int][]int{1: {1}, 2: nil} {
		var j openJob
		j.stillborn.Store(1)
		j.run(t, 2, replacements, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
			if !world.Newcomer() {
				if world.Rank() == 1 {
					world.Abort(1)
				}
				awaitDeaths(ctx, t, world, 1)
				world = repair(ctx, t, world)
			}
			assert.Equal(t, dead, world.Failed())
			assert.Equal(t, dead != nil, errors.Is(world.Barrier(ctx), mpi.ErrRankFailed))
		})
	}
}

func TestGrowAdmitsThoseThatWaitAfterItsOwnRanks(t *testing.T) {
	var j openJob
	j.run(t, 2, 0, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		if !world.Newcomer() {
			same, err := world.Grow(ctx)
			require.NoError(t, err)
			require.Same(t, world, same)
			if world.Rank() == 0 {
				j.join(3)
			}
			world, err = world.Grow(ctx)
			require.NoError(t, err)
		}
		assert.Equal(t, world.Rank() > 1, world.Newcomer())
		checkWorld(ctx, t, world, 0, 1, 2, 3, 4)
	})
}

func TestGrowFailsWithADeadRankAndTheJoinersWaitOn(t *testing.T) {
	var j openJob
	j.run(t, 3, 0, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		if !world.Newcomer() {
			if world.Rank() == 1 {
				j.join(1)
				world.Abort(1)
			}
			_, err := world.Grow(ctx)
			require.ErrorIs(t, err, mpi.ErrRankFailed)
			world, err = world.Shrink(ctx)
			require.NoError(t, err)
			world, err = world.Grow(ctx)
			require.NoError(t, err)
		}
		checkWorld(ctx, t, world, 0, 2, 3)
	})
}

func TestRanksKilledAtAnyMomentAreReplacedAndAllReachTheSameStep(t *testing.T) {
	const size, steps = 4, 30
	for seed := range uint64(testsize.Pick(4, 60)) {
		var kills, finished atomic.Int32
		mpitest.Run(t, size, func(ctx context.Context, world *mpi.Comm) (err error) {
			ctx, cancel := context.WithTimeout(ctx, harness.Timeout)
			defer cancel()
			var killer *time.Timer
			if n := kills.Add(1); n <= 2*size && n != 2 {
				first, random := world, rand.New(rand.NewPCG(seed, uint64(n)))
				killer = time.AfterFunc(time.Duration(random.IntN(3000))*time.Microsecond, func() { mpitest.Kill(first) })
			}
			for step, done := []int{0}, false; !done; {
				if step[0] >= steps && killer != nil && !killer.Stop() {
					<-ctx.Done()
				} else if step[0] >= steps {
					killer = nil
				}
				spared := []int{0}
				if killer == nil && step[0] >= steps {
					spared[0] = 1
				}
				step[0]++
				if err = errors.Join(mpi.Allreduce(ctx, world, step, step, mpi.Max), mpi.Allreduce(ctx, world, spared, spared, mpi.Sum)); err == nil {
					world, err = keepOnError(world)(world.Grow(ctx))
				}
				if done = err == nil && spared[0] == size; err != nil {
					world.Revoke()
					if world, err = world.Repair(ctx); err != nil {
						return err
					}
				}
			}
			finished.Add(1)
			return nil
		}, harness.WithWarnings(io.Discard))
		require.EqualValues(t, size, finished.Load(), "seed %d", seed)
	}
}

func keepOnError(old *mpi.Comm) func(*mpi.Comm, error) (*mpi.Comm, error) {
	return func(c *mpi.Comm, err error) (*mpi.Comm, error) {
		if err != nil {
			return old, err
		}
		return c, nil
	}
}
